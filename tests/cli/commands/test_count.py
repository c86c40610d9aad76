import gzip
import io
import sys

import pytest

from tests.support.cli import run
from tests.support.corpus import folder, jsonl, reference, write
from tests.support.data import data_path, sample
from tokenloom.cli import late_bar, main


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


def test_records_from_a_pipe_are_not_one_document_but_one_object_is():
    assert run("count", "bytes", "--no-add-special", stdin=jsonl("ab")).out == "2\n"
    assert run("count", "bytes", "--no-add-special", stdin='{"text":"a"}').out == "12\n"


def test_text():
    model = data_path("hub/bert")
    assert run("count", model, "--text", "Hello world") == (0, "4\n", "")
    assert run("count", model, "-t", "", "--no-add-special").out == "0\n"
    assert run("count", model, "a.txt", "--text", "a").status == 2


def test_a_tree_by_size_with_what_was_left_out(tmp_path, monkeypatch):
    files = {"a.py": "a" * 20, "b.json": "{}", "c.md": "c" * 30, "d\x1b.png": b"\0", "e.lock": "e"}
    monkeypatch.chdir(folder(tmp_path, files))
    outcome = run("count", "bytes", ".", "--sort", "--no-add-special", "--exclude", "*.lock")
    assert outcome.out == "30 c.md\n20 a.py\n 2 b.json\n52 total\n"
    assert outcome.err.splitlines() == [
        "tokenloom: left out 1 by --exclude: 'e.lock'",
        "tokenloom: left out 1 as binary: 'd\\x1b.png'",
        "tokenloom: read 1 as plain text, for lack of the field: 'b.json'",
    ]


def test_every_split_is_counted_unless_one_is_chosen(tmp_path):
    folder(tmp_path, {"train.txt": "abc", "test.txt": "d"})
    command = ["count", "bytes", tmp_path, "--no-add-special"]
    assert run(*command).out.endswith("4 total\n")
    assert run(*command, "--split", "test").out == f"1 {tmp_path / 'test.txt'}\n"


@pytest.mark.parametrize(
    ("is_terminal", "quiet", "is_shown"), [(True, 0, True), (True, 999, False), (False, 0, False)]
)
def test_progress_is_for_long_work_on_a_terminal(
    tmp_path, monkeypatch, capsys, is_terminal, quiet, is_shown
):
    err = io.StringIO()
    err.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", err)
    monkeypatch.setattr(late_bar, "_QUIET_SECONDS", quiet)
    monkeypatch.setenv("TERM", "xterm")
    path = write(tmp_path / "a.txt", "abc")
    with pytest.raises(SystemExit):
        main(["count", "bytes", str(path)])
    assert ("5 tokens" in err.getvalue(), capsys.readouterr().out) == (is_shown, f"5 {path}\n")
