"""The one document reader, which every command, `train` and `pack` share."""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import xxhash

from tokenloom.documents import streams
from tokenloom.documents.containers import PARQUET_START, decompressed, why_not_text
from tokenloom.documents.delimited import read_csv
from tokenloom.documents.encodings import as_utf8
from tokenloom.documents.jsonl import JsonLines, read_jsonl
from tokenloom.documents.parquet import read_parquet
from tokenloom.documents.rows import BadRow, InputFormat, LongText, ReadOptions, Rows, gather
from tokenloom.documents.sources import Inputs, Source, access, find_sources
from tokenloom.documents.text import read_lines, read_text
from tokenloom.errors import FormatError, InputError

Block = Rows | JsonLines | LongText
OnSkip = Callable[[BadRow], None]

DEFAULT_OPTIONS = ReadOptions()

_ENDINGS: dict[str, InputFormat] = {
    "jsonl": "jsonl",
    "ndjson": "jsonl",
    "json": "jsonl",
    "csv": "csv",
    "tsv": "csv",
    "parquet": "parquet",
    "pq": "parquet",
}
_ENDING = re.compile(r"(?:\.(\w+?))??(?:\.(?:gz|gzip|zst|zstd|xz|bz2))?$")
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
    files: Inputs, options: ReadOptions = DEFAULT_OPTIONS, on_skip: OnSkip | None = None
) -> Iterator[Document]:
    """Each document whole."""
    for source in find_sources(files):
        for number, text in enumerate(_texts(source, options, on_skip)):
            whole = _joined(text.blocks, source.name) if isinstance(text, LongText) else text
            yield Document(source.name, number, whole if isinstance(whole, str) else whole.decode())


def iter_texts(
    files: Inputs, options: ReadOptions = DEFAULT_OPTIONS, on_skip: OnSkip | None = None
) -> Iterator[str | bytes]:
    """Documents as `str` or valid UTF-8, with a long text file cut into pieces between words.

    The cuts know nothing of a tokenizer: they do for counting words, but not for exact ids.
    """
    for source in find_sources(files):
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
        self.bytes_done = 0
        """How far the reading has come, in bytes of the file as it is stored."""
        self.bytes_hashed = 0
        self.hash = xxhash.xxh3_128()
        """Of the first `bytes_hashed` bytes, which with `hash_all` cover all that was yielded."""

    def __iter__(self) -> Iterator[Block]:
        name, options = self.source.name, self.options
        head, stored = streams.peek(self._stored_blocks())
        detected = "parquet" if head.startswith(PARQUET_START) else format_by_ending(name)
        input_format = options.input_format or detected
        if input_format == "parquet":
            yield from self._parquet(stored)
        else:
            yield from self._textual(decompressed(stored, name), input_format)
            self._hash_rest(stored)

    def _textual(self, blocks: streams.Blocks, input_format: InputFormat) -> Iterator[Block]:
        name, options = self.source.name, self.options
        head, blocks = streams.peek(blocks)
        if reason := why_not_text(head):
            return gather([BadRow(name, 1, reason)], options)
        blocks = as_utf8(blocks, name, options.encoding)
        if input_format == "jsonl":
            return read_jsonl(blocks, name, options)
        if input_format == "csv":
            return read_csv(blocks, name, options)
        if options.lines:
            return read_lines(blocks, name, options)
        return read_text(blocks, name, options, None if self.source.is_pipe else self._text_again)

    def _text_again(self) -> streams.Blocks:
        name = self.source.name
        return as_utf8(decompressed(read_stored(self.source), name), name, self.options.encoding)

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

    def _parquet(self, stored: streams.Blocks) -> Iterator[Rows]:
        def report(share: float) -> None:
            self.bytes_done = int(share * (self.source.size or 0))

        name = self.source.name
        with access(name):
            if self.source.is_pipe:  # Parquet is read from its end, so a pipe is held whole
                yield from read_parquet(io.BytesIO(b"".join(stored)), name, self.options, report)
            else:
                self._hash_rest(stored)
                with self.source.open() as file:
                    yield from read_parquet(file, name, self.options, report)
        report(1)


def read_stored(source: Source) -> streams.Blocks:
    """A file's bytes as they are stored."""
    with access(source.name), source.open() as file:
        yield from streams.read_blocks(file)


def format_by_ending(name: str) -> InputFormat:
    # In a chained URL, such as zip://a.csv::s3://b/c.zip, the file comes first.
    ending = _ENDING.search(re.sub(r"(://.*?)::.*", r"\1", name).lower())
    return _ENDINGS.get(ending[1] if ending else "", "text")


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
