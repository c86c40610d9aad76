"""Runs a model alone, on words and pieces that are written as its own pieces are."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from tokenloom._kernel import Call, Pieces, Strings, WordCounts
from tokenloom.compiler.engine import Compiled
from tokenloom.encoding.batches import batch_of
from tokenloom.encoding.core import Core
from tokenloom.spec import BPE, Model, Spec, Unigram, WordPiece
from tokenloom.spec.token_ids import unknown_id, with_pieces
from tokenloom.training.merges import affixes
from tokenloom.training.options import Options

Rows = tuple[NDArray[np.uint32], NDArray[np.int64]]
"""Flat ids, and where the row of each word starts."""

_WORDS_A_BATCH = 100_000


def segment(words: WordCounts, model: Model, options: Options) -> Rows:
    call = _bare(model)
    ids, starts = [np.zeros(0, np.uint32)], [np.zeros(1, np.int64)]
    for first in range(0, len(words), _WORDS_A_BATCH):
        options.progress("encoding", first, len(words))
        last = min(len(words), first + _WORDS_A_BATCH)
        texts = [words.words[index] for index in range(first, last)]
        batch = batch_of(call, texts, threads=options.threads)
        ids.append(batch.ids)
        starts.append(batch.starts[1:] + starts[-1][-1])
    options.progress("encoding", len(words), len(words))
    return np.concatenate(ids), np.concatenate(starts)


def usage(words: WordCounts, model: Model, options: Options) -> NDArray[np.float64]:
    """How often the words use each piece. The counts are whole numbers, so they add up exactly."""
    ids, starts = segment(words, model, options)
    weights = np.repeat(words.counts(), np.diff(starts)).astype(np.float64)
    return np.bincount(ids, weights, len(model.pieces)).astype(np.float64)


def split_pieces(model: Model, pieces: Sequence[str]) -> list[list[int]]:
    """The ids that the model gives for each piece's text, at the place in a word where it belongs.

    So "##ing" is split as the rest of a word. What the model cannot encode gives no ids.
    """
    prefix, suffix = affixes(model)
    groups: dict[tuple[bool, bool], dict[int, str]] = {}
    for index, piece in enumerate(pieces):
        continues = bool(prefix) and piece.startswith(prefix) and piece != prefix
        ends = bool(suffix) and piece.endswith(suffix) and piece != suffix
        text = piece[len(prefix) * continues : len(piece) - len(suffix) * ends]
        groups.setdefault((continues, ends), {})[index] = text
    rows: dict[int, list[int]] = {}
    for (continues, ends), texts in groups.items():
        placed, unknown = _with_unknown(_placed(model, continues, ends))
        batch = batch_of(_bare(placed), list(texts.values())).tolist()
        rows |= {at: [] if unknown in row else row for at, row in zip(texts, batch, strict=True)}
    return [rows[index] for index in range(len(pieces))]


def _bare(model: Model) -> Call:
    return Core(Compiled(Spec(model))).call(add_special=False, parse_special=True)


def _placed(model: Model, continues: bool, ends: bool) -> Model:
    """The model for a stretch of a word, which may lack the word's start or its end."""
    if isinstance(model, BPE) and not ends:
        model = replace(model, end_of_word_suffix="")
    if not (continues and isinstance(model, BPE | WordPiece)):
        return model
    prefix, texts = model.continuing_subword_prefix, model.pieces.texts()
    inner = {
        id: text.removeprefix(prefix)
        for id, text in enumerate(texts)
        if text and text != prefix and (text.startswith(prefix) or text == model.unk_token)
    }
    ids = np.fromiter(inner, np.int64)
    pieces = Pieces(Strings(inner.values()), ids)
    if isinstance(model, WordPiece):
        return replace(model, pieces=pieces, continuing_subword_prefix="")
    return replace(
        with_merges_among(model, ids),
        pieces=pieces,
        continuing_subword_prefix="",
    )


def with_merges_among(model: BPE, ids: NDArray[np.int64]) -> BPE:
    kept = np.isin(model.merges, ids).all(axis=1)
    ranks = None if model.ranks is None else model.ranks[kept]
    return replace(model, merges=model.merges[kept], ranks=ranks)


def _with_unknown(model: Model) -> tuple[Model, int | None]:
    """A model with no unknown token raises on text that needs one. This lends it one."""
    if unknown_id(model) is not None:
        return model, None
    id, name = len(model.pieces), "\U0010fffd<unknown>"
    pieces = with_pieces(model.pieces, {id: name})
    if isinstance(model, Unigram):
        return replace(model, pieces=pieces, scores=np.append(model.scores, -np.inf), unk_id=id), id
    return replace(model, pieces=pieces, unk_token=name), id
