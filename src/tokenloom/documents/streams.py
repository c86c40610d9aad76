"""Streams of byte blocks, which keep the memory in use bounded.

Where a block ends depends on the content alone, never on how the reads happened to return.
"""

from __future__ import annotations

import io
import itertools
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from tokenloom.errors import FormatError

BLOCK_BYTES = 1 << 20
MOST_BYTES_HELD = 1 << 29
"""Of one line or document. A small compressed file can expand to any size."""

Blocks = Iterator[bytes]


def read_blocks(file: IO[bytes]) -> Blocks:
    while block := file.read(BLOCK_BYTES):
        while len(block) < BLOCK_BYTES:
            more = file.read(BLOCK_BYTES - len(block))
            if not more:
                yield block
                return
            block += more
        yield block


def peek(blocks: Blocks) -> tuple[bytes, Blocks]:
    """The first block, and all the blocks again."""
    first = next(blocks, b"")
    return first, itertools.chain([first] if first else [], blocks)


def as_file(blocks: Blocks) -> io.BufferedReader:
    return io.BufferedReader(_BlockFile(blocks))


class _BlockFile(io.RawIOBase):
    def __init__(self, blocks: Blocks) -> None:
        self._blocks = filter(None, blocks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size] = rest[:size]
        self._rest = rest[size:]
        return size


def count_lines(data: bytes) -> int:
    # bytes.count is not vectorised.
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))


def newline_ended(blocks: Blocks) -> Blocks:
    """Mends a file whose lines end with a carriage return alone."""
    head, blocks = peek(blocks)
    if b"\n" not in head and b"\r" in head[:-1]:
        return (block.replace(b"\r", b"\n") for block in blocks)
    return blocks


def whole_lines(blocks: Blocks, name: str) -> Iterator[tuple[int, int, bytes]]:
    """Blocks that end with a newline, each as (its first line's number, its lines, its data)."""
    number = 1
    held = bytearray()
    for block in _with_last_newline(newline_ended(blocks)):
        if len(held) + (block.find(b"\n") + 1 or len(block)) > MOST_BYTES_HELD:
            raise FormatError(f"{name}, line {number}: {too_long('a line')}")
        cut = block.rfind(b"\n") + 1
        if cut:
            data, lines = b"".join([held, memoryview(block)[:cut]]), count_lines(block)
            held.clear()
            yield number, lines, data
            number += lines
        held += memoryview(block)[cut:]


def _with_last_newline(blocks: Blocks) -> Blocks:
    block = b"\n"
    for block in blocks:
        yield block
    if not block.endswith(b"\n"):
        yield b"\n"


def too_long(what: str) -> str:
    return f"{what} may have at most {MOST_BYTES_HELD:,} bytes"
