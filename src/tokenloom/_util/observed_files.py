"""Notes which bytes of which files are read, so that the compiled cache can tell if they change."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

import xxhash

Observed = tuple[str, int, bool, bytes]
"""A file's path, how many bytes were read from its start, whether that was all, and their hash."""

UNREPEATABLE: Observed = ("", 0, False, b"")
"""Stands for what cannot be read a second time, such as a pipe."""

_BLOCK = 256 << 10
_observed: ContextVar[list[Observed] | None] = ContextVar("observed", default=None)


@contextmanager
def observing() -> Iterator[list[Observed]]:
    """The list gains what this thread reads within the block."""
    observed: list[Observed] = []
    token = _observed.set(observed)
    try:
        yield observed
    finally:
        _observed.reset(token)


def note_read(file: BinaryIO, data: bytes | memoryview | None, *, whole: bool = True) -> None:
    """`data` is the very bytes that are parsed, or `None` if there is no telling what they were."""
    observed = _observed.get()
    if observed is None:
        return
    if data is None or not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        observed.append(UNREPEATABLE)
    else:
        path = str(Path(file.name).absolute())
        observed.append((path, len(data), whole, xxhash.xxh3_128_digest(data)))


def is_unchanged(observed: Observed) -> bool:
    """Reads the bytes again, since a file can be rewritten with its size and time kept."""
    path, size, whole, digest = observed
    status = Path(path).stat()
    if not stat.S_ISREG(status.st_mode) or (whole and status.st_size != size):
        return False
    hashed, block = xxhash.xxh3_128(), memoryview(bytearray(min(size, _BLOCK)))
    with Path(path).open("rb", buffering=0) as file:
        while size and (count := file.readinto(block[:size])):
            hashed.update(block[:count])
            size -= count
    return hashed.digest() == digest
