import bz2
import encodings.aliases
import gzip
import io
import json
import lzma
import random
import sys
import zipfile

import pytest

from tests.support.corpus import TEXTS, documents, jsonl, listed, parquet, table, write
from tokenloom.documents import delimited, json_values, streams
from tokenloom.documents.reader import ReadOptions, iter_texts
from tokenloom.errors import FormatError, InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CLEAN = {
    "a.jsonl": (jsonl(TEXTS), TEXTS),
    "a.json": (json.dumps([{"text": text} for text in TEXTS], indent=1), TEXTS),
    "part-0": (jsonl(TEXTS), TEXTS),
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
    "xz": lambda text: lzma.compress(text.encode(), preset=0),
    "bzip2": lambda text: bz2.compress(text.encode(), 1),
    "mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 in gzip": lambda text: gzip.compress(text.encode("utf-16")),
    "utf-16-be with a mark": lambda text: f"\ufeff{text}".encode("utf-16-be"),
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


@pytest.mark.parametrize(
    "name",
    [
        *("A.JSONL", "a.ndjson", "c4.00001.json.gz", "a.b.jsonl.zst", "a.jsonl.xz", "a.jsonlines"),
        *("a.jsonl.1", "a.jsonl-00000-of-00004", "a.jsonl-00000-of-00004.gz", "a.jsonl.gz.2"),
    ],
)
def test_the_ending_names_the_format(read, name):
    # The first line is broken, so that the content does not tell.
    assert read(name, "oops\n" + jsonl(TEXTS), on_error="skip") == TEXTS


@pytest.mark.parametrize("name", ["part-00000.gz", "a.txt", "a.jsonl.partaa"])
def test_records_under_another_name_are_never_one_document(read, name):
    long = ["a" * 100_000, "b"]
    for texts in (TEXTS, ["one"], long):
        assert read(name, jsonl(texts)) == texts
        assert read(name, json.dumps([{"text": text} for text in texts])) == texts
    for texts in (TEXTS, long):
        with pytest.raises(FormatError, match="no field 'text'; the fields are 'body'"):
            read(name, jsonl(texts, "body"))
    assert read(name, jsonl("ab"), input_format="text") == [jsonl("ab")]
    assert read(name, jsonl("ab"), lines=True) == jsonl("ab").splitlines()


@pytest.mark.parametrize("text", ['{"a": 1}\n', "[section]\nkey = 1", "{ x }\n{ y }\n", "[1]\n[2]"])
def test_text_that_only_starts_like_json_is_text(read, text):
    assert read("notes", text) == [text]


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


@pytest.mark.parametrize("compress", [gzip.compress, zstd.compress, lzma.compress, bz2.compress])
def test_damaged_compression_is_never_skipped(read, compress):
    data = compress(jsonl(TEXTS * 9).encode())
    with pytest.raises(FormatError, match=r"a.jsonl: the \w+ data is cut off"):
        read("a.jsonl", data[:-12], on_error="skip")
    with pytest.raises(FormatError, match="damaged"):
        read("a.jsonl", data[:10] + b"\xff" * 400, on_error="skip")


def test_a_file_that_holds_no_text_is_named_for_what_it_is(read):
    office = io.BytesIO()
    with zipfile.ZipFile(office, "w") as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")
    for data, kind in [
        (office.getvalue(), "an Office file"),
        (b"%PDF-1.4\n", "a PDF file"),
        (gzip.compress(b"WARC/1.0\r\nWARC-Type: conversion\r\n"), r"a web archive \(WARC or WET"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "a pointer of Git LFS"),
        (b'<mediawiki xmlns="', "a MediaWiki dump"),
    ]:
        for name in ("a.txt", "a.csv"):
            with pytest.raises(FormatError, match=f"{name}, line 1: this is {kind}"):
                read(name, data, encoding="latin-1")
        assert (read("a", data, on_error="skip"), len(read.skipped)) == ([], 1)
    assert read("a.wet", "WARC/1.0\n", input_format="text") == ["WARC/1.0\n"]
    with pytest.raises(FormatError, match="this is Parquet; leave out --input-format"):
        read("a", parquet({"text": TEXTS}), input_format="text")


@pytest.mark.parametrize("name", CLEAN)
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-be"])
def test_no_encoding_is_guessed(read, name, encoding):
    content, expected = CLEAN[name]
    with pytest.raises(FormatError, match=rf"{name}, line 1: this is not text.*--encoding"):
        read(name, content.encode(encoding))
    assert read(name, content.encode(encoding), encoding=encoding) == expected


@pytest.mark.parametrize("before", ["", "a\n" * 50_000], ids=["early", "late"])
@pytest.mark.parametrize("size", [1000, 1 << 20])
def test_nuls_are_text_only_in_a_declared_encoding(read, block_bytes, before, size):
    block_bytes(size)
    text = before + "hello\0world\0again\0abcde\0"
    for options in ({}, {"lines": True}):
        with pytest.raises(FormatError, match=f"line {len(before) // 2 + 1}: .* has NUL bytes"):
            read("a.txt", text, **options)
    assert read("a.txt", text, encoding="utf-8") == read("a.txt", "\ufeff" + text) == [text]


def test_a_nul_spoils_only_its_own_row(read):
    assert read("a.jsonl", jsonl("a") + "\0\0\n" + jsonl("b"), on_error="skip") == ["a", "b"]
    assert read("a.csv", "text\na\nx\0y\nb\n", on_error="skip") == ["a", "b"]


def test_every_text_codec_of_python_can_be_named(read):
    tried = 0
    for codec in sorted(set(encodings.aliases.aliases.values()) | {"utf_8_sig", "koi8_u"}):
        try:
            text = "Ab 1\né Ж 語".encode(codec, "ignore").decode(codec)
        except LookupError:  # it is not for text, or is for Windows only
            continue
        assert read("a.txt", text.encode(codec), encoding=codec) == [text], codec
        tried += 1
    assert tried > 80
    for codec in ("utf-16", "utf-32"):
        assert read("a.txt", "é語".encode(f"{codec}-le"), encoding=codec) == ["é語"]
    # To a browser this name means cp1252.
    assert read("a.txt", b"\x80", encoding="latin-1") == ["\x80"]


def test_a_mark_overrides_the_option(read):
    for codec in ("utf-8-sig", "utf-16", "utf-32"):
        assert read("a.txt", "é".encode(codec), encoding="cp1252") == ["é"]


@pytest.mark.parametrize("seed", range(10))
def test_line_ends_may_be_mixed(read, block_bytes, seed):
    rng = random.Random(seed)
    block_bytes(rng.randrange(2, 30))
    lines = [str(number) * rng.randrange(1, 20) for number in range(20)]
    ends = rng.choices(["\n", "\r\n", "\r"], k=20)
    assert read("a.txt", "".join(map(str.__add__, lines, ends)), lines=True) == lines
    records = "".join(map(str.__add__, jsonl(lines).splitlines(), ends))
    assert read("a.jsonl", records + "{}", on_error="skip") == lines
    assert [row.line for row in read.skipped] == [21]


@pytest.mark.parametrize(
    ("name", "start", "repeated", "options", "message"),
    [
        ("a.txt", "", "a\n", {}, "a.txt: a document that is held whole may have at most 1,000"),
        ("a.txt", "a\n", "a", {"lines": True}, "line 2: a line may have at most 1,000 bytes"),
        ("a.jsonl", '\n{"text": "', "a", {}, "line 2: a line may have at most 1,000 bytes"),
        ("a.json", '[\n{"text": "', "a", {}, "line 2: a record of JSON may have at most 1,000"),
        ("a.csv", "", "a", {}, "line 1: a row may have at most 1,000 characters"),
        ("a.csv", "id,text\n", ",", {}, "line 2: a row may have at most 1,000 characters"),
        ("a.csv", "id,text\n", '"a\n",', {}, "line 2: a row may have at most 1,000 characters"),
    ],
)
def test_what_has_no_end_is_refused_early(
    tmp_path, monkeypatch, block_bytes, name, start, repeated, options, message
):
    block_bytes(100)
    monkeypatch.setattr(streams, "MOST_BYTES_HELD", 1000)
    monkeypatch.setattr(delimited, "_LONGEST_ROW", 1000)
    monkeypatch.setattr(json_values, "_LONGEST_RECORD", 1000)
    # A reader that went on to the end would report that the data is cut off.
    path = write(tmp_path / name, gzip.compress((start + repeated * 1_000_000).encode())[:-20])
    with pytest.raises(FormatError, match=message):
        documents(path, **options)


def test_the_limits_are_for_one_row_not_the_file(read, monkeypatch, block_bytes):
    block_bytes(100)
    monkeypatch.setattr(streams, "MOST_BYTES_HELD", 1000)
    monkeypatch.setattr(delimited, "_LONGEST_ROW", 1000)
    texts = ["a" * 980] * 5
    assert read("a.csv", table(texts)) == read("a.jsonl", jsonl(texts)) == texts


def test_a_long_text_comes_in_bounded_pieces_cut_between_words(tmp_path, block_bytes):
    block_bytes(64)
    for text in ("some words é " * 100, "語" * 400):
        sources = listed(write(tmp_path / "a.txt", text)).sources
        pieces = [piece.decode() for piece in iter_texts(sources, ReadOptions())]
        assert "".join(pieces) == text
        assert max(map(len, pieces)) <= 128
        assert " " not in text or all(piece.startswith(" ") for piece in pieces[1:])
