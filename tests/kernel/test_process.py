"""Signals, threads and forks. Each scenario has a process of its own."""

import os
import subprocess
import sys
import textwrap

import pytest

from tests.support.data import data_path

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs POSIX signals and fork")

PRELUDE = """
import os, signal, sys, threading, time
import tokenloom
tok = tokenloom.load(sys.argv[1])
text = "Some words, 12 numbers and 中文. " * 20_000
expected = tok.encode(text)
"""


def run(script, model="hub/gpt2"):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script), data_path(model)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    ("model", "document"),
    [("hub/gpt2", "text * 20"), ("hub/gpt2", "'a' * 5_000_000"), ("hub/t5", "'-' * 5_000_000")],
)
def test_ctrl_c_stops_a_call_that_would_take_hours(model, document, threads):
    script = f"""
        documents = [{document}] * 1_000_000
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            tok.count_batch(documents, threads={threads})
        except KeyboardInterrupt:
            print(tok.encode(text) == expected)
    """
    assert run(script, model) == "True"


def test_eight_threads_share_a_tokenizer():
    script = """
        from concurrent.futures import ThreadPoolExecutor
        def work(number):
            return tok.encode(text) == expected and tok.encode(text[:10]) == expected[:2]
        print(all(ThreadPoolExecutor(8).map(work, range(32))))
    """
    assert run(script) == "True"


def test_a_child_forked_while_another_thread_encodes_can_use_threads():
    script = """
        def keep_busy():
            while True:
                tok.count_batch([text] * 8, threads=2)
        threading.Thread(target=keep_busy, daemon=True).start()
        statuses = []
        for _ in range(10):
            time.sleep(0.01)
            if (child := os.fork()) == 0:
                os._exit(tok.encode_batch([text] * 4, threads=3).tolist() != [expected] * 4)
            statuses.append(os.waitpid(child, 0)[1])
        print(set(statuses))
    """
    assert run(script) == "{0}"
