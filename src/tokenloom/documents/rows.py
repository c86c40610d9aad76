"""What all readers take and give."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, get_args

from msgspec import Struct

from tokenloom._util.arguments import check_choice
from tokenloom.documents import streams
from tokenloom.errors import FormatError, InputError

InputFormat = Literal["text", "jsonl", "csv", "quoted-tsv", "unquoted-tsv", "parquet"]
OnError = Literal["fail", "skip"]

_UNFIT_IN_FIELD = re.compile(r'["\\\x00-\x1f\ud800-\udfff]')


class ReadOptions(Struct, frozen=True, kw_only=True):
    input_format: InputFormat | None = None
    """By default each file's ending and content decide."""
    field: str = "text"
    lines: bool = False
    encoding: str | None = None
    """For a file without a byte-order mark. If there is neither, NUL bytes are not text."""
    on_error: OnError = "fail"

    def __post_init__(self) -> None:
        if self.input_format is not None:
            check_choice(self.input_format, "input_format", get_args(InputFormat))
        check_choice(self.on_error, "on_error", get_args(OnError))
        if not isinstance(self.field, str) or _UNFIT_IN_FIELD.search(self.field):
            raise InputError(f"field must be a name with no quote or backslash, not {self.field!r}")
        try:
            if self.encoding is not None:
                "".encode(self.encoding)
        except (LookupError, TypeError, ValueError):
            raise InputError(f"--encoding: {self.encoding!r} is not a text encoding") from None


class BadRow(Struct, frozen=True):
    """A row that gives no document."""

    file: str
    line: int
    reason: str
    unit: Literal["line", "row"] = "line"

    def __str__(self) -> str:
        return f"{self.file}, {self.unit} {self.line}: {self.reason}"


Row = str | bytes | BadRow


class Rows(Struct):
    """Whole documents, each a `str` or valid UTF-8, and the rows that were skipped among them."""

    texts: Sequence[str | bytes]
    skipped: list[BadRow]
    size: int
    """About as many bytes as they took in the file, and never 0."""
    skipped_before: Sequence[int] = ()
    """For each skipped row, the index of the text that comes after it."""

    def parse(self) -> Rows:
        return self


class LongText(Struct):
    """One document that may not fit in memory, as blocks of valid UTF-8."""

    blocks: Iterator[bytes]


def gather(rows: Iterable[Row], options: ReadOptions) -> Iterator[Rows]:
    """Groups rows into blocks. This is where a bad row is either raised or skipped."""
    texts: list[str | bytes] = []
    skipped: list[BadRow] = []
    places: list[int] = []
    size = 0
    for row in rows:
        if not isinstance(row, BadRow):
            texts.append(row)
            size += len(row) + 1
        elif options.on_error == "skip":
            skipped.append(row)
            places.append(len(texts))
            size += len(row.reason)
        else:
            raise FormatError(str(row))
        if size >= streams.BLOCK_BYTES:
            yield Rows(texts, skipped, size, places)
            texts, skipped, places, size = [], [], [], 0
    if size:
        yield Rows(texts, skipped, size, places)
