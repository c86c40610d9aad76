"""Long calls notice signals. `tools/measure_process.py signals` measures how soon."""

import gc
import signal
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest

import tokenloom
from tests.support.data import data_path
from tests.support.process import distinct_words, output_of

pytestmark = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX signals")

LINE = "Some words, 12 numbers and 中文. "
MILLION = 10**6


class StopError(BaseException):
    """Like KeyboardInterrupt, which would end the whole run if a test let it out."""


@contextmanager
def stopped_from_within():
    """Gives a function that starts a rain of signals. The third that is noticed raises.

    Signals that wait count as one, so a single deaf call into C cannot be stopped in this way.
    """
    noticed = []

    def handler(*_):
        noticed.append(True)
        if len(noticed) == 3:
            raise StopError

    old = signal.signal(signal.SIGPROF, handler)
    try:
        with pytest.raises(StopError):
            yield partial(signal.setitimer, signal.ITIMER_PROF, 0.002, 0.002)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, old)


@pytest.fixture(scope="module")
def gpt2():
    return tokenloom.load(data_path("hub/gpt2"))


def check_stops(tok, call):
    ids = tok.encode(LINE * 100)
    text = tok.decode(ids)
    with stopped_from_within() as start:
        start()
        call()
    assert tok.encode(LINE * 100) == ids
    assert tok.decode(ids) == text
    assert gc.isenabled()


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("model", ["hub/gpt2", "hub/bert", "hub/t5/spiece.model"])
def test_encoding(model, threads):
    tok = tokenloom.load(data_path(model))
    for document in (LINE * 10_000, "a" * MILLION, "\u0301\u0323" * 100_000):
        check_stops(tok, partial(tok.count_batch, [document] * 100_000, threads=threads))


def rows(count, length):
    return tokenloom.Batch(np.ones(count * length, np.uint32), np.arange(count + 1) * length)


CALLS = {
    "encode": lambda tok: partial(tok.encode, distinct_words(0, 2 * MILLION)),
    "tolist": lambda tok: rows(1, 20 * MILLION).tolist,
    "decode": lambda tok: partial(tok.decode, [1] * 20 * MILLION),
    "decode what is skipped": lambda tok: partial(
        tok.decode, np.full(10 * MILLION, -100), skip_invalid=True
    ),
    "decode empty rows": lambda tok: partial(tok.decode_batch, rows(5 * MILLION, 0)),
    "one long row as lists": lambda tok: partial(
        tok.model_inputs,
        ["a"],
        max_length=4 * MILLION,
        padding="max_length",
        pad_id=0,
        tensors="list",
    ),
    "chunk": lambda tok: partial(tok.chunk, LINE * 100_000, 50),
    "extend": lambda tok: partial(tok.extend, [distinct_words(0, MILLION)], count=1000),
}


@pytest.mark.parametrize("name", CALLS)
def test_other_calls(gpt2, name):
    check_stops(gpt2, CALLS[name](gpt2))


@pytest.mark.parametrize("stage", ["reading", "merging", "pruning"])
def test_each_stage_of_training(stage):
    stages = []

    def progress(name, *_):
        if name == stage and stage not in stages:
            start()
        stages.append(name)

    texts = [distinct_words(0, 50_000)] * (1000 if stage == "reading" else 2)
    with stopped_from_within() as start:
        tokenloom.train(texts, vocab_size=5000, kind="unigram", threads=2, progress=progress)
    assert stages[-1] == stage


def test_ctrl_c_itself_and_handlers_that_use_the_tokenizer():
    script = """
        import os, signal, time, tokenloom
        from tests.support.process import distinct_words
        tok = tokenloom.load("bytes")
        def use(*_):
            time.sleep(0.05)  # So that the outer call is due to look for signals again.
            for _ in range(100):
                tok.encode("word " * 200)
        def handler(*_):
            use()
            os.kill(os.getpid(), signal.SIGINT)
        tokenloom.train([distinct_words(0, 3000)] * 2, vocab_size=800, progress=use)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGALRM, handler)
        documents = ["word " * 1_000_000] * 100_000
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        try:
            tok.count_batch(documents)
        except KeyboardInterrupt:
            print(tok.encode("a", add_special=False))
    """
    assert output_of(script) == "[97]"
