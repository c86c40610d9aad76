"""What one call of `pack` asks for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from tokenloom.corpus.executors import Workers
from tokenloom.corpus.shards.manifest import Choice, Recipe
from tokenloom.documents.sources import Source
from tokenloom.tokenizer import Tokenizer


@dataclass(frozen=True)
class Job:
    tok: Tokenizer
    recipe: Recipe
    sources: Sequence[Source]
    choice: Choice
    workers: Workers
    progress: bool
