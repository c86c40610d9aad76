"""Conversations on their way through `pack`, where each is a document.

Until the shards are written, a learnt id is stored as its complement, `~id`, which is negative.
"""

from __future__ import annotations

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenloom.chat.result import IGNORED
from tokenloom.corpus.bin_packing import fill_rows
from tokenloom.corpus.conversations import examples
from tokenloom.corpus.pieces import Piece
from tokenloom.corpus.shards.manifest import Recipe
from tokenloom.corpus.shards.views import Ends, Ids
from tokenloom.documents.arrow import import_pyarrow
from tokenloom.documents.rows import BadRow
from tokenloom.tokenizer import Tokenizer

COLUMNS = ("input_ids", "labels", "seq_lengths")


def encode_conversations(
    piece: Piece, tok: Tokenizer, recipe: Recipe
) -> tuple[Ids, Ends, list[BadRow], list[str]]:
    """The ids, where conversations end, the bad rows, and the texts that decide the splits."""
    assert recipe.chat is not None
    ids, masks, skipped, texts = [], bytearray(), [], []
    for result in examples(piece, tok, recipe.chat, recipe.reading.on_error):
        if isinstance(result, BadRow):
            skipped.append(result)
            continue
        row, chat = result
        ids.append(np.fromiter(chat.ids, np.int32, len(chat.ids)))
        masks.extend(chat.assistant_mask)
        if recipe.validation:  # Not the rendering, which changes with the model and the date.
            said = [(message["role"], message.get("content")) for message in row.messages]
            texts.append(json.dumps(said, sort_keys=True, default=lambda value: None))
    flat = np.concatenate([np.empty(0, np.int32), *ids])
    np.invert(flat, out=flat, where=np.frombuffer(masks, np.bool_))
    return flat, np.cumsum(list(map(len, ids)), dtype=np.int64), skipped, texts


def table_of(stored: Ids, bounds: Ends, seq_len: int | None) -> Any:
    """Rows of whole conversations. Without `seq_len`, each has its own."""
    lengths = np.diff(bounds)
    counts = np.ones(len(lengths), np.int64)
    if seq_len is not None:
        rows = fill_rows(lengths.tolist(), seq_len)
        order, counts = np.concatenate(rows), np.array(list(map(len, rows)))
        stored = np.concatenate([stored[bounds[index] : bounds[index + 1]] for index in order])
        lengths = lengths[order]
    row_starts = _bounds(counts)
    token_starts = _bounds(lengths)[row_starts]
    is_learnt = stored < 0
    ids = np.where(is_learnt, ~stored, stored)
    labels = np.where(is_learnt, ids, IGNORED)
    columns = _lists(token_starts, ids), _lists(token_starts, labels), _lists(row_starts, lengths)
    return import_pyarrow().Table.from_arrays(list(columns), names=COLUMNS)


def _lists(bounds: NDArray[Any], values: NDArray[Any]) -> Any:
    """By way of buffers, since pyarrow imports pandas when it is given a NumPy array."""
    arrow = import_pyarrow()
    arrays = (
        arrow.Array.from_buffers(arrow.int32(), len(each), [None, arrow.py_buffer(each)])
        for each in (bounds.astype(np.int32), values.astype(np.int32, copy=False))
    )
    return arrow.ListArray.from_arrays(*arrays)


def _bounds(lengths: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([[0], np.cumsum(lengths)])
