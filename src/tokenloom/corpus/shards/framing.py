"""From a piece of text to each split's ids as they are stored."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tokenloom.corpus.pieces import Piece
from tokenloom.corpus.shards.layouts import layout_of
from tokenloom.corpus.shards.manifest import SPLITS, Recipe, Split
from tokenloom.corpus.shards.views import Ends, Ids
from tokenloom.documents.rows import BadRow
from tokenloom.tokenizer import Tokenizer

# Copying one row from Python costs about as much as passing this many ids through a mask.
_IDS_WORTH_A_COPY = 300


class Framed(Struct):
    """Ids with their separators, and where among them documents end."""

    ids: Ids
    ends: Ends
    skipped: list[BadRow]


def encode_framed(piece: Piece, tok: Tokenizer, recipe: Recipe) -> Framed:
    layout = layout_of(recipe)
    before, after = [], []
    if piece.starts_document:
        before += [recipe.separator] if layout.separator_first else []
        before += recipe.opening
    if piece.ends_document and not layout.separator_first:
        after.append(recipe.separator)
    own, starts, skipped = piece.encode(tok, add_special=False, parse_special=False)
    ids, ends = _frame(own, starts, before, after, layout.dtype)
    return Framed(ids, ends if piece.ends_document else ends[:0], skipped)


def by_split(framed: Framed, first: int, validation: float) -> dict[Split, tuple[Ids, Ends]]:
    """The ids and ends that go to each split. `first` is the number of the first document."""
    ids, ends = framed.ids, framed.ends
    if not validation:
        return {"train": (ids, ends)}
    # The last length is that of a document that goes on in the next piece, or 0.
    lengths = np.diff(ends, prepend=0, append=len(ids))
    held_out = _is_held_out(first, len(lengths), validation)
    return {
        split: (ids[np.repeat(chosen, lengths)], np.cumsum(lengths[:-1][chosen[:-1]]))
        for split, chosen in zip(SPLITS, (~held_out, held_out), strict=True)
    }


def _is_held_out(first: int, count: int, share: float) -> NDArray[np.bool_]:
    """Multiples of the golden ratio, modulo 1, spread evenly but follow no period of the data."""
    numbers = np.arange(first + 1, first + count + 1, dtype=np.uint64)
    return numbers * np.uint64(0x9E3779B97F4A7C15) < np.uint64(int(share * 2**64))


def _frame(
    ids: Ids, starts: Ends, before: list[int], after: list[int], dtype: np.dtype[Any]
) -> tuple[Ids, Ends]:
    """Puts ids before and after each row, and gives where the rows then end."""
    bounds = starts + (len(before) + len(after)) * np.arange(len(starts), dtype=np.int64)
    framed = np.empty(bounds[-1], dtype)
    places = [bounds[:-1] + step for step in range(len(before))]
    places += [bounds[1:] + step for step in range(-len(after), 0)]
    for place, token in zip(places, before + after, strict=True):
        framed[place] = token
    if len(ids) > _IDS_WORTH_A_COPY * len(starts):
        targets = (bounds + len(before)).tolist()
        for target, (start, end) in zip(targets, pairwise(starts.tolist()), strict=False):
            framed[target : target + end - start] = ids[start:end]
    else:
        is_text = np.ones(len(framed), np.bool_)
        for place in places:
            is_text[place] = False
        framed[is_text] = ids.astype(dtype)
    return framed, bounds[1:]
