"""CSV as spreadsheets save it: any usual separator, and perhaps a title above the header."""

from __future__ import annotations

import csv
import io
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from tokenloom.documents import streams
from tokenloom.documents.conversations import conversation_of
from tokenloom.documents.encodings import HAS_NUL, wrong_encoding
from tokenloom.documents.fields import find_field, missing_field
from tokenloom.documents.rows import BadRow, ReadOptions, Row, Rows, gather
from tokenloom.errors import FormatError

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"
_TSV_FORMATS = ("quoted-tsv", "unquoted-tsv")
_SAY_WHICH_TSV = (
    "if quotes are just text in this file, pass --input-format unquoted-tsv, "
    "and if they enclose cells, quoted-tsv"
)
_HEADER_WITHIN_LINES = 30
# The csv module holds four bytes a character, and a quote that is never closed has no end.
_LONGEST_ROW = 1 << 26
_LONGEST_HEADER = 1 << 20


class _Header(NamedTuple):
    line: int
    separator: str
    names: list[str]

    @property
    def width(self) -> int:
        return sum(bool(name.strip()) for name in self.names)


class _Lines(Iterator[str]):
    """A file's lines, as long as they make rows of bounded length."""

    def __init__(self, blocks: streams.Blocks, name: str) -> None:
        # Invalid bytes pass as surrogates, to be reported with the row that holds them.
        file = io.TextIOWrapper(streams.as_file(blocks), "utf-8", "surrogateescape", newline="")
        self._read_line = file.readline
        self._name = name
        self.count = 0
        self.first = self.last = ""
        """The first and the last line of the latest row."""
        self.start_row()

    def start_row(self) -> int:
        """The number of its first line."""
        self._first_line, self._room = self.count + 1, _LONGEST_ROW
        return self._first_line

    def __next__(self) -> str:
        line = self.last = self._read_line(self._room + 1)
        if not line:
            raise StopIteration
        self.count += 1
        if self.count == self._first_line:
            self.first = line
        self._room -= len(line)
        if self._room < 0:  # never skipped, since nothing tells where the next row starts
            raise FormatError(
                f"{self._name}, line {self._first_line}: a row may have at most "
                f"{_LONGEST_ROW:,} characters; perhaps a quote is never closed"
            )
        return line


def read_csv(
    blocks: streams.Blocks, name: str, options: ReadOptions, *, is_tsv: bool
) -> Iterator[Rows]:
    """`is_tsv` is what the file's name says, which matters only if it has a single column."""
    lines = _Lines(blocks, name)
    if header := _find_header(lines, name, options):
        yield from gather(_rows(lines, header, name, options, is_tsv), options)


def has_column(blocks: streams.Blocks, name: str, options: ReadOptions) -> bool:
    try:
        return _find_header(_Lines(blocks, name), name, options) is not None
    except FormatError:
        return False


def _find_header(lines: _Lines, name: str, options: ReadOptions) -> _Header | None:
    """The first line that names the field. Only narrower lines, a title, may stand above it."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_ROW))
    field = options.fields[0]
    separators = "\t" if options.input_format in _TSV_FORMATS else _SEPARATORS
    above: list[_Header] = []
    advice = ""
    for number, line in enumerate(itertools.islice(lines, _HEADER_WITHIN_LINES), 1):
        readings = [_split(line, number, separator) for separator in separators]
        readings.sort(key=lambda reading: -len(reading.names))
        for header in readings:
            if _column(header, options) is not None:
                if _is_title(above, header):
                    return header
                advice = advice or f"; if line {number} is the header, delete the lines above it"
        if readings[0].width and not line.lower().startswith("sep="):
            above.append(readings[0])
    if not above:
        return None
    likely = next((line for line in above[:5] if line.width > 1), above[0])
    is_utf8 = _encoded("".join(likely.names)) is not None
    reason = missing_field(likely.names, field) if is_utf8 else wrong_encoding()
    raise FormatError(f"{name}, line {likely.line}: {reason}{advice}")


def _column(header: _Header, options: ReadOptions) -> int | None:
    columns = (find_field(header.names, field) for field in options.fields)
    return next((column for column in columns if column is not None), None)


def _is_title(above: list[_Header], header: _Header) -> bool:
    # Comments start with "# ". A "#" alone is the name of a column of numbers.
    if all(line.names[0].startswith("# ") for line in above):
        return True
    if header.width == 1:  # only an empty line sets a title apart from a column's own name
        return len(above) <= 3 and above[-1].line < header.line - 1
    return all(line.separator != header.separator or line.width < header.width for line in above)


def _split(line: str, number: int, separator: str) -> _Header:
    # Before Python 3.11 the csv module refuses NUL.
    cells = csv.reader([line[:_LONGEST_HEADER].replace("\0", "")], delimiter=separator)
    return _Header(number, separator, next(cells, []))


def _rows(
    lines: _Lines, header: _Header, name: str, options: ReadOptions, is_tsv: bool
) -> Iterator[Row]:
    column = _column(header, options)
    assert column is not None
    field = header.names[column].strip() if options.chat else options.field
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
    reader = csv.reader(
        lines,
        delimiter=separator,
        skipinitialspace=is_spaced,
        strict=True,
        quoting=csv.QUOTE_NONE if options.input_format == "unquoted-tsv" else csv.QUOTE_MINIMAL,
    )
    # Spreadsheets quote the cells of a TSV file, but databases and most corpora do not. There, a
    # text that starts with a quote would swallow the rows up to the next one.
    has_tabs = separator == "\t" or (columns == 1 and is_tsv)
    may_be_unquoted = has_tabs and options.input_format not in _TSV_FORMATS
    while True:
        number = lines.start_row()
        cells: list[str] | None = []
        fault = ""
        try:
            cells = next(reader, None)
        except csv.Error as error:
            fault = f"not valid CSV: {_in_plain_words(error)}"
        if cells is None:
            return
        if lines.count > number:
            extent = f"the row runs to line {lines.count}"
            fault = fault and f"{fault} ({extent})"  # all these lines are lost if it is skipped
            tabs = min(lines.first.count("\t"), lines.last.count("\t"))
            if may_be_unquoted and (fault or tabs + 1 >= named):
                cause = fault or f"a quote joins lines that could each be a row ({extent})"
                raise FormatError(f"{name}, line {number}: {cause}; {_SAY_WHICH_TSV}")
        if fault:
            yield BadRow(name, number, f"{fault}; {_SAY_WHICH_TSV}" if may_be_unquoted else fault)
        elif lines.last.isspace() or (columns > 1 and not any(cell.strip() for cell in cells)):
            continue
        elif len(cells) < named or any(cells[columns:]):
            yield BadRow(name, number, f"{len(cells)} cells, but the header has {columns}")
        elif options.encoding is None and "\0" in cells[column]:
            yield BadRow(name, number, HAS_NUL)
        elif (text := _encoded(cells[column])) is None:
            yield BadRow(name, number, wrong_encoding())
        elif options.chat:
            record = dict(zip(map(str.strip, header.names), cells, strict=False))
            yield conversation_of(record, options, name, number)
        else:
            yield text


def _in_plain_words(error: csv.Error) -> str:
    if "end of data" in str(error):
        return "a quote is never closed"
    if "expected after" in str(error):
        return "text follows a closing quote; quote the whole cell, and double the quotes in it"
    return str(error)


def _encoded(text: str) -> bytes | None:
    try:
        return text.encode()
    except UnicodeEncodeError:
        return None
