"""Ids as people and programs print them: a line, or a list in brackets, for each document."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from tokenloom.documents import streams
from tokenloom.documents.encodings import HAS_NUL
from tokenloom.errors import FormatError

_TO_SPACES = bytes.maketrans(b",\t", b"  ")
_ID = re.compile(rb"-?\d{1,18}")
_LONGEST_ID = 19
_BRACKET = re.compile(rb"([\[\]])")
_MIXED = "a list holds both ids and other lists"


class IdRow(NamedTuple):
    """A document's ids, or a stretch of them if they are too many to hold."""

    ids: list[int]
    line: int
    """Where the document starts."""
    last: bool


def read_id_rows(blocks: streams.Blocks, name: str) -> Iterator[IdRow]:
    """Each innermost list is a row, however it is nested or wrapped. So is a line with no list."""
    rows = _Rows(name)
    held = b""
    for block in blocks:
        *lines, held = (held + block.translate(_TO_SPACES)).splitlines(keepends=True)
        for line in lines:
            yield from rows.add(line, ends_line=True)
        if len(held) > streams.BLOCK_BYTES and not held.endswith((b"\n", b"\r")):
            cut = max(0, *map(held.rfind, b" []"), len(held) - _LONGEST_ID - 1)
            yield from rows.add(held[:cut], ends_line=False)
            held = held[cut:]
    if held:
        yield from rows.add(held, ends_line=True)
    rows.check_closed()


class _Rows:
    def __init__(self, name: str) -> None:
        self._name = name
        self._line = self._row_line = 1
        self._ids: list[int] = []
        self._depth = 0
        self._has_ids = False
        """Whether the current row has any, given out or not."""
        self._is_row = True
        """Whether the innermost open list, or else the line, has held no list so far."""

    def add(self, data: bytes, *, ends_line: bool) -> Iterator[IdRow]:
        for part in _BRACKET.split(data) if b"[" in data or b"]" in data else [data]:
            if part == b"[":
                if self._has_ids:
                    raise self._fault(_MIXED)
                self._depth, self._is_row, self._row_line = self._depth + 1, True, self._line
            elif part == b"]":
                if not self._depth:
                    raise self._fault("a ']' closes no list")
                if self._is_row:
                    yield self._take(last=True)
                self._depth, self._is_row = self._depth - 1, False
            elif ids := self._parse(part):
                if not self._is_row:
                    raise self._fault(_MIXED)
                self._ids += ids
                self._has_ids = True
        if ends_line:
            self._line += 1
        if ends_line and not self._depth:
            if self._is_row:
                yield self._take(last=True)
            self._is_row, self._row_line = True, self._line
        elif 8 * len(self._ids) > streams.BLOCK_BYTES:
            yield self._take(last=False)

    def check_closed(self) -> None:
        if self._depth:
            raise FormatError(f"{self._name}: a '[' is never closed")

    def _take(self, *, last: bool) -> IdRow:
        ids, self._ids, self._has_ids = self._ids, [], not last
        return IdRow(ids, self._row_line, last)

    def _parse(self, data: bytes) -> list[int]:
        words = data.split()
        is_plain = not data.translate(None, b"0123456789 \r\n")
        if not is_plain or max(map(len, words), default=0) >= _LONGEST_ID:
            if b"\0" in data:
                raise self._fault(HAS_NUL)
            for word in words:
                if not _ID.fullmatch(word):
                    raise self._fault(f"{word[:40].decode(errors='replace')!r} is not an id")
        return list(map(int, words))

    def _fault(self, cause: str) -> FormatError:
        return FormatError(f"{self._name}, line {self._line}: {cause}")
