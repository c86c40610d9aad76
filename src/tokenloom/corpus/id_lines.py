"""Ids as text, one line a document: what `tokenloom encode` writes and `decode` reads."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from tokenloom._kernel import format_ids
from tokenloom.corpus.pieces import Piece, iter_pieces
from tokenloom.corpus.workers import map_pieces
from tokenloom.documents import streams
from tokenloom.documents.containers import decompressed
from tokenloom.documents.documents import FileReader, OnSkip, read_stored
from tokenloom.documents.encodings import as_utf8
from tokenloom.documents.rows import BadRow, ReadOptions
from tokenloom.documents.sources import Source
from tokenloom.errors import FormatError, InputError
from tokenloom.tokenizer import Tokenizer

# Lists as Python and JSON print them are read too.
_TO_SPACES = bytes.maketrans(b",[]\t", b"    ")
_ID = re.compile(rb"-?\d{1,18}")
_LONGEST_ID = 19


class Decoded(NamedTuple):
    """A document's text, or a stretch of it."""

    text: str
    first: bool
    last: bool


def encode_lines(
    tok: Tokenizer,
    sources: Sequence[Source],
    options: ReadOptions,
    *,
    add_special: bool,
    parse_special: bool,
    threads: int | None,
    on_skip: OnSkip,
) -> Iterator[bytes]:
    """Blocks of output, which join to one line of ids for each document."""
    pieces = (
        (not piece.ends_document, piece)
        for source in sources
        for piece in iter_pieces(tok, FileReader(source, options))
    )
    encode = partial(_encode, add_special=add_special, parse_special=parse_special)
    results = map_pieces(encode, tok, pieces, workers=threads)
    line_has_ids = False
    for goes_on, (lines, skipped) in results:
        for row in skipped:
            on_skip(row)
        has_ids = lines != b"\n"
        if line_has_ids and has_ids:
            yield b" "
        yield lines[:-1] if goes_on else lines
        line_has_ids = goes_on and (line_has_ids or has_ids)


def _encode(piece: Piece, tok: Tokenizer, **options: bool) -> tuple[bytes, list[BadRow]]:
    ids, starts, skipped = piece.encode(tok, **options)
    return format_ids(ids, starts), skipped


def decode_lines(
    tok: Tokenizer, source: Source, *, skip_special: bool, skip_invalid: bool
) -> Iterator[Decoded]:
    """The text of each line of ids. A line too long to hold comes in stretches."""
    line = 1
    stream = None
    for data, ends_line in _stretches(source):
        try:
            ids = _parse_ids(data)
            first = stream is None
            if first and ends_line:
                text = tok.decode(ids, skip_special=skip_special, skip_invalid=skip_invalid)
            else:
                if stream is None:
                    stream = tok.stream(skip_special=skip_special, skip_invalid=skip_invalid)
                text = stream.push(ids) + (stream.finish() if ends_line else "")
        except InputError as error:
            cause = str(error).replace("skip_invalid=True", "--skip-invalid")
            raise FormatError(f"{source.name}, line {line}: {cause}") from error
        yield Decoded(text, first, ends_line)
        if ends_line:
            line += 1
            stream = None


def _stretches(source: Source) -> Iterator[tuple[bytes, bool]]:
    """Runs of whole ids, each with whether it ends its line."""
    blocks = decompressed(read_stored(source), source.name)
    blocks = streams.newline_ended(as_utf8(blocks, source.name, None))
    held = b""
    is_open = False
    for block in blocks:
        *lines, held = (held + block.translate(_TO_SPACES)).split(b"\n")
        yield from zip(lines, itertools.repeat(True))
        is_open = is_open and not lines
        if len(held) > streams.BLOCK_BYTES:
            cut = max(held.rfind(b" "), len(held) - _LONGEST_ID - 1)
            yield held[:cut], False
            held, is_open = held[cut:], True
    if held or is_open:
        yield held, True


def _parse_ids(data: bytes) -> list[int]:
    words = data.split()
    if data.translate(None, b"0123456789 \r") or max(map(len, words), default=0) >= _LONGEST_ID:
        for word in words:
            if not _ID.fullmatch(word):
                raise InputError(f"{word[:40].decode(errors='replace')!r} is not an id")
    return list(map(int, words))
