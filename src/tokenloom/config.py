"""The process's defaults: how many threads a call may use, and how large a thread's cache grows."""

import math
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from tokenloom import _kernel
from tokenloom._util.arguments import checked_count
from tokenloom.errors import InputError

DEFAULT_CACHE_BYTES = 64 << 20

_threads: int | None = None


def configure(*, threads: int | None = None, cache_bytes: int | None = None) -> None:
    """Sets defaults for every tokenizer in this process. What is left out stays as it is.

    The environment variables `TOKENLOOM_THREADS` and `TOKENLOOM_CACHE_BYTES` do the same.

    Args:
        threads: The most threads for a call that names no number. At first, one for each CPU
            that the process may use.
        cache_bytes: The most memory that one thread keeps for one tokenizer's words. At first
            64 MiB. Ids never depend on it.
    """
    global _threads
    read_environment()
    if threads is not None:
        _threads = checked_count(threads, "threads", lowest=1)
    if cache_bytes is not None:
        _kernel.set_cache_bytes(checked_count(cache_bytes, "cache_bytes", lowest=0))


def default_threads() -> int:
    read_environment()
    if _threads:
        return _threads
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cpus or 1, _cpu_quota() or cpus or 1)


@cache
def _cpu_quota() -> int | None:
    """How many CPUs' worth of time a container grants, under cgroups version 2 or 1."""
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):
            text = " ".join(Path("/sys/fs/cgroup", name).read_text() for name in files)
            quota, period = map(int, text.split())
            return math.ceil(quota / period) if quota > 0 else None
    return None


def _from_environment(name: str, lowest: int) -> int | None:
    text = os.environ.get(name, "").strip()
    if text and not text.isdecimal():
        raise InputError(f"{name} must be a whole number, not {text!r}")
    return checked_count(int(text), name, lowest=lowest) if text else None


@cache
def read_environment() -> None:
    """Runs before the first tokenizer or `configure`, so that a bad value fails no import."""
    global _threads
    _threads = _from_environment("TOKENLOOM_THREADS", lowest=1)
    cache_bytes = _from_environment("TOKENLOOM_CACHE_BYTES", lowest=0)
    _kernel.set_cache_bytes(DEFAULT_CACHE_BYTES if cache_bytes is None else cache_bytes)
    _kernel.set_thread_counter(default_threads)
