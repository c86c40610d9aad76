"""Continuing a vocabulary's training on new text.

New pieces are learned by merging the tokens that the old model makes of each word. A BPE's new
merges rank after all the old ones and act on exactly those tokens, so each of them can fire.
"""

import dataclasses
import warnings
from collections.abc import Iterable
from typing import TypeVar

import numpy as np
from msgspec.structs import replace

from tokenloom._kernel import ID_LIMIT, WordCounts
from tokenloom.errors import UnsupportedError
from tokenloom.spec import BPE, Spec, Unigram, WordLevel, WordPiece
from tokenloom.spec.token_ids import unknown_id, with_pieces
from tokenloom.spec.vocabulary import Vocabulary
from tokenloom.training import alphabet, boundaries, merges, unigram
from tokenloom.training.blueprint import BYTE_PIECES, falls_back_to_bytes
from tokenloom.training.counting import count_words, word_splitter
from tokenloom.training.options import Options, checked_size
from tokenloom.training.scripts import within
from tokenloom.training.segmenting import segment

Subwords = BPE | WordPiece | Unigram
_Model = TypeVar("_Model", BPE, WordPiece, Unigram)


def extend(
    spec: Spec,
    documents: Iterable[str | bytes],
    count: int,
    scripts: Iterable[str] | None,
    options: Options,
) -> Spec:
    """A Spec with `count` more tokens, whose ids follow the old ones."""
    if isinstance(spec.model, WordLevel):
        raise UnsupportedError(
            "a WordLevel model has no pieces to merge; with_tokens adds whole tokens to any model"
        )
    size = Vocabulary(spec).size
    count = checked_size("count", count, taken=size)
    accepts = None if scripts is None else within(scripts, spec)
    options = dataclasses.replace(options, boundaries=boundaries.shown_by(spec), accepts=accepts)
    [words] = count_words(
        [word_splitter(spec, options.boundaries)], documents, options, stacklevel=3
    )
    model: Subwords
    match spec.model:
        case BPE() as old:
            model = extend_bpe(words, _with_added_tokens(spec, old), count, options)
        case WordPiece() as old:
            model = _extend_wordpiece(words, _with_added_tokens(spec, old), count, options)
        case Unigram() as old:
            model = _extend_unigram(words, _with_added_tokens(spec, old), count, options)
    if (added := len(model.pieces) - size) < count:
        warnings.warn(
            f"the text is enough for only {added} of the {count} new tokens asked for, "
            f"with min_frequency={options.min_frequency}" + " and these scripts" * bool(accepts),
            stacklevel=3,
        )
    return replace(spec, model=model)


def extend_bpe(words: WordCounts, old: BPE, count: int, options: Options) -> BPE:
    missing = _missing_symbols(words, old, count, options)
    learned = _learn(words, _appended(old, missing), count, options)
    symbols = _worth_keeping(missing, learned, count)
    kept = min(count - len(symbols), len(learned.pieces))
    rows = learned.merges[:kept].copy()
    rows[rows >= len(old.pieces) + len(missing)] -= len(missing) - len(symbols)
    ranks = old.ranks
    if ranks is not None:
        later = np.arange(kept, dtype=np.uint32) + ranks.max(initial=0) + np.uint32(1)
        ranks = np.append(ranks, later)
    grown = _appended(old, symbols + learned.pieces[:kept])
    return replace(grown, merges=np.concatenate([old.merges, rows]), ranks=ranks)


def _extend_wordpiece(words: WordCounts, old: WordPiece, count: int, options: Options) -> WordPiece:
    """Missing characters come first, since one of them makes its whole word unknown."""
    missing = _missing_symbols(words, old, count, options)
    start = _appended(old, missing)
    limit = options.max_token_length or old.max_input_chars_per_word + 1
    options = dataclasses.replace(options, max_token_length=limit)
    return _appended(start, _learn(words, start, count - len(missing), options).pieces)


def _extend_unigram(words: WordCounts, old: Unigram, count: int, options: Options) -> Unigram:
    missing = _missing_symbols(words, old, count, options)
    start = _appended(old, missing)
    # Until they are fitted, new characters are as rare as the rarest old piece.
    start.scores[len(old.pieces) :] = unigram.lowest_score(old)
    wanted, seeding = unigram.seeding(start, count, options)
    seeds = _learn(words, start, wanted, seeding)
    # Without byte fallback a missing character is lost, which is worse than any longer split.
    symbols = _worth_keeping(missing, seeds, count) if old.byte_fallback else list(missing)
    counts = np.append(np.array([missing[text] for text in symbols], np.uint64), seeds.counts)
    candidates = _appended(old, symbols + seeds.pieces)
    return unigram.fit_new(words, candidates, counts, len(symbols), count, options)


def _missing_symbols(
    words: WordCounts, model: Subwords, count: int, options: Options
) -> dict[str, int]:
    """Up to `count` characters that have no token, with their counts, the most frequent first."""
    seen = alphabet.symbol_counts(words, *merges.affixes(model))
    missing = [
        symbol
        for symbol in alphabet.by_frequency(seen)
        if seen[symbol] >= options.min_frequency and not _has_token(model, symbol)
        if options.accepts is None or options.accepts(symbol)
    ]
    return {symbol: seen[symbol] for symbol in missing[:count]}


def _worth_keeping(symbols: dict[str, int], learned: merges.Learned, count: int) -> list[str]:
    """The symbols that are among the `count` most frequent of the symbols and the merges.

    A pair is never more frequent than its halves, so every merge among those has its symbols.
    """
    frequencies = np.append(np.array(list(symbols.values()), np.uint64), learned.counts)
    best = np.argsort(-frequencies.astype(np.int64), kind="stable")[:count]
    return list(symbols)[: np.count_nonzero(best < len(symbols))]


def _has_token(model: Subwords, symbol: str) -> bool:
    """Mistral has no piece "\\n", but its byte is one token, which the model has learned."""
    data = symbol.encode()
    is_one_byte = falls_back_to_bytes(model) and len(data) == 1
    names = (symbol, BYTE_PIECES[data[0]]) if is_one_byte else (symbol,)
    return any(model.pieces.find(name) is not None for name in names)


def _learn(words: WordCounts, model: Subwords, count: int, options: Options) -> merges.Learned:
    ids, starts = segment(words, model, options)
    # The unknown token and the bytes do not join to the text that they stand for.
    stand_ins = [unknown_id(model)]
    stand_ins += map(model.pieces.find, BYTE_PIECES * falls_back_to_bytes(model))
    ids[np.isin(ids, [id for id in stand_ins if id is not None])] = ID_LIMIT
    return merges.learn(words, model, count, options, rows=(ids, starts))


def _with_added_tokens(spec: Spec, model: _Model) -> _Model:
    """tokenizers numbers an added token after the model's pieces, unless it is one of them."""
    outside = {t.id: t.content for t in spec.added_tokens if model.pieces.text(t.id) is None}
    whole = _with_pieces(model, outside)
    if isinstance(whole, Unigram) and not whole.float32_sums:
        # A tokenizer.json has no piece that is never matched, so they get the lowest score.
        whole.scores[list(outside)] = unigram.lowest_score(whole)
    return whole


def _appended(model: _Model, texts: Iterable[str]) -> _Model:
    return _with_pieces(model, dict(enumerate(texts, len(model.pieces))))


def _with_pieces(model: _Model, texts: dict[int, str]) -> _Model:
    """A Unigram does not match them until they are given scores."""
    pieces = with_pieces(model.pieces, texts)
    if not isinstance(model, Unigram):
        return replace(model, pieces=pieces)
    unscored = np.full(len(pieces) - len(model.scores), -np.inf)
    return replace(model, pieces=pieces, scores=np.append(model.scores, unscored))
