"""Ids as text, one line a document: what `tokenloom encode` writes and `decode` reads."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from tokenloom._kernel import format_ids
from tokenloom.corpus.id_rows import read_id_rows
from tokenloom.corpus.pieces import Piece, iter_pieces
from tokenloom.corpus.workers import map_pieces
from tokenloom.documents.compression import decompressed
from tokenloom.documents.encodings import as_utf8
from tokenloom.documents.reader import FileReader, OnSkip
from tokenloom.documents.rows import BadRow, ReadOptions
from tokenloom.documents.sources import Source, read_stored
from tokenloom.errors import FormatError, InputError
from tokenloom.tokenizer import Tokenizer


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


def _encode(
    piece: Piece, tok: Tokenizer, *, add_special: bool, parse_special: bool
) -> tuple[bytes, list[BadRow]]:
    ids, starts, skipped = piece.encode(tok, add_special=add_special, parse_special=parse_special)
    return format_ids(ids, starts), skipped


def decode_lines(
    tok: Tokenizer, source: Source, encoding: str | None, *, skip_special: bool, skip_invalid: bool
) -> Iterator[Decoded]:
    """The text of each row of ids. A row too long to hold comes in stretches."""
    blocks, _ = as_utf8(decompressed(read_stored(source), source.name), source.name, encoding)
    stream = None
    for ids, line, last in read_id_rows(blocks, source.name):
        first = stream is None
        try:
            if first and last:
                text = tok.decode(ids, skip_special=skip_special, skip_invalid=skip_invalid)
            else:
                if stream is None:
                    stream = tok.stream(skip_special=skip_special, skip_invalid=skip_invalid)
                text = stream.push(ids) + (stream.finish() if last else "")
        except InputError as error:
            cause = str(error).replace("skip_invalid=True", "--skip-invalid")
            raise FormatError(f"{source.name}, line {line}: {cause}") from error
        yield Decoded(text, first, last)
        if last:
            stream = None
