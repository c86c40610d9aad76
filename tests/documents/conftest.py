import pytest

from tests.support.corpus import documents, write


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        read.skipped = []
        return documents(write(tmp_path / name, content), on_skip=read.skipped.append, **options)

    return read
