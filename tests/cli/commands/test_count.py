import gzip

import pytest

from tests.support.cli import run
from tests.support.corpus import jsonl, reference, write
from tests.support.data import data_path, sample


@pytest.mark.parametrize("threads", [1, 3])
def test_each_file_and_the_total(tmp_path, block_bytes, threads):
    block_bytes(500)
    texts = sample("multilingual", 10)
    counts = [len(row.ids) for row in reference("hub/bert").encode_batch([*texts, "".join(texts)])]
    rows = write(tmp_path / "a.jsonl.gz", gzip.compress(jsonl(texts).encode()))
    book = write(tmp_path / "b.txt", "".join(texts))
    empty = write(tmp_path / "c\n.jsonl", "")
    outcome = run("count", data_path("hub/bert"), rows, book, empty, "--threads", threads)
    assert [line.split(maxsplit=1) for line in outcome.out.splitlines()] == [
        [str(sum(counts[:-1])), str(rows)],
        [str(counts[-1]), str(book)],
        ["0", str(tmp_path / "c\\n.jsonl")],
        [str(sum(counts)), "total"],
    ]


def test_standard_input():
    model = data_path("hub/gpt2")
    assert run("count", model, stdin="Hello world") == (0, "2\n", "")
    assert run("count", model, "-", "--field", "a", stdin=jsonl("xyz", "a")).out == "3\n"


def test_skipped_rows_are_reported(tmp_path):
    path = write(tmp_path / "a.jsonl", jsonl("ab") + "{}\n")
    outcome = run("count", data_path("hub/gpt2"), path, "--on-error", "skip")
    assert (outcome.status, outcome.out) == (0, f"2 {path}\n")
    assert f"skipped {path}, line 3: no field 'text'" in outcome.err


def test_text_that_the_tokenizer_refuses_is_located(tmp_path):
    path = write(tmp_path / "a.jsonl", jsonl(["fine", "not\0fine"]))
    for command in ("count", "encode"):
        outcome = run(command, "bytes", path)
        assert outcome.status == 1
        assert f"{path}, in the text that starts 'not\\x00fine'" in outcome.err
