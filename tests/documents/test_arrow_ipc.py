import gzip
import io
import struct

import pytest

from tests.support.corpus import TEXTS, listed, write
from tests.support.data import need
from tokenloom.documents.reader import FileReader, ReadOptions
from tokenloom.errors import FormatError


def saved(columns, opener="new_stream", rows=None, **options):
    arrow, out = need("pyarrow"), io.BytesIO()
    table, chosen = arrow.table(columns), arrow.ipc.IpcWriteOptions(**options)
    with getattr(arrow.ipc, opener)(out, table.schema, options=chosen) as writer:
        writer.write_table(table, rows)
    return out.getvalue()


@pytest.mark.parametrize("opener", ["new_stream", "new_file"])
@pytest.mark.parametrize("compression", [None, "lz4"])
def test_every_kind_of_string_column(read, block_bytes, opener, compression):
    block_bytes(16)
    plain = need("pyarrow").array(TEXTS)
    others = [plain.cast(kind) for kind in ("large_string", "string_view", "binary")]
    for column in (plain, plain.dictionary_encode(), *others):
        data = saved({"id": range(len(TEXTS)), "Text": column}, opener, 4, compression=compression)
        assert read("a.arrow", data) == read("no-ending", data) == TEXTS
        assert read("a.arrow.gz", gzip.compress(data)) == TEXTS


def test_a_nested_field_and_a_null(read):
    data = saved({"doc": [{"body": "a"}, None, {"body": "c"}]}, rows=2)
    with pytest.raises(FormatError, match=r"a\.arrow, row 2: field 'doc\.body' is null"):
        read("a.arrow", data, field="doc.body")
    assert read("a.arrow", data, field="doc.body", on_error="skip") == ["a", "c"]


def test_one_large_batch_comes_in_small_blocks(tmp_path, block_bytes):
    block_bytes(1000)
    repeated = need("pyarrow").DictionaryArray.from_arrays([0] * 500, ["a" * 500])
    for column in (["a" * 500] * 500, repeated):
        (source,) = listed(write(tmp_path / "a.arrow", saved({"text": column}))).sources
        blocks = list(FileReader(source, ReadOptions()))
        assert sum(len(block.texts) for block in blocks) == 500
        assert max(block.size for block in blocks) < 3000


def test_bad_files(read):
    good = saved({"text": ["abc", "de", "f"]})
    offsets = struct.pack("<4i", 0, 3, 5, 6)
    for data, message in [
        (saved({"id": [1], "body": ["a"]}), "the fields are 'id', 'body'"),
        (saved({"text": [[1]]}), "holds list"),
        (good[:-20], "not a valid Arrow file"),
        (good.replace(offsets, struct.pack("<4i", 0, 1 << 30, 5, 6)), "not a valid Arrow file"),
        (saved({"text": TEXTS}, "new_file")[:-9], "not a valid Arrow file"),
        (b"", "not a valid Arrow file"),
    ]:
        with pytest.raises(FormatError, match=message):
            read("a.arrow", data, on_error="skip")
