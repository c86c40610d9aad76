"""Plain text: one document a file, or one a line."""

from __future__ import annotations

import codecs
import itertools
from collections.abc import Callable, Iterator

from tokenloom._kernel import count_line_ends, first_invalid_utf8
from tokenloom.documents import streams
from tokenloom.documents.encodings import HAS_NUL, wrong_encoding
from tokenloom.documents.rows import BadRow, LongText, ReadOptions, Rows, gather
from tokenloom.errors import FormatError


def read_lines(blocks: streams.Blocks, name: str, options: ReadOptions) -> Iterator[Rows]:
    """Each line is a document, without its line end."""
    for first_line, _, data in streams.whole_lines(blocks, name):
        yield from rows_of_lines(data, name, first_line, options)


def rows_of_lines(data: bytes, name: str, first_line: int, options: ReadOptions) -> Iterator[Rows]:
    lines = data.splitlines()
    if isinstance(_checked(data, name, first_line, options), bytes):
        yield Rows(lines, [], len(data))
    else:
        numbered = enumerate(lines, first_line)
        yield from gather((_checked(line, name, at, options) for at, line in numbered), options)


def read_text(
    blocks: streams.Blocks,
    name: str,
    options: ReadOptions,
    read_again: Callable[[], streams.Blocks] | None,
) -> Iterator[Rows | LongText]:
    """The file is one document, exactly as it is."""
    start = list(itertools.islice(blocks, 2))
    if len(start) < 2:
        yield from gather([_checked(b"".join(start), name, 1, options)], options)
        return
    # Half a document cannot be taken back, so one that may be skipped is checked beforehand.
    if options.on_error == "skip" and read_again:
        for block in _checked_blocks(read_again(), name, options):
            if isinstance(block, BadRow):
                yield from gather([block], options)
                return
    yield LongText(_raising(_checked_blocks(itertools.chain(start, blocks), name, options)))


def _checked(data: bytes, name: str, first_line: int, options: ReadOptions) -> bytes | BadRow:
    """The data, if it is text. The kernel checks UTF-8 in place, where `decode` would copy it."""
    if options.encoding is None and (at := data.find(b"\0")) >= 0:
        return BadRow(name, first_line + count_line_ends(data[:at], lone_returns=False), HAS_NUL)
    if (invalid := first_invalid_utf8(data)) is not None:
        return BadRow(
            name, first_line + count_line_ends(data[:invalid], lone_returns=False), wrong_encoding()
        )
    return data


def _checked_blocks(
    blocks: streams.Blocks, name: str, options: ReadOptions
) -> Iterator[bytes | BadRow]:
    """Blocks of whole characters."""
    line = 1
    unfinished = b""
    for block in blocks:
        data = unfinished + block
        # The decoder leaves the bytes of a last character that has not ended yet.
        tail = data[-3:]
        cut = len(data) - len(tail) + codecs.utf_8_decode(tail, "ignore")[1]
        data, unfinished = data[:cut], data[cut:]
        yield _checked(data, name, line, options)
        line += count_line_ends(data, lone_returns=False)
    if unfinished:
        yield BadRow(name, line, wrong_encoding())


def _raising(blocks: Iterator[bytes | BadRow]) -> streams.Blocks:
    for block in blocks:
        if isinstance(block, BadRow):
            raise FormatError(str(block))
        yield block
