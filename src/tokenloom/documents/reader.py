"""The one document reader, which every command, `pack`, `train` and `extend` share."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import xxhash
from msgspec.structs import replace

from tokenloom.documents import streams
from tokenloom.documents.arrow_ipc import read_arrow
from tokenloom.documents.compression import decompressed
from tokenloom.documents.delimited import read_csv
from tokenloom.documents.detection import Content, ending_of, identify
from tokenloom.documents.encodings import as_utf8, decoded
from tokenloom.documents.json_values import read_json
from tokenloom.documents.jsonl import JsonLines, has_record_lines, read_jsonl
from tokenloom.documents.parquet import read_parquet
from tokenloom.documents.rows import BadRow, LongText, ReadOptions, Rows, gather
from tokenloom.documents.seeking import random_access
from tokenloom.documents.sources import Source, read_stored
from tokenloom.documents.text import read_lines, read_text
from tokenloom.errors import FormatError, InputError

Block = Rows | JsonLines | LongText
OnSkip = Callable[[BadRow], None]

# Nearly every tokenizer ends a word before a single space, or failing that after a line end.
_WORD_ENDS = (re.compile(rb"(?s).*[!-~](?= [!-~])"), re.compile(rb"(?s).*\n(?=\S)"))


class Document(NamedTuple):
    file: str
    number: int
    """Its place among the documents of its file, from 0."""
    text: str

    @contextmanager
    def located(self) -> Iterator[None]:
        """Adds this place to a refusal of the text. Like lines, documents then count from 1."""
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.file}, document {self.number + 1}: {error}") from error


def iter_documents(
    sources: Iterable[Source], options: ReadOptions, on_skip: OnSkip | None = None
) -> Iterator[Document]:
    """Each document whole."""
    for source in sources:
        for number, text in enumerate(_texts(source, options, on_skip)):
            whole = _joined(text.blocks, source.name) if isinstance(text, LongText) else text
            yield Document(source.name, number, whole if isinstance(whole, str) else whole.decode())


def iter_texts(
    sources: Iterable[Source], options: ReadOptions, on_skip: OnSkip | None = None
) -> Iterator[str | bytes]:
    """Documents as `str` or valid UTF-8, with a long text file cut into pieces between words.

    The cuts know nothing of a tokenizer: they do for counting words, but not for exact ids.
    """
    for source in sources:
        for text in _texts(source, options, on_skip):
            if isinstance(text, LongText):
                yield from _cut_between_words(text.blocks)
            else:
                yield text


class FileReader:
    """The documents of one file, in blocks of bounded size."""

    def __init__(self, source: Source, options: ReadOptions, *, hash_all: bool = False) -> None:
        self.source = source
        self.hash_all = hash_all
        self.options = options
        self.is_text = False
        """Whether the file has turned out to be plain text, and no table."""
        self.bytes_done = 0
        """How far the reading has come, in bytes of the file as it is stored."""
        self.bytes_hashed = 0
        self.hash = xxhash.xxh3_128()
        """Of the first `bytes_hashed` bytes, which with `hash_all` cover all that was yielded."""

    def __iter__(self) -> Iterator[Block]:
        source, options = self.source, self.options
        stored = self._stored_blocks()
        blocks, content = decompressed(stored, source.name), Content("text")
        if not source.is_text:
            start = streams.Lookahead(blocks)
            content = identify(source, start, options)
            blocks = start.whole()
        self.is_text = content.kind == "text"
        if options.chat and content.kind == "text":
            content = Content("text", "--chat needs a table: JSON, CSV, Parquet or Arrow")
        if content.cause:
            yield from gather([BadRow(source.name, 1, content.cause)], options)
        elif content.kind in ("parquet", "arrow"):
            is_arrow = content.kind == "arrow"
            with random_access(source, blocks, local=is_arrow) as file:
                self._hash_rest(stored)
                read = read_arrow if is_arrow else read_parquet
                yield from read(file, source.name, options, self._report)
            self._report(1)
        else:
            yield from self._textual(blocks, content)
        self._hash_rest(stored)

    def _textual(self, blocks: streams.Blocks, content: Content) -> Iterator[Block]:
        name = self.source.name
        blocks, encoding = as_utf8(blocks, name, self.options.encoding)
        options = self.options
        if encoding != options.encoding:
            options = replace(options, encoding=encoding)
        if content.kind == "json":
            start = streams.Lookahead(blocks)
            if has_record_lines(start.head(streams.HEAD_BYTES)):
                return read_jsonl(start.whole(), name, options)
            return read_json(decoded(start.whole(), name, "utf-8"), name, options)
        if content.kind == "csv":
            return read_csv(blocks, name, options, is_tsv=ending_of(name) == "tsv")
        if options.lines:
            return read_lines(blocks, name, options)
        return read_text(blocks, name, options, None if self.source.is_pipe else self._text_again)

    def _text_again(self) -> streams.Blocks:
        name = self.source.name
        return as_utf8(decompressed(read_stored(self.source), name), name, self.options.encoding)[0]

    def _hash_rest(self, stored: streams.Blocks) -> None:
        if self.hash_all:
            for _ in stored:
                pass

    def _stored_blocks(self) -> streams.Blocks:
        for block in read_stored(self.source):
            self.hash.update(block)
            self.bytes_hashed += len(block)
            self.bytes_done = self.bytes_hashed
            yield block

    def _report(self, share: float) -> None:
        self.bytes_done = int(share * (self.source.size or 0))


def _texts(
    source: Source, options: ReadOptions, on_skip: OnSkip | None
) -> Iterator[str | bytes | LongText]:
    for block in FileReader(source, options):
        if isinstance(block, LongText):
            yield block
            continue
        rows = block.parse()
        if on_skip:
            for row in rows.skipped:
                on_skip(row)
        yield from rows.texts


def _joined(blocks: streams.Blocks, name: str) -> str:
    held = bytearray()
    for block in blocks:
        held += block
        if len(held) > streams.MOST_BYTES_HELD:
            limit = streams.too_long("a document that is held whole")
            raise FormatError(f"{name}: {limit}; split it, with --lines for example")
    return held.decode()


def _cut_between_words(blocks: streams.Blocks) -> streams.Blocks:
    held = b""
    for block in blocks:
        found = next(filter(None, (pattern.match(block) for pattern in _WORD_ENDS)), None)
        cut = found.end() if found else len(block)
        yield held + block[:cut]
        held = block[cut:]
    if held:
        yield held
