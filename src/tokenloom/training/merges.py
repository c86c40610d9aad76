"""Learning merges, on which the BPE, WordPiece and Unigram trainers and extension all build."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokenloom import _kernel
from tokenloom.spec import BPE, Model, WordPiece
from tokenloom.training.blueprint import falls_back_to_bytes
from tokenloom.training.options import Options


class Learned(NamedTuple):
    pieces: list[str]
    """The new pieces, whose ids follow the old ones."""
    merges: NDArray[np.uint32]
    counts: NDArray[np.uint64]
    """How often each merge's pair occurred when it was chosen."""


def affixes(model: Model) -> tuple[str, str]:
    """What the model adds to a piece that continues a word, and to one that ends it."""
    prefix = model.continuing_subword_prefix if isinstance(model, BPE | WordPiece) else ""
    return prefix, model.end_of_word_suffix if isinstance(model, BPE) else ""


def learn(
    words: _kernel.WordCounts,
    model: Model,
    count: int,
    options: Options,
    *,
    claimable: Sequence[int] = (),
    rows: tuple[NDArray[np.uint32], NDArray[np.int64]] | None = None,
) -> Learned:
    """Merge pairs of the model's pieces until there are `count` new ones, or no pair is left.

    Words start as single characters, or as the flat ids and row starts in `rows`. A merge makes no
    piece that the model already has, unless its id is `claimable`.
    """
    prefix, suffix = affixes(model)
    accepts = options.accepts
    pieces, merges, counts = _kernel.learn_merges(
        words,
        model.pieces,
        rows=rows,
        new_pieces=count,
        min_frequency=options.min_frequency,
        length_limit=options.max_token_length,
        byte_fallback=falls_back_to_bytes(model),
        prefix=prefix,
        suffix=suffix,
        claimable=claimable,
        boundaries=options.boundaries and options.boundaries.for_kernel(model.pieces.texts()),
        accepts=None if accepts is None else lambda piece: accepts(piece.decode()),
        report=lambda done: options.progress("merging", done, count),
    )
    options.progress("merging", len(pieces), len(pieces))
    return Learned(listed(pieces), merges, counts)


def listed(strings: _kernel.Strings) -> list[str]:
    return [strings[index] for index in range(len(strings))]
