import json
import signal
import subprocess
from typing import get_args

import pytest

import tokenloom
from tests.support.cli import COMMAND, run
from tests.support.data import data_path, sample
from tokenloom.cli import learned
from tokenloom.cli.commands.train import Kind
from tokenloom.spec import kinds


@pytest.fixture
def corpus(tmp_path):
    path = tmp_path / "corpus.jsonl"
    path.write_text("".join(json.dumps({"body": text}) + "\n" for text in sample("english", 20)))
    return path, "--field", "body"


def test_saves_what_train_gives_and_reports_on_it(corpus, tmp_path):
    out = tmp_path / "new" / "model"
    special = ("--special-token", "<a>", "--special-token", "<b>", "--eos", "</s>")
    done = run("train", *corpus, "--vocab-size", 700, "--kind", "unigram", *special, "--out", out)
    texts = sample("english", 20)
    tok = tokenloom.train(
        texts, vocab_size=700, kind="unigram", special_tokens=["<a>", "<b>"], eos="</s>"
    )
    assert (done.status, done.err.split()) == (0, ["reading...", "merging...", "pruning..."])
    assert (out / "tokenizer.json").read_text("utf-8") == tok.to_json()
    assert tokenloom.load(out).eos_id == 2
    assert "700 tokens" in done.out
    assert f"{len(''.join(texts).encode()) / tok.count_batch(texts).sum():.2f}" in done.out


def test_like(corpus, tmp_path):
    out = tmp_path / "t.json"
    done = run("train", *corpus, "--vocab-size", 500, "--like", data_path("hub/bert"), "-o", out)
    assert done.status == 0
    assert tokenloom.load(out).encode("") == [2, 3]


def test_a_short_input_warns_and_its_controls_stay_text(tmp_path):
    done = run("train", "--vocab-size", 999, "--out", tmp_path, stdin="a\x1b[;a\x1b[;")
    assert done.status == 0
    assert "warning: the text is enough for only 258 of the 999" in done.err
    assert r"'\x1b[;'" in done.out
    assert "\x1b" not in done.out


@pytest.mark.parametrize(
    ("arguments", "text", "status", "message"),
    [
        (["--vocab-size", 300], "", 1, "no text"),
        (["--vocab-size", 30], "text", 1, "too small"),
        (["--vocab-size", 300, "--kind", "bpe"], "text", 2, "byte-bpe"),
        (["--vocab-size", 300, "--kind", "word", "--like", "bytes"], "text", 2, "not both"),
    ],
)
def test_bad_input_writes_nothing(arguments, text, status, message, tmp_path):
    done = run("train", *arguments, "--out", tmp_path / "model", stdin=text)
    assert done.status == status
    assert message in done.err
    assert list(tmp_path.iterdir()) == []


def test_a_bad_destination_is_found_before_the_training(corpus):
    done = run("train", *corpus, "--vocab-size", 300, "--out", corpus[0] / "model")
    assert done.status == 1
    assert "is not a folder" in done.err
    assert "reading" not in done.err


def test_an_interrupt_leaves_no_file(tmp_path):
    arguments = ["train", data_path("text/cjk.jsonl"), "--vocab-size", "90000", "--kind", "unigram"]
    with subprocess.Popen(
        [*COMMAND, *arguments, "--out", tmp_path / "model"], stderr=subprocess.PIPE, text=True
    ) as process:
        assert process.stderr.readline() == "reading...\n"
        assert process.stderr.readline() == "merging...\n"
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert list(tmp_path.iterdir()) == []


def test_the_sample_is_bounded_and_spread():
    texts = [f"{number:<1000}" for number in range(5000)]
    kept = learned.Sample(texts)
    assert list(kept) == texts
    assert kept._texts == texts[::8]


def test_what_the_command_restates_for_a_quick_start_is_current():
    assert get_args(Kind) == get_args(kinds.Kind)
