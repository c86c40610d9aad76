"""Uses of a tokenizer, and what they do to the process. Memory figures need Linux and glibc."""

import ctypes
import json
import pickle
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tests.support.data import CHECKOUT, data_path

FAMILIES = (
    "hub/gpt2",
    "copies/qwen3",
    "copies/gemma3",
    "hub/bert",
    "hub/t5",
    "native/mistral-v1.model",
    "hub/t5/spiece.model",
)


class Stretch(NamedTuple):
    seconds: float
    after: float
    """How far into the call it began."""
    place: str
    """The line of Python at which it ended."""


def longest_deaf_stretch(call):
    """The most CPU time that this thread spends in `call` with no chance for a signal's handler.

    Ctrl-C can wait no longer than that. Other work on the machine does not lengthen it.
    """
    longest = Stretch(0, 0, "")
    start = last = time.thread_time()

    def note(_, frame):
        nonlocal longest, last
        now = time.thread_time()
        if now - last > longest.seconds:
            place = f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}" if frame else "end"
            longest = Stretch(now - last, last - start, place)
        last = now

    old = signal.signal(signal.SIGPROF, note)
    signal.setitimer(signal.ITIMER_PROF, 0.002, 0.002)
    try:
        result = call()  # Freeing it is the caller's work.
        note(None, None)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, old)
    del result
    return longest


def _status(name):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(name))


def resident_bytes():
    """Without what the allocator has free, which would hide the next allocations."""
    ctypes.CDLL(None).malloc_trim(0)
    return _status("VmRSS")


def peak_bytes(call):
    """How far `call` raises the resident memory at its peak, and its result."""
    before = resident_bytes()
    Path("/proc/self/clear_refs").write_text("5")
    result = call()
    return _status("VmHWM") - before, result


def ordinary_text(corpora, size, *, only_ascii=False):
    """One document of `size` bytes: the corpora, repeated as often as it takes."""
    parts = []
    for corpus in corpora:
        with data_path(f"text/{corpus}.jsonl").open("rb") as file:
            parts += [json.loads(line)["text"] for line in file.readlines(size // len(corpora))]
    data = "\n\n".join(parts).encode("ascii" if only_ascii else "utf-8", "ignore")
    return (data * (size // len(data) + 1))[:size].decode(errors="ignore")


def distinct_words(first, count):
    """Words number `first` and on of a series that never repeats. One in eight is long."""
    numbers = np.arange(first, first + count, dtype=np.uint64) * np.uint64(2654435761)
    letters = np.full((count, 25), ord(" "), np.uint8)
    for place in range(7):
        letters[:, place + 1] = numbers % 26**7 // 26**place % 26 + ord("a")
    letters[:, 8:] = 0
    letters[::8, 8:] = np.tile(letters[::8, 1:8], 3)[:, :17]
    return letters.tobytes().replace(b"\0", b"").decode()


def output_of(script, *arguments):
    """What a script prints in a process of its own. One that hangs fails the test."""
    command = [sys.executable, "-c", textwrap.dedent(script), *arguments]
    done = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


TEMPLATE = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}"

USES = {
    "encode": lambda tok, text: tok.encode(text[:30_000]),
    "short": lambda tok, text: tok.encode(text[:50], parse_special=False),
    "batch": lambda tok, text: tok.encode_batch([text, text[:999]], threads=3).ids.tobytes(),
    "offsets": lambda tok, text: tok.encode_batch([text], offsets=True).offsets.tobytes(),
    "count": lambda tok, text: tok.count_batch([text.encode()], threads=2).tolist(),
    "tokenize": lambda tok, text: list(tok.tokenize(text[:2000])),
    "decode": lambda tok, text: tok.decode(tok.encode(text[:30_000])),
    "decode_batch": lambda tok, text: tok.decode_batch(tok.encode_batch(text[:999].split())),
    "stream": lambda tok, text: tok.stream(stop="never").push(tok.encode(text[:999])),
    "inputs": lambda tok, text: tok.model_inputs([text] * 9, max_length=512, tensors="list"),
    "chunk": lambda tok, text: tok.chunk(text[:9999], 99, overlap=9),
    "truncate": lambda tok, text: tok.truncate(text, 99),
    "chat": lambda tok, text: tok.chat([{"role": "user", "content": "Hi"}], template=TEMPLATE).ids,
    "vocab": lambda tok, text: (len(tok.vocab), tok.id_to_token(9), dict(tok.special_tokens)),
    "pickle": lambda tok, text: pickle.dumps(tok),
}
"""Every way to use a tokenizer, each with a result that can be compared."""
