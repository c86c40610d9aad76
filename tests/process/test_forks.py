"""Child processes. Each scenario has a parent of its own, in which nothing is imported yet."""

import multiprocessing
import os
import textwrap
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest

import tokenloom
from tests.support.data import data_path
from tests.support.process import output_of

PRELUDE = """
import os, signal, sys, threading, time
import tokenloom
from tests.support.process import USES
tok = tokenloom.load(sys.argv[1])
text = "Some words, 12 numbers and 中文. " * 10_000

def in_child(check):
    if (child := os.fork()) == 0:
        signal.alarm(60)
        try:
            os._exit(not check())
        finally:
            os._exit(2)
    return os.waitpid(child, 0)[1]
"""


def run(script):
    if not hasattr(os, "fork"):
        pytest.skip("needs fork")
    return output_of(PRELUDE + textwrap.dedent(script), data_path("hub/gpt2"))


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="counts threads in /proc")
def test_a_child_forked_while_another_thread_encodes_works_on_threads_of_its_own():
    script = """
        expected = tok.encode(text)
        def keep_busy():
            while True:
                tok.count_batch([text] * 8, threads=2)
        def stop_at_three_threads(*_):
            if len(os.listdir("/proc/self/task")) == 3:
                signal.setitimer(signal.ITIMER_PROF, 0)
                raise KeyboardInterrupt
        def check():
            signal.signal(signal.SIGPROF, stop_at_three_threads)
            signal.setitimer(signal.ITIMER_PROF, 0.01, 0.01)
            try:
                tok.count_batch([text] * 100_000, threads=3)
            except KeyboardInterrupt:
                return tok.encode_batch([text] * 4, threads=3).tolist() == [expected] * 4
        threading.Thread(target=keep_busy, daemon=True).start()
        print({in_child(check) for _ in range(5)})
    """
    assert run(script) == "{0}"


@pytest.mark.parametrize("place", ["<module>", "__init__"], ids=["importing", "building"])
def test_a_child_forked_in_the_middle_of_another_threads_first_decode(place):
    script = f"""
        arrived = threading.Event()
        def linger(frame, *_):
            code = frame.f_code
            if code.co_filename.endswith("detokenizer.py") and code.co_name == {place!r}:
                sys.settrace(None)
                arrived.set()
                time.sleep(0.3)
        threading.settrace(linger)
        threading.Thread(target=tok.decode, args=[[1]]).start()
        print(arrived.wait(30), in_child(lambda: tok.decode([15496]) == "Hello"))
    """
    assert run(script) == "True 0"


def test_a_child_of_several_threads_has_nothing_left_to_import():
    script = """
        def check():
            before = set(sys.modules)
            for use in USES.values():
                use(tok, text)
            print(sorted(set(sys.modules) - before), flush=True)
            return True
        threading.Thread(target=time.sleep, args=[99], daemon=True).start()
        print(in_child(check))
    """
    assert run(script).split("\n") == ["[]", "0"]


def test_a_spawned_child_gets_the_tokenizer_and_returns_a_batch():
    tok, texts = tokenloom.load(data_path("hub/gpt2")), ["Hello world", ""]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(tok.encode_batch, texts).result().tolist() == [[15496, 995], []]
