"""The general piece encoder, which encodes whole texts and shares the pieces among the tokens."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from thinc.api import Model, deserialize_attr, serialize_attr

from tokenloom._util.lazy import cached_property
from tokenloom.compat.spacy._tokens import (
    Columns,
    Encoded,
    Encoder,
    TokenSequence,
    columns_of,
    framed,
    no_gradient,
)
from tokenloom.loading.api import load
from tokenloom.spec import serialization
from tokenloom.tokenizer import Tokenizer, core_of


class _Source:
    """Loads late, so that a saved pipeline needs nothing from where its tokenizer came from."""

    def __init__(self, source: str | Path | Tokenizer) -> None:
        self._source = source

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return self._source if isinstance(self._source, Tokenizer) else load(self._source)


@serialize_attr.register(_Source)
def _serialize(_: object, source: _Source, name: str, model: Encoder) -> bytes:
    return serialization.dumps(core_of(source.tokenizer).spec)


@deserialize_attr.register(_Source)
def _deserialize(_: object, data: bytes, name: str, model: Encoder) -> _Source:
    return _Source(Tokenizer(serialization.loads(data)))


def build_piece_encoder_v1(tokenizer: str | Path | Tokenizer) -> Encoder:
    """`tokenloom.PieceEncoder.v1`: the ids that a model was trained on, in a row for each token.

    `tokenizer` is a `Tokenizer`, or anything that `tokenloom.load` takes. The first and the last
    row hold what its template puts before and after a text.
    """
    return Model("piece_encoder", _forward, attrs={"tokenizer": _Source(tokenizer)})


def _forward(model: Encoder, X: Iterable[TokenSequence], is_train: bool) -> Encoded:
    tokenizer: Tokenizer = model.attrs["tokenizer"].tokenizer
    before, after = core_of(tokenizer).spec.template.ids_around_text()
    documents = [columns_of(tokens) for tokens in X]
    texts = [
        "".join(word + " " * spaced for word, spaced, _ in zip(*columns, strict=True))
        for columns in documents
    ]
    batch = tokenizer.encode_batch(texts, add_special=False, parse_special=False, offsets=True)
    offsets = np.split(batch.offsets, batch.starts[1:-1])
    return [
        framed(model, before, ids, _pieces_per_token(columns, spans), after)
        for columns, ids, spans in zip(documents, batch, offsets, strict=False)
    ], no_gradient


def _pieces_per_token(columns: Columns, spans: NDArray[np.int32]) -> NDArray[Any]:
    """A piece belongs to the token in which it starts, not counting the space that opens it."""
    count = len(columns.words)
    spaced = np.array(columns.spaced, np.int64)
    ends = np.cumsum(np.fromiter(map(len, columns.words), np.int64, count) + spaced) - spaced
    owners = np.searchsorted(ends, spans[:, 0], side="right").clip(max=count - 1)
    owners += np.array(columns.blank, bool)[owners] & (spans[:, 1] > ends[owners])
    return np.bincount(np.maximum.accumulate(owners.clip(max=count - 1)), minlength=count)
