"""What one call of `pack` asks for."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

from tokenloom.corpus.pieces import Piece
from tokenloom.corpus.shards.framing import Framed, encode_framed
from tokenloom.corpus.shards.manifest import Choice, Recipe
from tokenloom.corpus.workers import Label, map_pieces
from tokenloom.documents.sources import Source
from tokenloom.tokenizer import Tokenizer


@dataclass(frozen=True)
class Job:
    tok: Tokenizer
    recipe: Recipe
    sources: Sequence[Source]
    choice: Choice
    workers: int
    executor: Executor | None
    progress: bool

    def encode(
        self, pieces: Iterable[tuple[Label, Piece]]
    ) -> Generator[tuple[Label, Framed], None, None]:
        encode = partial(encode_framed, recipe=self.recipe)
        return map_pieces(encode, self.tok, pieces, workers=self.workers, executor=self.executor)
