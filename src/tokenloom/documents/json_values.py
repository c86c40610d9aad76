"""JSON that is not one record a line: an array, or pretty-printed objects one after another.

The standard library parses each record, from a window that moves over the text. Streaming parsers
on top of yajl, such as ijson, turn a lone surrogate into "?" and refuse the NaN that Python writes.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from tokenloom.documents.conversations import conversation_of
from tokenloom.documents.fields import find_nested, missing_nested
from tokenloom.documents.rows import BadRow, ReadOptions, Row, Rows, gather
from tokenloom.errors import FormatError

TOO_DEEP = "the JSON is nested too deeply, or has a huge number"

# A record is held as text and as objects, and one that is never closed has no end.
_LONGEST_RECORD = 1 << 26
# Within so many characters of the window's end, a number or an escape may have been cut short.
_MARGIN = 16
_JSON_NAMES = {dict: "an object", list: "an array", str: "a string", bool: "true or false"}
# Joining files with `cat` can leave a byte-order mark between two records.
_NOT_SPACE = re.compile(r"[^ \t\r\n\ufeff]")

parse_at = json.JSONDecoder().raw_decode


def read_json(texts: Iterator[str], name: str, options: ReadOptions) -> Iterator[Rows]:
    records = iter_records(texts, name, _LONGEST_RECORD)
    return gather((document_of(each, name, line, options) for line, each in records), options)


def iter_records(texts: Iterator[str], name: str, longest: int) -> Iterator[tuple[int, object]]:
    """Each value at the top or in an array at the top, after the number of its first line.

    Broken JSON is never skipped, since nothing tells where the next record starts.
    """
    window = _Window(texts, name, longest)
    while window.next_character():
        if not window.takes("["):
            yield window.value()
        elif not window.takes("]"):
            yield window.value()
            while window.takes(","):
                yield window.value()
            if not window.takes("]"):
                cause = "expected ',' or ']'" if window.next_character() else "it is cut off"
                raise window.fault(f"not valid JSON: {cause}")


def document_of(record: object, name: str, line: int, options: ReadOptions) -> Row:
    if not isinstance(record, dict):
        return BadRow(name, line, f"expected a JSON object, not {_describe(record)}")
    if options.chat:
        return conversation_of(record, options, name, line)
    field = options.field
    text = record.get(field)
    if isinstance(text, str):
        return text
    path = find_nested(record, field, _children)
    if path is None:
        return BadRow(name, line, missing_nested(record, field, _children))
    _, text = path[-1]
    if isinstance(text, str):
        return text
    return BadRow(name, line, f"field {field!r} is {_describe(text)}, not a string")


def after_space(text: str, at: int) -> int:
    found = _NOT_SPACE.search(text, at)
    return found.start() if found else len(text)


def syntax_fault(error: json.JSONDecodeError) -> str:
    return f"not valid JSON: {error.msg.removesuffix(' at')}"


def _children(value: Any) -> list[tuple[str, Any]]:
    return list(value.items()) if isinstance(value, dict) else []


def _describe(value: object) -> str:
    return "null" if value is None else _JSON_NAMES.get(type(value), "a number")


class _Window:
    """The text from the current record to as far as has been read."""

    def __init__(self, texts: Iterator[str], name: str, longest: int) -> None:
        self._texts = texts
        self._name = name
        self._longest = longest
        self._text = ""
        self._at = 0
        self._line = 1
        """That of `_at`."""

    def next_character(self) -> str:
        """Passes over white space. Gives "" at the end of the file."""
        while True:
            self._move_to(after_space(self._text, self._at))
            if self._at < len(self._text) or not self._widen():
                return self._text[self._at : self._at + 1]

    def takes(self, character: str) -> bool:
        is_next = self.next_character() == character
        self._at += is_next
        return is_next

    def value(self) -> tuple[int, object]:
        self.next_character()
        while True:
            try:
                value, end = parse_at(self._text, self._at)
            except json.JSONDecodeError as error:
                if self._may_be_cut_short(error.pos) and self._widen():
                    continue
                self._move_to(error.pos)
                raise self.fault(syntax_fault(error)) from error
            except (RecursionError, ValueError) as error:
                raise self.fault(TOO_DEEP) from error
            if isinstance(value, dict) or end + _MARGIN < len(self._text) or not self._widen():
                line = self._line
                self._move_to(end)
                return line, value

    def fault(self, cause: str) -> FormatError:
        return FormatError(f"{self._name}, line {self._line}: {cause}")

    def _may_be_cut_short(self, fault_at: int) -> bool:
        """The parser reports a string that has no end at the string's start."""
        if fault_at + _MARGIN >= len(self._text):
            return True
        if self._text[fault_at] == '"':
            try:
                parse_at(self._text, fault_at)
            except json.JSONDecodeError:
                return True
        return False

    def _move_to(self, at: int) -> None:
        self._line += self._text.count("\n", self._at, at)
        self._at = at

    def _widen(self) -> bool:
        """At least doubles the window, so that a long record is parsed only a few times."""
        held = len(self._text) - self._at
        if held > self._longest:
            raise self.fault(
                f"a record of JSON may have at most {self._longest:,} characters, "
                "unless each is on a line of its own"
            )
        more, size = [], 0
        for text in self._texts:
            more.append(text)
            size += len(text)
            if size >= held or held + size > self._longest:
                break
        if more:
            self._text, self._at = "".join([self._text[self._at :], *more]), 0
        return bool(more)
