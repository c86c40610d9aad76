"""Continuing a BPE's training on new text.

New merges rank after all the old ones, so they act on what the old model makes of a word. Learning
them from exactly that is what makes each of them fire.
"""

import dataclasses
import warnings
from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from tokenloom._kernel import ID_LIMIT, Pieces, WordCounts
from tokenloom.encoding.core import Core, batch_of
from tokenloom.errors import InputError, UnsupportedError
from tokenloom.spec import BPE, Model, Spec
from tokenloom.spec.token_ids import unknown_id, with_pieces
from tokenloom.spec.vocabulary import Vocabulary
from tokenloom.training import alphabet, boundaries, merges
from tokenloom.training.blueprint import BYTE_PIECES, falls_back_to_bytes, is_byte_level
from tokenloom.training.counting import count_words, cut_into_words, documents_of
from tokenloom.training.options import Options, Progress, checked_options, checked_size

_WORDS_A_BATCH = 100_000


def extend(
    spec: Spec,
    texts: Iterable[str | bytes],
    *,
    from_files: Iterable[str | bytes],
    count: int,
    min_frequency: int,
    max_token_length: int | None,
    max_words: int,
    threads: int | None,
    progress: Progress | None,
) -> Spec:
    """A Spec with `count` more tokens, whose ids follow the old ones."""
    if not isinstance(spec.model, BPE):
        raise UnsupportedError(
            f"only a BPE can be extended, and this is a {type(spec.model).__name__} model; "
            "with_tokens adds whole tokens to any model"
        )
    count = checked_size("count", count, taken=Vocabulary(spec).size)
    options = checked_options(min_frequency, max_token_length, max_words, threads, progress)
    options = dataclasses.replace(options, boundaries=boundaries.shown_by(spec))
    splitter = spec if is_byte_level(spec) else cut_into_words(spec, options.boundaries)
    words = count_words(splitter, documents_of(texts, from_files), options, stacklevel=3)

    old = _with_added_tokens(spec, spec.model)
    seen = alphabet.symbol_counts(words, *merges.affixes(old))
    missing = [
        symbol
        for symbol in alphabet.by_frequency(seen)
        if seen[symbol] >= options.min_frequency and not _has_token(old, symbol)
    ][:count]
    start = replace(old, pieces=_appended(old.pieces, missing))
    learned = merges.learn(words, start, count, options, rows=_segmented(words, start, options))
    model = _best_of(old, missing, [seen[symbol] for symbol in missing], learned, count)
    if (added := len(model.pieces) - len(old.pieces)) < count:
        warnings.warn(
            f"the text is enough for only {added} of the {count} new tokens asked for, "
            f"with min_frequency={options.min_frequency}",
            stacklevel=3,
        )
    return replace(spec, model=model)


def decompose(new: Core, old: Core) -> dict[int, list[int]]:
    """For each id that `new` has and `old` lacks, the ids with which `old` encodes that token."""
    after, before = new.vocabulary, old.vocabulary
    fresh = {}
    for id in range(max(after.size, before.size)):
        now, then = after.text_of(id), before.text_of(id)
        if then is not None and now != then:
            raise InputError(
                f"this tokenizer does not extend the other: id {id} was {then!r} and is {now!r}"
            )
        if then is None and now is not None:
            fresh[id] = now

    added = {token.id for token in new.spec.added_tokens}
    halves = _halves(new.spec.model, list(fresh))
    parts: dict[int, list[int]] = {}
    for id, text in fresh.items():
        if id in halves:
            parts[id] = [part for half in halves[id] for part in parts.get(half, [half])]
        elif id in added:
            parts[id] = old.call(add_special=False, parse_special=True).encode(text)
        else:
            parts[id] = _stand_in(old.spec.model, text)
    return parts


def _has_token(model: BPE, symbol: str) -> bool:
    """Mistral has no piece "\\n", but its byte is one token, which the model has learned."""
    data = symbol.encode()
    is_one_byte = model.byte_fallback and len(data) == 1
    names = (symbol, BYTE_PIECES[data[0]]) if is_one_byte else (symbol,)
    return any(model.pieces.find(name) is not None for name in names)


def _with_added_tokens(spec: Spec, model: BPE) -> BPE:
    """tokenizers numbers an added token after the model's pieces, unless it is one of them."""
    outside = {t.id: t.content for t in spec.added_tokens if model.pieces.text(t.id) is None}
    return replace(model, pieces=with_pieces(model.pieces, outside))


def _appended(pieces: Pieces, texts: list[str]) -> Pieces:
    return with_pieces(pieces, dict(enumerate(texts, len(pieces))))


def _segmented(
    words: WordCounts, model: BPE, options: Options
) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """Each word's ids, with ID_LIMIT for those whose pieces do not join to their own text."""
    bare = Core(Spec(model)).call(add_special=False, parse_special=True)
    ids, starts = [], [np.zeros(1, np.int64)]
    for first in range(0, len(words), _WORDS_A_BATCH):
        options.progress("encoding", first, len(words))
        last = min(len(words), first + _WORDS_A_BATCH)
        texts = [words.words[index] for index in range(first, last)]
        batch = batch_of(bare, texts, threads=options.threads)
        ids.append(batch.ids)
        starts.append(batch.starts[1:] + starts[-1][-1])
    options.progress("encoding", len(words), len(words))
    flat = np.concatenate(ids)
    stand_ins = [unknown_id(model), *map(model.pieces.find, BYTE_PIECES * model.byte_fallback)]
    flat[np.isin(flat, [id for id in stand_ins if id is not None])] = ID_LIMIT
    return flat, np.concatenate(starts)


def _best_of(
    old: BPE, symbols: list[str], counts: list[int], learned: merges.Learned, count: int
) -> BPE:
    """The old model with the `count` most frequent of the new symbols and merges.

    A pair is never more frequent than its halves, so every merge that stays has its symbols.
    """
    frequencies = np.append(np.array(counts, np.uint64), learned.counts)
    best = np.argsort(-frequencies.astype(np.int64), kind="stable")[:count]
    kept_symbols = int(np.count_nonzero(best < len(symbols)))
    kept_merges = len(best) - kept_symbols
    rows = learned.merges[:kept_merges].copy()
    rows[rows >= len(old.pieces) + len(symbols)] -= len(symbols) - kept_symbols
    ranks = old.ranks
    if ranks is not None:
        later = np.arange(kept_merges, dtype=np.uint32) + ranks.max(initial=0) + np.uint32(1)
        ranks = np.append(ranks, later)
    pieces = _appended(old.pieces, symbols[:kept_symbols] + learned.pieces[:kept_merges])
    return replace(old, pieces=pieces, merges=np.concatenate([old.merges, rows]), ranks=ranks)


def _halves(model: Model, ids: list[int]) -> dict[int, tuple[int, int]]:
    """For those of `ids` that a merge makes from lower ids, the first such pair."""
    if not isinstance(model, BPE):
        return {}
    rows = model.merges[np.isin(model.merges[:, 2], ids)].tolist()
    return {id: (left, right) for left, right, id in reversed(rows) if max(left, right) < id}


def _stand_in(model: Model, piece: str) -> list[int]:
    """What a model gives for a symbol that it lacks: its bytes, the unknown token, or nothing."""
    if falls_back_to_bytes(model):
        ids = [model.pieces.find(BYTE_PIECES[byte]) for byte in piece.encode()]
        if None not in ids:
            return [id for id in ids if id is not None]
    unknown = unknown_id(model)
    return [] if unknown is None else [unknown]
