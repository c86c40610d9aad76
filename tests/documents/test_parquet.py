import gzip

import pytest

from tests.support.corpus import TEXTS, listed, parquet, write
from tests.support.data import need
from tokenloom.documents import streams
from tokenloom.documents.reader import FileReader, ReadOptions
from tokenloom.errors import FormatError


def test_every_kind_of_string_column(read):
    arrow = need("pyarrow")
    plain = arrow.array(TEXTS)
    others = [plain.cast(kind) for kind in ("large_string", "string_view", "binary")]
    for column in (plain, plain.dictionary_encode(), *others):
        data = parquet({"id": range(len(TEXTS)), "Text": column}, row_group_size=4)
        assert read("a.parquet", data) == read("no-ending", data) == TEXTS


def test_a_null_is_named_or_skipped(read):
    data = parquet({"text": ["a", None, "b"]})
    with pytest.raises(FormatError, match=r"a\.parquet, row 2: field 'text' is null"):
        read("a.parquet", data)
    assert read("a.parquet", data, on_error="skip") == ["a", "b"]


def test_invalid_utf8_is_named_or_skipped(read, block_bytes):
    block_bytes(8)
    data = parquet({"text": need("pyarrow").array([b"a", b"b", b"\xe9"]).view("string")})
    with pytest.raises(FormatError, match="row 3: field 'text' is not valid UTF-8"):
        read("a.parquet", data)
    assert read("a.parquet", data, on_error="skip") == ["a", "b"]


def test_a_column_is_found_behind_nested_ones(read):
    data = parquet({"meta": [{"text": "x", "id": 1}], "tags": [["y"]], "text": ["a"]})
    assert read("a.parquet", data) == ["a"]


def test_a_repeated_long_value_is_not_expanded_all_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "MOST_BYTES_HELD", 1 << 22)
    column = need("pyarrow").DictionaryArray.from_arrays([0] * 9000, ["a" * (1 << 19)])
    data = parquet({"text": column}, compression="zstd", store_schema=False)
    (source,) = listed(write(tmp_path / "a.parquet", data)).sources
    assert next(iter(FileReader(source, ReadOptions()))).size < 1 << 22


def test_page_checksums_are_checked(read):
    plain = {"compression": "none", "write_statistics": False}
    data = parquet({"text": ["intact"]}, write_page_checksum=True, **plain)
    with pytest.raises(FormatError, match="checksum"):
        read("a.parquet", data.replace(b"intact", b"broken"))


def test_bad_files(read):
    for data, message in [
        (parquet({"id": [1], "body": ["a"]}), "the fields are 'id', 'body'"),
        (parquet({"text": [1]}), "holds int64, not strings"),
        (parquet({"text": TEXTS})[:-9], "not a valid Parquet file"),
        (parquet(need("pyarrow").table([["a"], ["b"]], ["text", "text"])), "two columns"),
        (b"", "not a valid Parquet file"),
    ]:
        with pytest.raises(FormatError, match=message):
            read("a.parquet", data)


def test_a_nested_field(read):
    rows = [{"id": 1, "Body": "a"}, None, {"id": 3, "Body": "c"}]
    data = parquet({"tags": [["x"]] * 3, "doc": rows})
    assert read("a.parquet", data, field="doc.body", on_error="skip") == ["a", "c"]
    assert [str(row)[-45:] for row in read.skipped] == [
        "row 2: field 'doc.body' is null, not a string"
    ]
    with pytest.raises(FormatError, match=r"the fields are 'tags', 'doc', 'doc\.id', 'doc\.Body'"):
        read("a.parquet", data)
    both = parquet({"doc": [{"body": "nested"}], "doc.body": ["very name"]})
    assert read("a.parquet", both, field="doc.body") == ["very name"]


def test_a_compressed_file(read):
    assert read("a.parquet.gz", gzip.compress(parquet({"text": TEXTS}))) == TEXTS
