import pytest

from tests.support.corpus import write
from tokenloom.documents.documents import ReadOptions, iter_documents


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        read.skipped = []
        path = write(tmp_path / name, content)
        found = iter_documents(path, ReadOptions(**options), read.skipped.append)
        return [document.text for document in found]

    return read
