import os
import signal

import pytest

pytest.register_assert_rewrite("tests.support")

# The reference library warns on standard error whenever a process that used its threads forks.
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
# Tests of the compiled cache turn it on. No other may depend on what an earlier one has loaded.
os.environ["TOKENLOOM_COMPILED_DIR"] = ""
# Rich keeps a style's codes for the first terminal that it meets, so all tests have the same one.
os.environ.update(TERM="xterm-256color", COLORTERM="", NO_COLOR="")
# A shell starts a background job with SIGINT ignored, and child processes would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def real_environment(monkeypatch):
    """datasets' `map` with several processes leaves a plain dict in place of `os.environ`."""
    monkeypatch.setattr(os, "environ", os.environ)


@pytest.fixture
def block_bytes(monkeypatch):
    """Sets how much is read at once, so that small files have many block ends."""
    from tokenloom.documents import streams

    return lambda size: monkeypatch.setattr(streams, "BLOCK_BYTES", size)
