"""CSV as spreadsheets save it: any usual separator, and perhaps a title above the header."""

from __future__ import annotations

import csv
import io
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from tokenloom.corpus.readers import streams
from tokenloom.corpus.readers.rows import (
    BadRow,
    ReadOptions,
    Row,
    Rows,
    find_field,
    gather,
    missing_field,
)
from tokenloom.errors import FormatError

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"
_HEADER_WITHIN_LINES = 30
# The csv module holds four bytes a character, and a quote that is never closed has no end.
_LONGEST_CELL = 1 << 26


class _Header(NamedTuple):
    line: int
    separator: str
    names: list[str]

    @property
    def width(self) -> int:
        return sum(bool(name.strip()) for name in self.names)


def read_csv(blocks: streams.Blocks, name: str, options: ReadOptions) -> Iterator[Rows]:
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    # Invalid bytes pass as surrogates, to be reported with the row that holds them.
    lines = io.TextIOWrapper(streams.as_file(blocks), "utf-8", "surrogateescape", newline="")
    top = list(itertools.islice(lines, _HEADER_WITHIN_LINES))
    header = _find_header(top, name, options.field)
    if header is not None:
        body = itertools.chain(top[header.line :], lines)
        yield from gather(_rows(body, header, name, options.field), options)


def _find_header(top: list[str], name: str, field: str) -> _Header | None:
    """The first line that names the field. Only narrower lines, a title, may stand above it."""
    above: list[_Header] = []
    for number, line in enumerate(top, 1):
        readings = [_split(line, number, separator) for separator in _SEPARATORS]
        readings.sort(key=lambda reading: -len(reading.names))
        for header in readings:
            if find_field(header.names, field) is not None and _is_title(above, header):
                return header
        if readings[0].width and not line.lower().startswith("sep="):
            above.append(readings[0])
    if not above:
        return None
    likely = next((line for line in above[:5] if line.width > 1), above[0])
    is_utf8 = _encoded("".join(likely.names)) is not None
    reason = missing_field(likely.names, field) if is_utf8 else streams.wrong_encoding()
    raise FormatError(f"{name}, line {likely.line}: {reason}")


def _is_title(above: list[_Header], header: _Header) -> bool:
    if header.width == 1:  # only an empty line sets a title apart from a column's own name
        return not above or (len(above) <= 3 and above[-1].line < header.line - 1)
    return all(line.separator != header.separator or line.width < header.width for line in above)


def _split(line: str, number: int, separator: str) -> _Header:
    # Before Python 3.11 the csv module refuses NUL.
    cells = csv.reader([line.replace("\0", "")[:_LONGEST_CELL]], delimiter=separator)
    return _Header(number, separator, next(cells, []))


def _rows(lines: Iterator[str], header: _Header, name: str, field: str) -> Iterator[Row]:
    column = find_field(header.names, field)
    assert column is not None
    if header.names.count(header.names[column]) > 1:
        raise FormatError(f"{name}, line {header.line}: two columns are named {field!r}")
    columns = len(header.names)
    named = max(index for index, title in enumerate(header.names, 1) if title.strip())
    # With one column, whatever looks like a separator is text.
    separator = header.separator if columns > 1 else _NO_SEPARATOR
    is_spaced = (
        columns > 1
        and not header.names[0].startswith(" ")
        and all(title.startswith(" ") for title in header.names[1:])
    )
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=is_spaced, strict=True)
    while True:
        number = header.line + reader.line_num + 1
        try:
            cells = next(reader, None)
        except csv.Error as error:
            cause = "a quote is never closed" if "end of data" in str(error) else error
            yield BadRow(name, number, f"not valid CSV: {cause}")
            continue
        if cells is None:
            return
        if not cells or (columns > 1 and not any(cell.strip() for cell in cells)):
            continue
        if len(cells) < named or any(cells[columns:]):
            yield BadRow(name, number, f"{len(cells)} cells, but the header has {columns}")
        elif (text := _encoded(cells[column])) is None:
            yield BadRow(name, number, streams.wrong_encoding())
        else:
            yield text


def _encoded(text: str) -> bytes | None:
    try:
        return text.encode()
    except UnicodeEncodeError:
        return None
