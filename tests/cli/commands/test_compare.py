import json

import pytest

from tests.support.cli import run
from tests.support.data import data_path, need


def test_bars_are_in_proportion_to_the_tokens(monkeypatch):
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    monkeypatch.chdir(data_path("hub/gpt2").parent)
    title, *rows = run(
        "compare", "bytes", "--with", "./gpt2", stdin="Hello world!"
    ).out.splitlines()
    assert title.endswith(": 12 bytes")
    assert rows == [
        "  bytes   ████████████████████████  12 tokens  1.00 bytes a token  6.00 tokens a word"
        "  3.5% used",
        "  ./gpt2  ██████                     3 tokens  4.00 bytes a token  1.50 tokens a word"
        "  0.0% used",
    ]


def test_json_has_each_file_and_the_total(tmp_path, block_bytes):
    block_bytes(16)
    (tmp_path / "a.txt").write_bytes("hello 🙂".encode())
    (tmp_path / "b.jsonl").write_bytes(b'{"text": "hello"}\n' * 10)
    bert = str(data_path("hub/bert"))
    result = json.loads(run("compare", bert, "-w", "byt5", tmp_path, "--json").out)
    sizes = [(row["file"], row["bytes"]) for row in result["files"]]
    assert sizes == [(str(tmp_path / "a.txt"), 10), (str(tmp_path / "b.jsonl"), 50)]
    assert (result["total"]["bytes"], result["total"]["words"]) == (60, 12)
    assert result["total"]["tokenizers"][0] == {
        "tokenizer": bert,
        "tokens": 12,
        "unknown": 1,
        "bytes_per_token": 5.0,
        "tokens_per_word": 1.0,
        "vocabulary_used": 2 / 30522,
        "ratio_to_best": 1.0,
    }
    assert result["total"]["tokenizers"][1]["ratio_to_best"] == 5.0


ROWS = [("en", "hello world"), ("el", "καλημέρα"), ("EN ", "hello")]


def table(form):
    if form == "jsonl":
        return "".join(json.dumps({"lang": lang, "text": text}) + "\n" for lang, text in ROWS)
    return "My texts\n\nText;Lang\n" + "".join(f"{text};{lang}\n" for lang, text in ROWS)


@pytest.mark.parametrize("form", ["jsonl", "csv", "parquet", "pipe"])
def test_by_gives_each_group_and_its_ratios(form, tmp_path, block_bytes):
    block_bytes(16)
    path = tmp_path / f"rows.{form}"
    if form == "parquet":
        columns = dict(zip(("lang", "text"), zip(*ROWS, strict=True), strict=True))
        need("pyarrow.parquet").write_table(need("pyarrow").table(columns), path)
    else:
        path.write_text(table(form), "utf-8")
    arguments = ["bytes", "-w", data_path("hub/gpt2"), "-" if form == "pipe" else path]
    done = run("compare", *arguments, "--by", "lang", "--json", stdin=table("jsonl"))
    greek, english = json.loads(done.out)["groups"]
    assert [(group["group"], group["bytes"]) for group in (greek, english)] == [
        ("el", 16),
        ("en", 16),
    ]
    assert [row["tokens"] for row in english["tokenizers"]] == [16, 3]
    assert english["tokenizers"][0]["ratio_to_best"] == pytest.approx(16 / 3)
    by_gpt2 = greek["tokenizers"][1]
    assert by_gpt2["ratio_to_best_group"] == pytest.approx(by_gpt2["tokens"] / 3)


def test_by_needs_no_second_tokenizer_and_shows_a_group_as_text():
    done = run("compare", "bytes", "--by", "lang", stdin='{"text": "a b", "lang": "\\u001b[31m"}')
    assert done.out.splitlines()[1] == (
        "  \\x1b[31m  3 tokens  1.00 bytes a token  1.50 tokens a word  1.2% used"
        "  1.00x the best row"
    )


def test_skipped_rows_do_not_shift_the_groups():
    rows = ['{"lang": "x"}', '{"text": "aa", "lang": "a"}', "{", '{"text": "y"}']
    rows += ['{"text": "bbb", "lang": "b"}']
    arguments = ["compare", "bytes", "--by", "lang", "--json"]
    done = run(*arguments, "--on-error", "skip", stdin="\n".join(rows))
    groups = json.loads(done.out)["groups"]
    assert [(group["group"], group["bytes"]) for group in groups] == [("a", 2), ("b", 3)]
    assert done.err.count("skipped") == 3
    assert "line 1: no field 'lang'" in (err := run(*arguments, stdin=rows[3]).err)
    assert "with --by" in err


def test_by_refuses_plain_text(tmp_path):
    (tmp_path / "a.txt").write_text("hello")
    done = run("compare", "bytes", tmp_path / "a.txt", "--by", "lang")
    assert (done.status, "plain text" in done.err) == (1, True)


def test_empty_input_has_no_ratio():
    total = json.loads(run("compare", "bytes", "-w", "byt5", "--json").out)["total"]
    assert [row["bytes_per_token"] for row in total["tokenizers"]] == [None, None]
    assert run("compare", "bytes", "-w", "byt5").out.count("0 tokens") == 2


def test_a_second_tokenizer_is_not_taken_for_a_file():
    outcome = run("compare", "bytes", "byt5")
    assert (outcome.status, "--with" in outcome.err) == (2, True)
