"""From text to pieces: the best split, a sampled one, or the best few."""

import math
import os
import random
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from tokenloom import _kernel
from tokenloom._util.arguments import checked_integer
from tokenloom._util.lazy import cached_property
from tokenloom.compat.sentencepiece._errors import ProcessorError
from tokenloom.compat.sentencepiece._model import Aligned, Model
from tokenloom.compat.sentencepiece._normalizer import Normalizer
from tokenloom.compiler.engine import Compiled, build_engine
from tokenloom.compiler.models import compile_model
from tokenloom.encoding.batches import batch_of
from tokenloom.encoding.core import Core
from tokenloom.formats.sentencepiece import PieceType
from tokenloom.spec import BPE, Spec, Unigram

MOST_SPLITS = 512
_RANDOM = random.Random()
if hasattr(os, "register_at_fork"):  # Else a data loader's workers would all draw alike.
    os.register_at_fork(after_in_child=_RANDOM.seed)


def set_random_generator_seed(seed: int) -> None:
    """Makes the sampling that follows repeatable. The draws are not those of sentencepiece."""
    _RANDOM.seed(checked_integer(seed, "seed"))


class Sampling(NamedTuple):
    alpha: float
    nbest_size: int
    """For Unigram, among how many of the best splits to draw. Below 0 means among all."""


class Split(NamedTuple):
    """The tokens of a normalized text."""

    normalized: str
    ids: Any
    spans: Any
    """A row for each id: its start and its end, in characters."""
    score: float = 0.0


class Splitter:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._is_unigram = isinstance(model.spec.model, Unigram)
        self._dropping: dict[bool, _kernel.Engine] = {}
        """BPE's engines for dropout, by whether they take text that is already normalized."""

    @cached_property
    def normalizer(self) -> Normalizer:
        return Normalizer(self.model)

    def call(self, sampling: Sampling | None) -> _kernel.Call | None:
        """What encodes in this way, or None where that takes the best few splits."""
        if sampling is None:
            return self.model.call
        return None if self._draws_from_best(sampling) else self._random_call(False, sampling)

    def split(self, normalized: str, sampling: Sampling | None) -> Split:
        if sampling and self._draws_from_best(sampling):
            splits = self.best_splits(normalized, sampling.nbest_size)
            weights = [math.exp(sampling.alpha * (s.score - splits[0].score)) for s in splits]
            return _RANDOM.choices(splits, weights)[0]
        call = self._random_call(True, sampling) if sampling else self._bare.call(False, False)
        batch = batch_of(call, [normalized], offsets=True)
        return Split(normalized, batch.ids, batch.offsets)

    def best_splits(self, normalized: str, count: int) -> list[Split]:
        if not self._is_unigram:
            raise ProcessorError("n-best encoding needs a Unigram model")
        _check_count(count)
        if count <= 1 or not normalized:
            return [self.split(normalized, None)]
        data = np.frombuffer(normalized.encode(), np.uint8)
        characters = np.concatenate(([0], np.cumsum((data & 0xC0) != 0x80)))
        return [
            Split(normalized, tokens[:, 0], characters[tokens[:, 1:]], score)
            for tokens, score in self._lattice.best_splits(normalized, count)
        ]

    def pieces(self, split: Split) -> list[str]:
        """An unknown piece is written as the normalized text that it covers."""
        pieces: list[str] = self.model.piece_array[split.ids].tolist()
        unknown = np.flatnonzero(split.ids == self.model.unk_id)
        for at, (start, end) in zip(unknown.tolist(), split.spans[unknown].tolist(), strict=True):
            pieces[at] = split.normalized[start:end]
        return pieces

    def aligned(self, text: str, starts: list[int], split: Split) -> Aligned:
        """`starts` is what `Normalizer.align` gave for the text."""
        ids, pieces, types = split.ids.tolist(), self.pieces(split), self.model.types
        spans, at, missing = [], 0, 0
        for id, piece in zip(ids, pieces, strict=True):
            size = len(piece)
            if types[id] == PieceType.BYTE:  # Only the last byte of a character covers it.
                missing = (missing or len(split.normalized[at].encode())) - 1
                size = 0 if missing else 1
            spans.append((starts[at], starts[at + size]))
            at += size
        return Aligned(text, ids, pieces, spans)

    @cached_property
    def _bare(self) -> Core:
        """For text that is already normalized, so that offsets count its characters."""
        return Core(Compiled(replace(self.model.spec, normalizers=())))

    @cached_property
    def _lattice(self) -> _kernel.Model:
        model = self.model.spec.model
        assert isinstance(model, Unigram)
        return _kernel.Model.unigram(
            model.pieces, model.scores, model.unk_id, model.byte_fallback, False
        )

    def _draws_from_best(self, sampling: Sampling) -> bool:
        if not (math.isfinite(sampling.alpha) and sampling.alpha >= 0):
            raise ProcessorError(f"alpha must be a number from 0 up, not {sampling.alpha!r}")
        _check_count(sampling.nbest_size)
        return self._is_unigram and sampling.nbest_size >= 0

    def _random_call(self, is_normalized: bool, sampling: Sampling) -> _kernel.Call:
        core, seed = self._bare if is_normalized else self.model.core, _RANDOM.getrandbits(64)
        if self._is_unigram:
            return core.call(False, False, seed=seed, alpha=sampling.alpha)
        if is_normalized not in self._dropping:
            self._dropping[is_normalized] = _dropping_engine(core.spec)
        dropout = min(sampling.alpha, 1.0)
        return _kernel.Call(self._dropping[is_normalized], False, [], dropout, seed)


def _dropping_engine(spec: Spec) -> _kernel.Engine:
    if not isinstance(spec.model, BPE):
        raise ProcessorError("sampling needs a Unigram or BPE model")
    tables = Compiled(spec).tables
    model = compile_model(spec.model, tables.pieces, tables.folding, dropout=True, final_drops=True)
    return build_engine(spec, tables._replace(model=model))


def _check_count(count: int) -> None:
    if checked_integer(count, "nbest_size") > MOST_SPLITS:
        raise ProcessorError(f"nbest_size must be at most {MOST_SPLITS}, not {count}")
