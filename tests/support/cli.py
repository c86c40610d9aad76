"""Runs the command line."""

import io
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

from tokenloom.cli import main

COMMAND = (sys.executable, "-m", "tokenloom")
"""For tests that need a process of their own."""


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


class _Terminal(io.BytesIO):
    def isatty(self):
        return True


def run(*arguments, stdin=b"", terminal=False):
    """Runs a command in this process. With `terminal`, standard output claims to be one."""
    out = io.TextIOWrapper(_Terminal() if terminal else io.BytesIO(), "utf-8", newline="")
    err = io.StringIO()
    real_stdin = sys.stdin
    data = stdin.encode() if isinstance(stdin, str) else stdin
    sys.stdin = io.TextIOWrapper(io.BytesIO(data), "utf-8")
    try:
        with redirect_stdout(out), redirect_stderr(err):
            main([str(argument) for argument in arguments])
    except SystemExit as stop:
        return Outcome(stop.code or 0, out.buffer.getvalue().decode(), err.getvalue())
    finally:
        sys.stdin = real_stdin
