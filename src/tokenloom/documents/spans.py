"""Spans of a large file that can be read apart from one another: byte ranges and row groups."""

from __future__ import annotations

import codecs
import itertools
from collections.abc import Iterator
from contextlib import closing
from typing import IO, Literal

from msgspec import Struct
from msgspec.structs import replace

from tokenloom._util.files import accessing
from tokenloom.documents import streams
from tokenloom.documents.compression import compression_of
from tokenloom.documents.detection import Content, identify
from tokenloom.documents.encodings import declared_encoding
from tokenloom.documents.jsonl import JsonLines, has_record_lines
from tokenloom.documents.parquet import read_parquet, rows_in_groups
from tokenloom.documents.reader import Block, FileReader
from tokenloom.documents.rows import ReadOptions
from tokenloom.documents.sources import Source, read_stored
from tokenloom.documents.text import rows_of_lines


class Span(Struct, frozen=True, omit_defaults=True):
    """The row groups from `start` up to `stop`, or the lines that start at those bytes."""

    kind: Literal["parquet", "json", "text"]
    start: int
    stop: int
    size: int
    """About how many of the file's bytes that is."""
    encoding: str | None = None
    """The file's declared one."""


def divide(source: Source, options: ReadOptions, size: int) -> list[Span]:
    """Spans of about `size` bytes. There are none if the file must be read from start to end."""
    total = source.size or 0
    count = round(total / size)
    if count < 2 or source.archive or source.is_pipe:
        return []
    with closing(read_stored(source, streams.HEAD_BYTES)) as stored:
        start = streams.Lookahead(stored)
        head = start.head(streams.HEAD_BYTES)
        if compression_of(head):
            return []
        kind = (Content("text") if source.is_text else identify(source, start, options)).kind
    with accessing(source.name), source.open() as file:
        if not file.seekable():
            return []
        if kind == "parquet":
            return _of_row_groups(rows_in_groups(file, source.name), total, count)
    encoding = declared_encoding(head, options.encoding)
    if encoding not in (None, "utf-8"):
        return []
    if kind == "json" and has_record_lines(head.removeprefix(codecs.BOM_UTF8)):
        return _of_bytes("json", total, count, encoding)
    return _of_bytes("text", total, count, encoding) if kind == "text" and options.lines else []


def _of_bytes(
    kind: Literal["json", "text"], total: int, count: int, encoding: str | None
) -> list[Span]:
    bounds = itertools.pairwise(total * number // count for number in range(count + 1))
    return [Span(kind, start, stop, stop - start, encoding) for start, stop in bounds]


def _of_row_groups(rows: list[int], total: int, count: int) -> list[Span]:
    all_rows = max(sum(rows), 1)
    starts = [total * before // all_rows for before in itertools.accumulate(rows, initial=0)]
    spans = []
    for _, run in itertools.groupby(range(len(rows)), lambda group: starts[group] * count // total):
        groups = list(run)
        first, stop = groups[0], groups[-1] + 1
        spans.append(Span("parquet", first, stop, starts[stop] - starts[first]))
    return spans if len(spans) > 1 else []


class SpanReader(FileReader):
    """The documents of one span. Those of all a file's spans, in order, are the file's."""

    def __init__(
        self, source: Source, options: ReadOptions, span: Span, first_line: int = 1
    ) -> None:
        """A byte range cannot know the number of its `first_line`, unless it is told."""
        super().__init__(source, options)
        self.span = span
        self.lines = 0
        """How many have been read of a byte range."""
        self._first_line = first_line

    def __iter__(self) -> Iterator[Block]:
        name, span = self.source.name, self.span
        with accessing(name), self.source.open() as file:
            if span.kind == "parquet":
                groups = range(span.start, span.stop)
                yield from read_parquet(file, name, self.options, self._report, groups)
                return
            options = replace(self.options, encoding=span.encoding)
            lines = streams.whole_lines(self._line_blocks(file), name, self._first_line)
            for first_line, count, data in lines:
                self.lines += count
                self.bytes_done = min(self.bytes_done + len(data), span.size)
                if span.kind == "json":
                    yield JsonLines(name, first_line, count, data, options)
                else:
                    yield from rows_of_lines(data, name, first_line, options)

    def lines_before(self) -> int:
        """It reads the file up to this byte range."""
        if not self.span.start:
            return 0
        before = SpanReader(
            self.source, self.options, replace(self.span, start=0, stop=self.span.start)
        )
        with accessing(self.source.name), self.source.open() as file:
            lines = streams.whole_lines(before._line_blocks(file), self.source.name)
            return sum(count for _, count, _ in lines)

    def _line_blocks(self, file: IO[bytes]) -> streams.Blocks:
        """Ranges meet after an LF, which is never inside a character or a CRLF."""
        start, stop = self.span.start, self.span.stop
        position = file.seek(max(start - 1, 0))
        has_begun = start == 0
        for block in streams.read_blocks(file, min(streams.BLOCK_BYTES, self.span.size + 4096)):
            end = block.find(b"\n", max(stop - 1 - position, 0)) + 1
            begin = len(codecs.BOM_UTF8) * (not position and block.startswith(codecs.BOM_UTF8))
            if not has_begun:
                begin = block.find(b"\n") + 1
                has_begun = begin > 0
            position += len(block)
            if has_begun:
                yield block[begin : end or None]
            if end or (not has_begun and position >= stop):
                return

    def _report(self, share: float) -> None:
        self.bytes_done = int(share * self.span.size)
