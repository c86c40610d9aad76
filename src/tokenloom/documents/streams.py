"""Streams of byte blocks, which keep the memory in use bounded.

Where a block ends depends on the content alone, never on how the reads happened to return.
"""

from __future__ import annotations

import io
import itertools
from collections.abc import Iterator
from typing import IO, Any

from tokenloom._kernel import count_line_ends
from tokenloom.errors import FormatError

BLOCK_BYTES = 1 << 20
MOST_BYTES_HELD = 1 << 29
"""Of one line or document. A small compressed file can expand to any size."""
HEAD_BYTES = 1 << 16
"""How much of a file's start is searched for signs of what the file is."""

Blocks = Iterator[bytes]


def read_blocks(file: IO[bytes], size: int | None = None) -> Blocks:
    size = size or BLOCK_BYTES
    while block := file.read(size):
        while len(block) < size:
            more = file.read(size - len(block))
            if not more:
                yield block
                return
            block += more
        yield block


def take_first(blocks: Blocks, least: int) -> bytes:
    """The first block, joined to as many more as it takes to have `least` bytes."""
    first = next(blocks, b"")
    while len(first) < least and (more := next(blocks, b"")):
        first += more
    return first


def with_first(first: bytes, blocks: Blocks) -> Blocks:
    return itertools.chain(iter([first]), blocks) if first else blocks


class Lookahead:
    """A stream whose start can be read any number of times before `whole` is called."""

    def __init__(self, blocks: Blocks) -> None:
        self._blocks = blocks
        self._held: list[bytes] = []

    def __iter__(self) -> Blocks:
        yield from self._held
        for block in self._blocks:
            self._held.append(block)
            yield block

    def head(self, size: int) -> bytes:
        """The first `size` bytes, or all that there are."""
        head = b""
        for block in self:
            head += block[: size - len(head)]
            if len(head) == size:
                break
        return head

    def whole(self) -> Blocks:
        held, self._held = self._held, []
        return itertools.chain(iter(held), self._blocks)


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


def whole_lines(blocks: Blocks, name: str, number: int = 1) -> Iterator[tuple[int, int, bytes]]:
    """Blocks of whole lines, each as (its first line's number, its lines, its data).

    A line ends with LF, CRLF or CR, as for `bytes.splitlines`. `number` is the first line's.
    """
    held = bytearray()
    for block in blocks:
        if len(held) + (block.find(b"\n") + 1 or len(block)) > MOST_BYTES_HELD:
            raise FormatError(f"{name}, line {number}: {too_long('a line')}")
        # A CR at the very end may be the first half of a CRLF.
        cut = block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1
        if cut:
            data = b"".join([held, memoryview(block)[:cut]])
            held.clear()
            lines = count_line_ends(data)
            yield number, lines, data
            number += lines
        held += memoryview(block)[cut:]
    if held:
        data = bytes(held + b"\n")
        yield number, count_line_ends(data), data


def too_long(what: str) -> str:
    return f"{what} may have at most {MOST_BYTES_HELD:,} bytes"
