import json

from tests.support.cli import run
from tests.support.corpus import jsonl, tokenizer, write
from tests.support.data import data_path, sample


def chunk(*arguments, **options):
    return run("chunk", data_path("hub/gpt2"), *arguments, **options)


def test_a_row_for_each_chunk(tmp_path):
    texts = [*sample("multilingual", 2, 500), "", "\x1b[2J \x9b \u2028"]
    path = write(tmp_path / "corpus.jsonl", jsonl(texts))
    outcome = chunk(path, "--max-tokens", 32, "--overlap", 4)
    assert list(map(json.loads, outcome.out.splitlines())) == [
        {"file": str(path), "document": number, **part._asdict()}
        for number, text in enumerate(texts)
        for part in tokenizer().chunk(text, 32, overlap=4)
    ]
    assert not {"\x1b", "\x9b"} & set(outcome.out)


def test_a_limit_too_small_names_the_place(tmp_path):
    outcome = chunk(write(tmp_path / "a.jsonl", jsonl(["a", "ab鬱"])), "--max-tokens", 1)
    assert outcome.status == 1
    assert "a.jsonl, document 2: " in outcome.err and "position 2" in outcome.err


def test_bad_usage():
    assert chunk(stdin="a").status == 2
    assert chunk("--max-tokens", 4, "--overlap", 4, stdin="a").status == 2
