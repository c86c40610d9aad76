import gzip
import json
import random

import pytest

from tests.support.corpus import TEXTS
from tokenloom.errors import FormatError

ROWS = [{"id": number, "text": text} for number, text in enumerate(TEXTS)]


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
@pytest.mark.parametrize(
    "content",
    [
        json.dumps(ROWS),
        "\n" + json.dumps(ROWS, indent=2).replace("\n", "\r\n"),
        "[\n" + ",\n".join(map(json.dumps, ROWS)) + "\n]\n",
        json.dumps(ROWS[:2]) + "\n[]\n" + json.dumps(ROWS[2:]),
        "".join(json.dumps(row, indent="\t") for row in ROWS),
        "\n\ufeff".join(json.dumps(row, indent=0) for row in ROWS),
        "\n".join(json.dumps(row, separators=(",\n ", ": ")) for row in ROWS),
    ],
)
def test_arrays_and_pretty_printed_objects(read, name, content):
    assert read(name, content) == TEXTS


@pytest.mark.parametrize("seed", range(30))
def test_records_are_those_of_the_whole_text_wherever_blocks_end(read, block_bytes, seed):
    rng = random.Random(seed)
    others = [float("nan"), float("-inf"), -1.5e-30, 10**30, None, True, [[], {}], "]}", '"' * 40]
    texts = ["".join(rng.choices('a"\\\n}]é😀\ud800', k=rng.randrange(60))) for _ in range(20)]
    rows = [{"x": rng.choice(others), "doc": {"body": text}} for text in texts]
    rows.insert(rng.randrange(1, 20), 12345.678e90)
    block_bytes(rng.randrange(1, 50))
    content = json.dumps(rows, indent=rng.choice([None, 1]))
    assert read("a.json", content, field="doc.body", on_error="skip") == texts
    assert [row.reason for row in read.skipped] == ["expected a JSON object, not a number"]


def test_a_bad_record_is_named_or_skipped(read):
    content = json.dumps([{"text": "a"}, {"body": "b"}, {"text": "c"}], indent=1)
    with pytest.raises(FormatError, match=r"a\.json, line 5: no field 'text'; .* are 'body'"):
        read("a.json", content)
    assert read("a.json", content, on_error="skip") == ["a", "c"]


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("", "line 2: not valid JSON: it is cut off"),
        (',\n{"text": "b', "line 3: not valid JSON: Unterminated string"),
        ('\n{"text": "b"}]', "line 3: not valid JSON: expected ',' or ']'"),
        (',\n{"a": 1\n"text": "b"}]', "line 4: not valid JSON: Expecting ',' delimiter"),
        (",\n]", "line 3: not valid JSON"),
        pytest.param(",\n" + "[" * 200_000, "line 3: the JSON is nested too deeply", id="deep"),
    ],
)
def test_broken_json_is_never_skipped(read, rest, message):
    with pytest.raises(FormatError, match=message):
        read("a.json", '[\n{"text": "a"}' + rest, on_error="skip")


def test_a_fault_is_reported_without_reading_on(read, block_bytes):
    block_bytes(100)
    content = '[{"a": 1 "text": "b"}' + ',{"text": "a"}' * 100_000
    with pytest.raises(FormatError, match="Expecting ',' delimiter"):
        read("a.json", gzip.compress(content.encode())[:-20])
