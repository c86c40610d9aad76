import codecs
import gzip
import json
import random

import pytest

from tests.support.corpus import TEXTS, jsonl, listed, parquet, table, write
from tokenloom.documents.reader import FileReader
from tokenloom.documents.rows import ReadOptions
from tokenloom.documents.spans import SpanReader, divide


def rows_of(readers):
    parsed = [block.parse() for reader in readers for block in reader]
    texts = [text for rows in parsed for text in rows.texts]
    as_str = [text if isinstance(text, str) else text.decode() for text in texts]
    return as_str, [row for rows in parsed for row in rows.skipped]


@pytest.mark.parametrize("name", ["a.jsonl", "a.txt"])
@pytest.mark.parametrize("seed", range(30))
def test_byte_ranges_give_the_files_rows_and_line_numbers(tmp_path, block_bytes, name, seed):
    rng = random.Random(seed)
    block_bytes(rng.randrange(4, 100))
    lines = [json.dumps({"text": text}, ensure_ascii=False).encode() for text in TEXTS]
    ends = rng.choice([[b"\n"], [b"\r\n"], [b"\r"], [b"\n", b"\r\n", b"\r"]])
    pool = [*lines, b"", b"broken", b"\xff", codecs.BOM_UTF8 + lines[0], lines[0] * 5]
    data = b"".join(rng.choice(pool) + rng.choice(ends) for _ in range(20))
    mark = rng.choice([b"", codecs.BOM_UTF8])
    path = write(tmp_path / name, mark + lines[0] + ends[0] + data + rng.choice([b"", lines[1]]))
    options = ReadOptions(lines=True, on_error="skip")
    [source] = listed(path, lines=True).sources
    spans = divide(source, options, rng.choice([1, 2, 3, 17, 60]))
    before = (SpanReader(source, options, span).lines_before() for span in spans)
    readers = [SpanReader(source, options, s, n + 1) for s, n in zip(spans, before, strict=True)]
    assert rows_of(readers) == rows_of([FileReader(source, options)])
    assert sum(reader.lines for reader in readers) == len(path.read_bytes().splitlines())


@pytest.mark.parametrize("count", [2, 5, 100])
def test_row_groups_give_the_files_rows_and_row_numbers(tmp_path, count):
    path = write(tmp_path / "a.parquet", parquet({"text": [*TEXTS, None] * 5}, row_group_size=3))
    [source], options = listed(path).sources, ReadOptions(on_error="skip")
    spans = divide(source, options, source.size // count)
    assert len(spans) == min(count, 12)
    readers = [SpanReader(source, options, span) for span in spans]
    assert rows_of(readers) == rows_of([FileReader(source, options)])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl.gz", gzip.compress(jsonl(TEXTS).encode())),
        ("a.jsonl", jsonl(TEXTS).encode("utf-16")),
        ("a.json", json.dumps([{"text": text} for text in TEXTS], indent=1)),
        ("a.csv", table(TEXTS)),
        ("a.txt", "One document\nof several lines.\n"),
    ],
    ids=lambda value: value[:10] if value[:2] == "a." else "",
)
def test_other_files_are_not_divided(tmp_path, name, content):
    [source] = listed(write(tmp_path / name, content)).sources
    assert divide(source, ReadOptions(), 4) == []
