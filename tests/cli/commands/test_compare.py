import json

from tests.support.cli import run
from tests.support.data import data_path


def test_bars_are_in_proportion_to_the_tokens(monkeypatch):
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    monkeypatch.chdir(data_path("hub/gpt2").parent)
    title, *rows = run(
        "compare", "bytes", "--with", "./gpt2", stdin="Hello world!"
    ).out.splitlines()
    assert title.endswith(": 12 bytes")
    assert rows == [
        "  bytes   ████████████████████████  12 tokens  1.00 bytes a token",
        "  ./gpt2  ██████                     3 tokens  4.00 bytes a token",
    ]


def test_json_has_each_file_and_the_total(tmp_path, block_bytes):
    block_bytes(16)
    (tmp_path / "a.txt").write_bytes("hello 🙂".encode())
    (tmp_path / "b.jsonl").write_bytes(b'{"text": "hello"}\n' * 10)
    bert = str(data_path("hub/bert"))
    result = json.loads(run("compare", bert, "-w", "byt5", tmp_path, "--json").out)
    sizes = [(row["file"], row["bytes"]) for row in result["files"]]
    assert sizes == [(str(tmp_path / "a.txt"), 10), (str(tmp_path / "b.jsonl"), 50)]
    assert result["total"] == {
        "bytes": 60,
        "tokenizers": [
            {"tokenizer": bert, "tokens": 12, "unknown": 1, "bytes_per_token": 5.0},
            {"tokenizer": "byt5", "tokens": 60, "unknown": 0, "bytes_per_token": 1.0},
        ],
    }


def test_empty_input_has_no_ratio():
    total = json.loads(run("compare", "bytes", "-w", "byt5", "--json").out)["total"]
    assert [row["bytes_per_token"] for row in total["tokenizers"]] == [None, None]
    assert run("compare", "bytes", "-w", "byt5").out.count("0 tokens") == 2


def test_a_second_tokenizer_is_not_taken_for_a_file():
    outcome = run("compare", "bytes", "byt5")
    assert (outcome.status, "--with" in outcome.err) == (2, True)
