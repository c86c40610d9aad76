"""What all readers take and give."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, get_args

from msgspec import Struct

from tokenloom._util.arguments import check_choice
from tokenloom.documents import streams
from tokenloom.errors import FormatError, InputError

InputFormat = Literal["text", "jsonl", "csv", "quoted-tsv", "unquoted-tsv", "parquet"]
OnError = Literal["fail", "skip"]
Unit = Literal["line", "row"]

_UNFIT_IN_FIELD = re.compile(r'["\\\x00-\x1f\ud800-\udfff]')


class ReadOptions(Struct, frozen=True, kw_only=True):
    input_format: InputFormat | None = None
    """By default each file's ending and content decide."""
    field: str = "text"
    lines: bool = False
    encoding: str | None = None
    """For a file without a byte-order mark. If there is neither, NUL bytes are not text."""
    on_error: OnError = "fail"
    chat: bool = False
    """Whether each record is a conversation."""

    @property
    def fields(self) -> tuple[str, ...]:
        """The names to look for, of which the first that a record has counts."""
        is_usual = self.chat and self.field == "text"
        return ("messages", "conversations", "conversation") if is_usual else (self.field,)

    def __post_init__(self) -> None:
        if self.input_format is not None:
            check_choice(self.input_format, "input_format", get_args(InputFormat))
        check_choice(self.on_error, "on_error", get_args(OnError))
        if self.chat and (self.lines or self.input_format == "text"):
            raise InputError("--chat reads conversations from tables, not from lines or text")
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
    unit: Unit = "line"

    def __str__(self) -> str:
        return f"{self.file}, {self.unit} {self.line}: {self.reason}"


class ChatRow(Struct):
    """A conversation, and where it is, since only rendering it shows whether it is a bad row."""

    messages: list[Any]
    tools: list[Any] | None
    variables: dict[str, Any] | None
    file: str
    line: int
    unit: Unit


Row = str | bytes | ChatRow | BadRow


class Rows(Struct):
    """Whole documents, each a `str` or valid UTF-8, and the rows that were skipped among them."""

    texts: Sequence[str | bytes]
    skipped: list[BadRow]
    size: int
    """About as many bytes as they took in the file, and never 0."""
    skipped_before: Sequence[int] = ()
    """For each skipped row, the index of the text that comes after it."""
    conversations: list[ChatRow | BadRow] = []
    """With `chat`, every row is here, in order, and whoever renders them deals with bad ones."""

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
    conversations: list[ChatRow | BadRow] = []
    size = 0
    for row in rows:
        if isinstance(row, str | bytes):
            texts.append(row)
            size += len(row) + 1
        elif isinstance(row, ChatRow) or options.chat:
            conversations.append(row)
            size += len(repr(row))
        elif options.on_error == "skip":
            skipped.append(row)
            places.append(len(texts))
            size += len(row.reason)
        else:
            raise FormatError(str(row))
        if size >= streams.BLOCK_BYTES:
            yield Rows(texts, skipped, size, places, conversations)
            texts, skipped, places, conversations, size = [], [], [], [], 0
    if size:
        yield Rows(texts, skipped, size, places, conversations)
