"""JSON Lines: one object a line, with the document in one of its fields."""

from __future__ import annotations

import codecs
import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import msgspec

from tokenloom.documents import streams
from tokenloom.documents.encodings import wrong_encoding
from tokenloom.documents.rows import (
    BadRow,
    ReadOptions,
    Row,
    Rows,
    find_field,
    gather,
    missing_field,
)
from tokenloom.errors import FormatError

_REFUSALS = (msgspec.MsgspecError, UnicodeDecodeError, RecursionError)
_JSON_NAMES = {dict: "an object", list: "an array", str: "a string", bool: "true or false"}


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
        try:
            records = _decoder(self.options.field).decode_lines(self.data)
        except _REFUSALS:
            records = []
        # The decoder takes any white space for a line end, but a record must keep to one line.
        if len(records) == self.lines:
            return Rows([record.text for record in records], [], self.size)
        groups = list(gather(self._line_by_line(), self.options))
        texts = [text for group in groups for text in group.texts]
        return Rows(texts, [row for group in groups for row in group.skipped], self.size)

    def _line_by_line(self) -> Iterator[Row]:
        decoder = _decoder(self.options.field)
        for number, line in enumerate(self.data.split(b"\n"), self.first_line):
            # Joining files with `cat` can leave a byte-order mark, or two records, on a line.
            line = line.removeprefix(codecs.BOM_UTF8)
            if line and not line.isspace():
                try:
                    yield from [record.text for record in decoder.decode_lines(line)]
                except _REFUSALS:
                    yield self._unusual_line(line, number)

    def _unusual_line(self, line: bytes, number: int) -> Row:
        """Explains a broken line, or reads one with a lone surrogate or a NaN."""
        field = self.options.field
        try:
            record = json.loads(line.decode())
        except UnicodeDecodeError:
            return BadRow(self.name, number, wrong_encoding())
        except json.JSONDecodeError as error:
            cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
            return BadRow(self.name, number, f"not valid JSON: {cause}")
        except (RecursionError, ValueError):
            return BadRow(self.name, number, "the JSON is nested too deeply, or has a huge number")
        if not isinstance(record, dict):
            return BadRow(self.name, number, f"expected a JSON object, not {_describe(record)}")
        names = list(record)
        index = find_field(names, field)
        if index is None:
            return BadRow(self.name, number, missing_field(names, field))
        text = record[names[index]]
        if not isinstance(text, str):
            return BadRow(self.name, number, f"field {field!r} is {_describe(text)}, not a string")
        return text


def read_jsonl(blocks: streams.Blocks, name: str, options: ReadOptions) -> Iterator[JsonLines]:
    head, blocks = streams.peek(blocks)
    start = head.lstrip()
    if start.startswith((b"[", b"{\n", b"{\r")) and b"\n{" not in start:
        raise FormatError(
            f"{name}, line 1: expected one JSON object on each line, not one JSON value for the "
            "whole file; convert it to JSON Lines, or pass --input-format text to read it as it is"
        )
    for first_line, lines, data in streams.whole_lines(blocks, name):
        yield JsonLines(name, first_line, lines, data, options)


@lru_cache(maxsize=8)
def _decoder(field: str) -> msgspec.json.Decoder[Any]:
    """Skips every other field without building it."""
    record = msgspec.defstruct("Record", [("text", str)], rename={"text": field}, gc=False)
    return msgspec.json.Decoder(record)


def _describe(value: object) -> str:
    return "null" if value is None else _JSON_NAMES.get(type(value), "a number")
