"""Streams of byte blocks: from a file as it is stored to UTF-8, in bounded memory.

Where a block ends depends on the content alone, never on how the reads happened to return.
"""

from __future__ import annotations

import codecs
import io
import itertools
import re
import sys
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np

from tokenloom.errors import FormatError

BLOCK_BYTES = 1 << 20

Blocks = Iterator[bytes]

_COMPRESSIONS = {
    "gzip": re.compile(rb"\x1f\x8b"),
    "zstd": re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"),
}
# UTF-32 LE comes before UTF-16 LE, whose mark it starts with.
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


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


def decompressed(blocks: Blocks, name: str) -> Blocks:
    """The compression is told from the content."""
    head, blocks = peek(blocks)
    kind = next((kind for kind, magic in _COMPRESSIONS.items() if magic.match(head)), None)
    if kind is None:
        yield from blocks
        return
    file, damage = _decompressor(kind, as_file(blocks))
    try:
        yield from read_blocks(file)
    except EOFError as error:
        raise FormatError(f"{name}: the {kind} data is cut off") from error
    except damage as error:
        raise FormatError(f"{name}: the {kind} data is damaged: {error}") from error


def _decompressor(kind: str, file: IO[bytes]) -> tuple[Any, tuple[type[Exception], ...]]:
    if kind == "gzip":
        import gzip
        import zlib

        return gzip.GzipFile(fileobj=file), (gzip.BadGzipFile, zlib.error)
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    # Some corpora are made with `zstd --long=31`, which decoders refuse by default.
    options: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
    return zstd.ZstdFile(file, options=options), (zstd.ZstdError,)


def as_utf8(blocks: Blocks, name: str, encoding: str | None) -> Blocks:
    """Drops a byte-order mark and converts other encodings. UTF-8 passes unchecked."""
    head = next(blocks, b"")
    mark = next((mark for mark in _MARKS if head.startswith(mark)), b"")
    encoding = _MARKS[mark] if mark else _unmarked_encoding(head, encoding)
    blocks = filter(None, itertools.chain([head[len(mark) :]], blocks))
    return blocks if encoding == "utf-8" else _converted(blocks, name, encoding)


def _unmarked_encoding(head: bytes, given: str | None) -> str:
    given = given and codecs.lookup(given).name
    if given not in (None, "utf-16"):
        return {"utf-8-sig": "utf-8", "utf-32": "utf-32-le"}.get(given, given)
    # In UTF-16, every ASCII character has a NUL on the same side. That would pass for UTF-8.
    even, odd = head[0:4096:2], head[1:4096:2]
    for high, low, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if len(head) % 2 == 0 and high.count(0) > max(len(high) // 10, 10 * low.count(0), 1):
            return encoding
    return "utf-16-le" if given else "utf-8"


def _converted(blocks: Blocks, name: str, encoding: str) -> Blocks:
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    for block in itertools.chain(blocks, [b""]):
        try:
            data = decoder.decode(block, final=not block).encode()
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object[: error.start].decode(encoding, "replace").count("\n")
            raise FormatError(f"{name}, line {line}: {wrong_encoding(encoding)}") from error
        line += count_lines(data)
        if data:
            yield data


def wrong_encoding(encoding: str = "UTF-8") -> str:
    return f"not valid {encoding}; name the file's encoding with --encoding, such as cp1252"


def count_lines(data: bytes) -> int:
    # bytes.count is not vectorised.
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))


def newline_ended(blocks: Blocks) -> Blocks:
    """Mends a file whose lines end with a carriage return alone."""
    head, blocks = peek(blocks)
    if b"\n" not in head and b"\r" in head[:-1]:
        return (block.replace(b"\r", b"\n") for block in blocks)
    return blocks


def whole_lines(blocks: Blocks) -> Iterator[tuple[int, int, bytes]]:
    """Blocks that end with a newline, each as (its first line's number, its lines, its data)."""
    number = 1
    for data in _cut_after_newlines(newline_ended(blocks)):
        lines = count_lines(data)
        yield number, lines, data
        number += lines


def _cut_after_newlines(blocks: Iterable[bytes]) -> Blocks:
    held: list[bytes] = []
    for block in blocks:
        cut = block.rfind(b"\n") + 1
        if cut:
            data = b"".join([*held, memoryview(block)[:cut]])
            held.clear()
            yield data
        held.append(block[cut:])
    if any(held):
        data = b"".join([*held, b"\n"])
        held.clear()
        yield data
