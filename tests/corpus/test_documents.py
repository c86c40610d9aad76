import csv
import gzip
import io
import random
import sys

import pytest

from tests.support.corpus import jsonl, write
from tests.support.data import need
from tokenloom.corpus.documents import ReadOptions, iter_documents, iter_texts
from tokenloom.errors import FormatError, InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

TEXTS = ["Hello, world", 'a "quote"; a\ttab', "two\nlines\r\n", "", "日本語 😀 é", "\u2028\x85 "]


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        read.skipped = []
        path = write(tmp_path / name, content)
        found = iter_documents(path, ReadOptions(**options), read.skipped.append)
        return [document.text for document in found]

    return read


def table(texts, separator=","):
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows([("id", "text"), *enumerate(texts)])
    return out.getvalue()


def parquet(columns, **options):
    out = io.BytesIO()
    need("pyarrow.parquet").write_table(need("pyarrow").table(columns), out, **options)
    return out.getvalue()


CLEAN = {
    "a.jsonl": (jsonl(TEXTS), TEXTS),
    "a.csv": (table(TEXTS), TEXTS),
    "a.txt": ("".join(TEXTS), ["".join(TEXTS)]),
}
SAVED = {
    "plain": str.encode,
    "gzip": lambda text: gzip.compress(text.encode()),
    "two gzip members": lambda text: b"".join(
        gzip.compress(t.encode()) for t in text.partition(",")
    ),
    "zstd": lambda text: zstd.compress(text.encode()),
    "two zstd frames": lambda text: b"".join(
        zstd.compress(t.encode()) for t in text.partition(",")
    ),
    "mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 in gzip": lambda text: gzip.compress(text.encode("utf-16")),
    "utf-16-be with a mark": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "utf-16-le without a mark": lambda text: text.encode("utf-16-le"),
    "utf-32": lambda text: text.encode("utf-32"),
}


@pytest.mark.parametrize("size", [14, 1 << 20])
@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", CLEAN)
def test_the_way_a_file_was_saved_does_not_matter(read, block_bytes, name, saved, size):
    block_bytes(size)
    content, expected = CLEAN[name]
    assert read(name, SAVED[saved](content)) == expected


@pytest.mark.parametrize("seed", range(20))
def test_documents_do_not_depend_on_where_blocks_end(read, block_bytes, seed):
    rng = random.Random(seed)
    texts = ["".join(rng.choices('ab ,;"\\\n\ré語😀', k=rng.randrange(30))) for _ in range(20)]
    block_bytes(rng.randrange(4, 60))
    assert read("a.jsonl", jsonl(texts)) == texts
    assert read("a.csv", table(texts, rng.choice(",;\t|"))) == texts
    assert read("a.txt", "".join(texts)) == ["".join(texts)]
    lines = [text.replace("\n", "").replace("\r", "") for text in texts]
    assert read("a.txt", "\n" + "\r\n".join(lines) + "\n", lines=True) == ["", *lines]


@pytest.mark.parametrize("name", ["A.JSONL", "a.ndjson", "c4.00001.json.gz", "a.b.jsonl.zst"])
def test_the_ending_names_the_format(read, name):
    assert read(name, jsonl(TEXTS)) == TEXTS


def test_the_format_can_be_named(read):
    assert read("a.dat", jsonl(TEXTS), input_format="jsonl") == TEXTS
    assert read("a.jsonl", "{", input_format="text") == ["{"]


def test_an_empty_text_file_is_one_document_and_an_empty_table_has_none(read):
    assert read("a.txt", "") == [""]
    assert read("a.txt", "", lines=True) == read("a.jsonl", "") == read("a.csv", "\n") == []


@pytest.mark.parametrize("content", ["a\n\nb", "a\n\nb\n", "a\r\n\r\nb\r\n", "a\r\rb\r"])
def test_lines_lose_their_ends(read, content):
    assert read("a.txt", content, lines=True) == ["a", "", "b"]


@pytest.mark.parametrize("size", [8, 1 << 20])
@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.txt", "one\ntwo\ncafé au lait\n", {}),
        ("a.txt", "one\ntwo\ncafé", {}),
        ("a.txt", "one\ntwo\ncafé\n", {"lines": True}),
        ("a.jsonl", jsonl(["one", "two", "café"]), {}),
        ("a.csv", table(["one", "café"]), {}),
    ],
)
def test_another_encoding_must_be_named(read, block_bytes, name, content, options, size):
    block_bytes(size)
    expected = read(name, content, **options)
    with pytest.raises(FormatError, match=rf"{name}, line 3: not valid UTF-8.*--encoding"):
        read(name, content.encode("cp1252"), **options)
    assert read(name, content.encode("cp1252"), encoding="cp1252", **options) == expected
    kept = read(name, content.encode("cp1252"), on_error="skip", **options)
    assert (kept, [row.line for row in read.skipped]) == (expected[:-1], [3])


def test_a_wrong_encoding_is_reported(read):
    with pytest.raises(FormatError, match="line 2: not valid ascii"):
        read("a.txt", "a\né", encoding="ascii")
    for name in ("klingon", "hex"):
        with pytest.raises(InputError, match=name):
            ReadOptions(encoding=name)


@pytest.mark.parametrize("compress", [gzip.compress, zstd.compress])
def test_damaged_compression_is_never_skipped(read, compress):
    data = compress(jsonl(TEXTS * 9).encode())
    with pytest.raises(FormatError, match=r"a.jsonl: the \w+ data is cut off"):
        read("a.jsonl", data[:-12], on_error="skip")
    with pytest.raises(FormatError, match="damaged"):
        read("a.jsonl", data[:4] + b"\xff" * 40, on_error="skip")


def test_a_long_text_comes_in_bounded_pieces_cut_between_words(tmp_path, block_bytes):
    block_bytes(64)
    for text in ("some words é " * 100, "語" * 400):
        pieces = [piece.decode() for piece in iter_texts(write(tmp_path / "a.txt", text))]
        assert "".join(pieces) == text
        assert max(map(len, pieces)) <= 128
        assert " " not in text or all(piece.startswith(" ") for piece in pieces[1:])


class TestJsonl:
    @pytest.mark.parametrize(
        "content",
        [
            '{"text": "a"}\r\n{"text": "b"}\r\n',
            '{"text": "a"}{"text": "b"}\n',
            '{"text": "a"}\r{"text": "b"}\r',
            '\n{"text": "a"}\n \n\n{"text": "b"}',
            '{"text": "a"}\n\ufeff{"text": "b"}\n',
            '{"score": NaN, "text": "a"}\n{"text": "b", "meta": {"text": 1}}\n',
            '{"Text": "a"}\n{"TEXT": "x", "text": "b"}\n',
        ],
    )
    def test_harmless_differences(self, read, content):
        assert read("a.jsonl", content) == ["a", "b"]

    def test_a_lone_surrogate_is_kept(self, read):
        assert read("a.jsonl", '{"text": "a\\ud800b"}\n') == ["a\ud800b"]

    @pytest.mark.parametrize("field", ["body", "a b", "本文"])
    def test_any_field(self, read, field):
        assert read("a.jsonl", jsonl(TEXTS, field), field=field) == TEXTS

    @pytest.mark.parametrize(
        ("line", "reason"),
        [
            ('{"text": "a', "not valid JSON"),
            ('{"text": "a"},', "not valid JSON"),
            ('{"id": 1, "body": "a"}', "no field 'text'; the fields are 'id', 'body'"),
            ('{"text": null}', "field 'text' is null"),
            ('{"text": ["a"]}', "field 'text' is an array"),
            ('"a"', "expected a JSON object, not a string"),
            pytest.param('{"a":' + "[" * 200_000, "the JSON is nested too deeply", id="deep"),
        ],
    )
    def test_a_bad_line_is_named_or_skipped(self, read, block_bytes, line, reason):
        block_bytes(40)
        content = jsonl("abcdef") + "\n" + line + "\n" + jsonl("g")
        with pytest.raises(FormatError, match=f"a.jsonl, line 8: {reason}"):
            read("a.jsonl", content)
        assert read("a.jsonl", content, on_error="skip") == list("abcdefg")
        assert [row.line for row in read.skipped] == [8]

    @pytest.mark.parametrize("content", ['[{"text": "a"}]', '{\n  "text": "a"\n}\n'])
    def test_plain_json_is_told_apart(self, read, content):
        with pytest.raises(FormatError, match="--input-format text"):
            read("a.json", content)


class TestCsv:
    @pytest.mark.parametrize(
        "content",
        [
            'id,text\n1,"a, b"\n2,c\n',
            "id;text\r1;a, b\r2;c",
            "id\tText \n\n1\ta, b\n\t\n2\tc\n",
            'id, text\n1, "a, b"\n2, c\n',
            "sep=;\nid;text\n1;a, b\n2;c\n",
            'Export,\n,\nid,text\n1,"a, b"\n2,c\n',
            "Export, 2024, all rows\nid;text\n1;a, b\n2;c\n",
            'id,text,\n1,"a, b"\n2,c,,\n',
            "text\na, b\n\nc\n",
            'Export\n\ntext\n"a, b"\nc\n',
        ],
    )
    def test_harmless_differences(self, read, content):
        assert read("a.csv", content) == ["a, b", "c"]

    def test_a_long_cell(self, read):
        assert read("a.csv", table(["a" * 300_000])) == ["a" * 300_000]

    @pytest.mark.parametrize(
        ("content", "message"),
        [
            (
                "kind;body\ntext;a\ntext;b\n",
                "line 1: no field 'text'; the fields are 'kind', 'body'",
            ),
            ("body\ntext\nb\n", "line 1: no field 'text'"),
            ("text,text\na,b\n", "line 1: two columns"),
            ('id,text\n1,"a\nb"\n2,c, d\n', "line 4: 3 cells, but the header has 2"),
            ("text,id\na\n", "line 2: 1 cells"),
            ('id,text\n1,a\n2,"b\n3,c\n', "line 3: not valid CSV: a quote is never closed"),
        ],
    )
    def test_what_could_be_misread_is_refused(self, read, content, message):
        with pytest.raises(FormatError, match=message):
            read("a.csv", content)


class TestParquet:
    def test_every_kind_of_string_column(self, read):
        arrow = need("pyarrow")
        plain = arrow.array(TEXTS)
        for column in (plain, plain.cast(arrow.large_string()), plain.dictionary_encode()):
            data = parquet({"id": range(len(TEXTS)), "Text": column}, row_group_size=4)
            assert read("a.parquet", data) == read("no-ending", data) == TEXTS

    def test_a_null_is_named_or_skipped(self, read):
        data = parquet({"text": ["a", None, "b"]})
        with pytest.raises(FormatError, match=r"a\.parquet, row 2: field 'text' is null"):
            read("a.parquet", data)
        assert read("a.parquet", data, on_error="skip") == ["a", "b"]

    def test_bad_files(self, read):
        for data, message in [
            (parquet({"id": [1], "body": ["a"]}), "the fields are 'id', 'body'"),
            (parquet({"text": [1]}), "holds int64, not strings"),
            (parquet({"text": TEXTS})[:-9], "not a valid Parquet file"),
            (b"", "not a valid Parquet file"),
        ]:
            with pytest.raises(FormatError, match=message):
                read("a.parquet", data)
