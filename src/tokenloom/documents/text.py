"""Plain text: one document a file, or one a line."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator

from tokenloom._kernel import first_invalid_utf8
from tokenloom.documents import streams
from tokenloom.documents.encodings import wrong_encoding
from tokenloom.documents.rows import BadRow, LongText, ReadOptions, Row, Rows, gather
from tokenloom.errors import FormatError

_LONGEST_CHARACTER = 4


def read_lines(blocks: streams.Blocks, name: str, options: ReadOptions) -> Iterator[Rows]:
    """Each line is a document, without its line end."""
    for first_line, _, data in streams.whole_lines(blocks, name):
        lines = data.replace(b"\r\n", b"\n").split(b"\n")[:-1]
        if first_invalid_utf8(data) is None:
            yield Rows([*lines], [], len(data))
        else:
            rows = (_checked(line, name, number) for number, line in enumerate(lines, first_line))
            yield from gather(rows, options)


def read_text(
    blocks: streams.Blocks,
    name: str,
    options: ReadOptions,
    read_again: Callable[[], streams.Blocks] | None,
) -> Iterator[Rows | LongText]:
    """The file is one document, exactly as it is."""
    start = list(itertools.islice(blocks, 2))
    if len(start) < 2:
        yield from gather([_checked(b"".join(start), name, 1)], options)
        return
    # Half a document cannot be taken back, so one that may be skipped is checked beforehand.
    if options.on_error == "skip" and read_again:
        for block in _validated(read_again(), name):
            if isinstance(block, BadRow):
                yield from gather([block], options)
                return
    yield LongText(_raising(_validated(itertools.chain(start, blocks), name)))


def _checked(data: bytes, name: str, first_line: int) -> Row:
    invalid = first_invalid_utf8(data)
    return data if invalid is None else _bad_text(data[:invalid], name, first_line)


def _bad_text(valid_start: bytes, name: str, first_line: int) -> BadRow:
    return BadRow(name, first_line + streams.count_lines(valid_start), wrong_encoding())


def _validated(blocks: streams.Blocks, name: str) -> Iterator[bytes | BadRow]:
    """Blocks of whole characters, as far as the first fault."""
    line = 1
    unfinished = b""
    for block in blocks:
        data = unfinished + block
        valid = data[: first_invalid_utf8(data)]
        unfinished = data[len(valid) :]
        if len(unfinished) >= _LONGEST_CHARACTER:
            yield _bad_text(valid, name, line)
            return
        line += streams.count_lines(valid)
        yield valid
    if unfinished:
        yield _bad_text(b"", name, line)


def _raising(blocks: Iterator[bytes | BadRow]) -> streams.Blocks:
    for block in blocks:
        if isinstance(block, BadRow):
            raise FormatError(str(block))
        yield block
