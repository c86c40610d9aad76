"""Counts the tokens of files of any size."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from tokenloom.corpus.pieces import Piece, iter_pieces
from tokenloom.corpus.workers import map_pieces
from tokenloom.documents.documents import FileReader, OnSkip
from tokenloom.documents.rows import ReadOptions
from tokenloom.documents.sources import Source
from tokenloom.tokenizer import Tokenizer


def count_tokens(
    tok: Tokenizer,
    sources: Sequence[Source],
    options: ReadOptions,
    *,
    add_special: bool = True,
    parse_special: bool = True,
    threads: int | None = None,
    on_skip: OnSkip | None = None,
) -> Iterator[tuple[Source, int]]:
    """Each file with its number of tokens, as soon as that is known."""

    def pieces() -> Iterator[tuple[Source | None, Piece]]:
        for source in sources:
            yield from ((None, piece) for piece in iter_pieces(tok, FileReader(source, options)))
            yield source, Piece(source.name)

    count = partial(Piece.count, add_special=add_special, parse_special=parse_special)
    total = 0
    for ended, (tokens, skipped) in map_pieces(count, tok, pieces(), workers=threads):
        total += tokens
        if on_skip:
            for row in skipped:
                on_skip(row)
        if ended:
            yield ended, total
            total = 0
