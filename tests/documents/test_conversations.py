import csv
import gzip
import io
import json

import pytest

from tests.support.chat import TOOLS, call, json_lines, say
from tests.support.corpus import listed, write
from tests.support.data import need
from tokenloom.documents.reader import FileReader
from tokenloom.documents.rows import BadRow, ReadOptions

TIDE = {
    "name": "tide",
    "parameters": {"type": "object", "properties": {"port": {"type": "string"}}},
}
CALLING = {"role": "assistant", "tool_calls": [call({"city": "Oslo"})]}
RECORDS = [
    {"messages": [say("user", 'Hi, "you"\n'), CALLING, say("tool", "Cold")], "tools": TOOLS},
    {"messages": [say("user", "Köln"), say("assistant", "No", weight=0)]},
    {
        "messages": [say("user", "Ho"), {"role": "assistant", "tool_calls": [call({"port": "A"})]}],
        "tools": [{"type": "function", "function": TIDE}],
    },
]


def rows_of(path, **options):
    sources = listed(path, chat=True, **options).sources
    readers = (FileReader(source, ReadOptions(chat=True, **options)) for source in sources)
    blocks = (block for reader in readers for block in reader)
    return [row for block in blocks for row in block.parse().conversations]


def as_csv(path, text_of, separator=","):
    text = io.StringIO()
    rows = (
        [n, text_of(r["messages"]), text_of(r["tools"]) if "tools" in r else ""]
        for n, r in enumerate(RECORDS)
    )
    csv.writer(text, delimiter=separator).writerows([["id", "Messages", "tools"], *rows])
    write(path, text.getvalue())


def as_table(records=RECORDS):
    return need("pyarrow").Table.from_pylist([{"tools": None, **record} for record in records])


def as_strings():
    return as_table([{key: json.dumps(value) for key, value in r.items()} for r in RECORDS])


def with_datasets(path):
    """It stores values of mixed types as JSON."""
    datasets = need("datasets")
    features = {"messages": datasets.List(datasets.Json()), "tools": datasets.List(datasets.Json())}
    records = [{"tools": None, **record} for record in RECORDS]
    datasets.Dataset.from_list(records, datasets.Features(features)).save_to_disk(path)


WRITERS = {
    "a.jsonl": lambda path: write(path, "\ufeff" + json_lines(RECORDS).replace("\n", "\r\n\r\n")),
    "no-ending": lambda path: write(path, json_lines(RECORDS)),
    "a.jsonl.gz": lambda path: write(path, gzip.compress(json_lines(RECORDS).encode())),
    "a.json": lambda path: write(path, json.dumps(RECORDS, indent=1)),
    "a.csv": lambda path: as_csv(path, json.dumps),
    "pandas.csv": lambda path: as_csv(path, repr, ";"),
    "a.parquet": lambda path: need("pyarrow.parquet").write_table(
        as_table(), path, row_group_size=2
    ),
    "strings.parquet": lambda path: need("pyarrow.parquet").write_table(as_strings(), path),
    "a.feather": lambda path: need("pyarrow.feather").write_feather(as_table(), path),
    "saved": with_datasets,
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_table_gives_the_same_conversations(tmp_path, name):
    """Parquet gives each tool the parameters of all the others, as null."""
    WRITERS[name](tmp_path / name)
    rows = rows_of(tmp_path / name)
    assert [(row.messages, row.tools) for row in rows] == [
        (record["messages"], record.get("tools")) for record in RECORDS
    ]


def test_sharegpt(tmp_path):
    turns = [
        ("human", "Hi"),
        ("function_call", '{"name": "tide", "arguments": {"port": "A"}}'),
        ("observation", "High"),
        ("GPT", "High."),
    ]
    conversations = [{"from": speaker, "value": value} for speaker, value in turns]
    conversations[-1]["weight"] = 0
    record = {"conversations": conversations, "system": "Be brief.", "tools": json.dumps([TIDE])}
    (row,) = rows_of(write(tmp_path / "a.jsonl", json_lines([{"messages": None, **record}])))
    function = {"name": "tide", "arguments": {"port": "A"}}
    assert row.messages == [
        say("system", "Be brief."),
        say("user", "Hi"),
        {"role": "assistant", "tool_calls": [{"type": "function", "function": function}]},
        say("tool", "High"),
        say("assistant", "High.", weight=0),
    ]
    assert row.tools == [{"type": "function", "function": TIDE}]


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_another_field(tmp_path, name):
    records, path = [{"pair": {"chosen": RECORDS[1]["messages"]}, "tools": []}], tmp_path / name
    if name == "a.jsonl":
        write(path, json_lines(records))
    else:
        need("pyarrow.parquet").write_table(as_table(records), path)
    (row,) = rows_of(path, field="pair.chosen")
    assert (row.messages, row.tools) == (RECORDS[1]["messages"], None)


@pytest.mark.parametrize(
    ("record", "words"),
    [
        ({"text": "Hi"}, "no field 'messages'; the fields are 'text'"),
        ({"messages": None}, "field 'messages' has no messages"),
        ({"conversations": []}, "field 'conversations' has no messages"),
        ({"messages": "Hi"}, "messages is text that is not valid JSON"),
        ({"messages": say("user", "Hi")}, "messages must be an array"),
        (RECORDS[1] | {"tools": [3]}, "tools[0] must be an object"),
        ({"conversations": [{"from": "gpt", "text": "Hi"}]}, "conversations[0] has no 'value'"),
        ({"messages": [{"from": "function_call", "value": "3"}]}, "must be a call with a 'name'"),
        (RECORDS[1] | {"chat_template_kwargs": {"eos_token": "<s>"}}, "cannot set a token"),
        (3, "expected a JSON object"),
    ],
)
def test_a_bad_row(tmp_path, record, words):
    good, bad = rows_of(write(tmp_path / "a.jsonl", json_lines([RECORDS[0], record])))
    assert (isinstance(good, BadRow), isinstance(bad, BadRow), bad.line) == (False, True, 2)
    assert words in bad.reason


def test_files_that_hold_no_conversations(tmp_path):
    (row,) = rows_of(write(tmp_path / "a.txt", "Hello"))
    assert "--chat needs a table" in row.reason
    need("pyarrow.parquet").write_table(as_table([{"text": "Hi"}]), tmp_path / "a.parquet")
    with pytest.raises(ValueError, match="no field 'messages'; the fields are 'tools', 'text'"):
        rows_of(tmp_path / "a.parquet")
