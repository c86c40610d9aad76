"""Threads that share a tokenizer. `tools/sanitize.py thread` runs these under ThreadSanitizer."""

import sysconfig
from concurrent.futures import ThreadPoolExecutor
from random import Random
from threading import Barrier

import pytest

import tokenloom
from tests.support.data import data_path, sample
from tests.support.process import USES, distinct_words, output_of

THREADS = 8


def at_once(work):
    barrier = Barrier(THREADS)

    def start(number):
        barrier.wait()
        return work(number)

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(start, range(THREADS)))


@pytest.fixture(scope="module")
def text():
    """Long enough for a call to start threads of its own."""
    return ("\n".join(sample("multilingual", 20) + sample("english", 20)) * 9)[:270_000]


@pytest.mark.parametrize(
    "model", ["hub/gpt2", "hub/bert", "hub/t5/spiece.model", "native/mistral-v1.model"]
)
def test_eight_threads_make_every_first_use_of_a_tokenizer(model, text):
    alone, shared = (tokenloom.load(data_path(model)) for _ in range(2))
    expected = {name: use(alone, text) for name, use in USES.items()}

    def differences(number):
        # Threads go in twos, so that some meet in the same call and some in different ones.
        names = Random(number // 2).sample(sorted(USES), len(USES))
        return [name for name in names if USES[name](shared, text) != expected[name]]

    assert at_once(differences) == [[]] * THREADS


def test_a_list_can_change_while_it_is_decoded():
    tok, ids = tokenloom.load(data_path("hub/gpt2")), [15496] * 1000

    def work(number):
        seen = set()
        for step in range(300):
            if number % 2:
                ids[:] = [int("15496") for _ in range(step * 7 % 1000 + 1)]
            else:
                seen.add(tok.decode(ids).replace("Hello", ""))
        return seen

    assert set().union(*at_once(work)) == {""}


def test_no_use_turns_the_gil_on():
    script = """
        import sys, tokenloom
        from tests.support.data import data_path
        from tests.support.process import USES
        for model in ("hub/gpt2", "hub/t5/spiece.model"):
            for use in USES.values():
                use(tokenloom.load(data_path(model)), "Hello world")
        print(sys._is_gil_enabled())
    """
    if not sysconfig.get_config_var("Py_GIL_DISABLED"):
        pytest.skip("this Python always has the GIL")
    assert output_of(script) == "False"


def test_a_fault_in_one_thread_leaves_the_others_alone(text):
    tok = tokenloom.load(data_path("hub/gpt2"))
    count = tok.count(text)

    def work(number):
        try:
            return tok.count_batch([text, b"\xff" * (number % 2), text], threads=3).tolist()
        except ValueError as error:
            return str(error)[:8]

    assert at_once(work) == [[count, 0, count], "texts[1]"] * (THREADS // 2)


@pytest.mark.parametrize("kind", ["byte-bpe", "unigram"])
def test_training_on_many_threads(kind):
    # More words than a thread's own table holds, so that threads meet at the shared one.
    texts = [distinct_words(0, 220_000)]
    one, three = (
        tokenloom.train(texts, vocab_size=400, kind=kind, threads=threads) for threads in (1, 3)
    )
    assert one.to_json() == three.to_json()


def test_python_can_exit_while_daemon_threads_work():
    script = """
        import threading, time, tokenloom
        from tests.support.process import distinct_words
        tok, text = tokenloom.load("bytes"), distinct_words(0, 20_000)
        merging = threading.Event()
        def progress(stage, *_):
            if stage == "merging":
                merging.set()
                time.sleep(0.001)
        def encode():
            while True:
                tok.count_batch([text] * 9, threads=2)
        def train():
            tokenloom.train([text] * 2, vocab_size=50_000, progress=progress)
        class Lingering:
            def __del__(self, sleep=time.sleep):
                sleep(0.2)
        lingering = Lingering()
        for work in (encode, train):
            threading.Thread(target=work, daemon=True).start()
        print(merging.wait())
    """
    assert output_of(script) == "True"
