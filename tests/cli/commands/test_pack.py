from tests.support.cli import run
from tests.support.corpus import jsonl, write
from tests.support.data import data_path
from tokenloom import open_packed


def test_the_summary_and_the_bar(tmp_path):
    corpus = write(tmp_path / "a.jsonl", jsonl(["Hello world"] * 1000, "body") + "broken\n")
    out = tmp_path / "out"
    options = [
        "--field",
        "body",
        "--format",
        "llmc",
        "--shard-size",
        "1.5k",
        "--on-error",
        "skip",
        "--progress",
    ]
    outcome = run("pack", data_path("hub/gpt2"), corpus, "--out", out, *options)
    assert outcome.status == 0
    assert "<|endoftext|> (id 50256)" in outcome.out
    assert "1,000 documents, 3,000 tokens, 2 shards" in outcome.out
    assert f"1 row, listed in {out / 'skipped.jsonl'}" in outcome.out
    assert "3,000 tokens" in outcome.err
    assert run("verify", out).out.startswith(outcome.out)


def test_the_separator_may_be_a_token_or_an_id(tmp_path):
    corpus = write(tmp_path / "a.txt", "hello")
    for separator in ("[SEP]", "102"):
        command = ["pack", data_path("hub/bert"), corpus, "-o", tmp_path / "out", "--no-add-bos"]
        outcome = run(*command, "--separator", separator)
        assert (outcome.status, outcome.err) == (0, "")
        assert "[SEP] (id 102)" in outcome.out
    assert open_packed(tmp_path / "out")[0].tolist() == [7592]
