"""Counts the tokens of files of any size."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from tokenloom.corpus.pieces import Piece, iter_pieces
from tokenloom.corpus.workers import map_pieces
from tokenloom.documents.reader import FileReader, OnSkip
from tokenloom.documents.rows import ReadOptions
from tokenloom.documents.sources import Source
from tokenloom.tokenizer import Tokenizer


class Counted(NamedTuple):
    """How far the counting has come."""

    tokens: int
    """Since the last of these."""
    bytes_done: int
    """Of all the files as they are stored."""
    ended: Source | None
    """The file that has now been counted to its end, if one has."""


def count_tokens(
    tok: Tokenizer,
    sources: Sequence[Source],
    options: ReadOptions,
    *,
    add_special: bool = True,
    parse_special: bool = True,
    threads: int | None = None,
    on_skip: OnSkip,
) -> Iterator[Counted]:
    def pieces() -> Iterator[tuple[tuple[int, Source | None], Piece]]:
        bytes_before = 0
        for source in sources:
            reader = FileReader(source, options)
            for piece in iter_pieces(tok, reader):
                yield (bytes_before + reader.bytes_done, None), piece
            bytes_before += reader.bytes_done
            yield (bytes_before, source), Piece(source.name)

    count = partial(Piece.count, add_special=add_special, parse_special=parse_special)
    for place, (tokens, skipped) in map_pieces(count, tok, pieces(), workers=threads):
        for row in skipped:
            on_skip(row)
        yield Counted(tokens, *place)
