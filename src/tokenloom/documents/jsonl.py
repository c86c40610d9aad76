"""JSON Lines: one object a line, with the document in one of its fields."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from operator import attrgetter
from typing import Any

import msgspec

from tokenloom.documents import json_values, streams
from tokenloom.documents.encodings import wrong_encoding
from tokenloom.documents.rows import BadRow, ChatRow, ReadOptions, Row, Rows, gather

# An array, or an object that goes on after its first line.
_SPANS_LINES = re.compile(rb"\s*(\[|\{\s*[\r\n]|\{[^\r\n]*[,:\[{] *[\r\n]+[^{\r\n])")


class JsonLines(msgspec.Struct):
    """Whole lines, not yet parsed: that is left to the worker that encodes them."""

    name: str
    first_line: int
    lines: int
    data: bytes
    options: ReadOptions

    @property
    def size(self) -> int:
        return len(self.data)

    def parse(self) -> Rows:
        """msgspec reads a clean block at once. The standard library goes through any other.

        Only the latter takes a lone surrogate or a NaN, and lets a bad line be named or skipped.
        """
        if self.options.chat:
            rows = [row for row in self._line_by_line() if isinstance(row, ChatRow | BadRow)]
            return Rows([], [], self.size, conversations=rows)
        for decoder, text_of in _decoders(self.options.field):
            try:
                records = decoder.decode_lines(self.data)
            except (msgspec.MsgspecError, UnicodeDecodeError, RecursionError):
                continue
            # The decoder takes any white space for a line end, but a record must keep to one line.
            if len(records) == self.lines or len(records) == self._filled_lines():
                return Rows(list(map(text_of, records)), [], self.size)
        texts: list[str | bytes] = []
        skipped: list[BadRow] = []
        places: list[int] = []
        for group in gather(self._line_by_line(), self.options):
            places += (len(texts) + place for place in group.skipped_before)
            texts += group.texts
            skipped += group.skipped
        return Rows(texts, skipped, self.size, places)

    def _filled_lines(self) -> int:
        return sum(map(bool, self.data.splitlines()))

    def _line_by_line(self) -> Iterator[Row]:
        for number, line in enumerate(self.data.splitlines(), self.first_line):
            try:
                records = list(_records(line.decode()))
            except UnicodeDecodeError:
                yield BadRow(self.name, number, wrong_encoding())
            except json.JSONDecodeError as error:
                cause = f"{json_values.syntax_fault(error)} at column {error.colno}"
                yield BadRow(self.name, number, cause)
            except (RecursionError, ValueError):
                yield BadRow(self.name, number, json_values.TOO_DEEP)
            else:
                for record in records:
                    yield json_values.document_of(record, self.name, number, self.options)


def has_record_lines(head: bytes) -> bool:
    """Whether JSON that starts like this is JSON Lines."""
    return not _SPANS_LINES.match(head)


def read_jsonl(blocks: streams.Blocks, name: str, options: ReadOptions) -> Iterator[JsonLines]:
    for first_line, lines, data in streams.whole_lines(blocks, name):
        yield JsonLines(name, first_line, lines, data, options)


def _records(line: str) -> Iterator[object]:
    """Joining files with `cat` can leave two records on a line."""
    at = 0
    while (at := json_values.after_space(line, at)) < len(line):
        record, at = json_values.parse_at(line, at)
        yield record


@lru_cache(maxsize=8)
def _decoders(field: str) -> list[tuple[msgspec.json.Decoder[Any], Callable[[Any], str]]]:
    """For records with a field of that very name, then for those where it is nested.

    They skip every other field without building it.
    """
    decoders = [(_holding(field, str), "value")]
    first, *inner = field.split(".")
    if inner:
        kind: Any = str
        for key in reversed(inner):
            kind = _holding(key, kind)
        # A field of that very name would come first, and no value fits this type.
        rival = [("rival", msgspec.UnsetType, msgspec.field(default=msgspec.UNSET, name=field))]
        decoders.append((_holding(first, kind, rival), "value" + ".value" * len(inner)))
    return [(msgspec.json.Decoder(record), attrgetter(path)) for record, path in decoders]


def _holding(key: str, kind: Any, others: Any = ()) -> Any:
    return msgspec.defstruct("Record", [("value", kind), *others], rename={"value": key}, gc=False)
