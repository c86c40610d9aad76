"""Fitting a Unigram model.

BPE proposes more pieces than are wanted. Then two steps take turns: each piece's probability is set
to its share of the corpus's best split, and the pieces that save the fewest tokens are dropped.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from tokenloom._kernel import ID_LIMIT, Pieces, Segmenter, Strings, WordCounts
from tokenloom.spec import Unigram
from tokenloom.training import merges
from tokenloom.training.alphabet import symbol_counts
from tokenloom.training.options import Options

BYTE_NAME_CHARACTERS = frozenset("<0x>123456789ABCDEF")
"""With these in the alphabet, "<0x41>" in a text is never taken for the piece of a byte."""

_LONGEST = 16
_SURPLUS = 2
_KEPT_SHARE = 0.75
_FITS_A_ROUND = 2
# Readers of `tokenizer.json` agree on the value of a number that is this short.
_DECIMALS = 6


def fit(
    words: WordCounts, start: Unigram, alphabet: Sequence[str], count: int, options: Options
) -> tuple[Pieces, NDArray[np.float64]]:
    """The pieces of `start`, which include the alphabet, and up to `count` more, with scores."""
    first = [text or "" for text in start.pieces.texts()]
    seeds = merges.learn(words, start, *seeding(start, count, options))
    texts = first + seeds.pieces
    pool = Pieces(Strings(texts))

    # The candidates are the alphabet, which is never dropped, and then the seeds.
    seen = symbol_counts(words)
    fixed = len(alphabet)
    ids = np.array([*map(pool.find, alphabet), *range(len(first), len(texts))], np.uint32)
    usage = np.append(np.array([seen.get(text, 0) for text in alphabet], np.uint64), seeds.counts)
    sizes = schedule(len(seeds.pieces), count)
    for done, size in enumerate(sizes):
        options.progress("pruning", done, len(sizes))
        if fixed + size < len(ids):
            kept = _most_useful(Segmenter(pool, ids, _scores(usage)), usage, fixed, size)
            ids, usage = ids[kept], usage[kept]
        for _ in range(_FITS_A_ROUND):
            usage = Segmenter(pool, ids, _scores(usage)).usage(words, options.threads)
    options.progress("pruning", len(sizes), len(sizes))

    fitted = _scores(usage)
    # A reserved piece scores below any other way to split a byte's six-character name.
    scores = np.full(len(texts), np.floor(6 * fitted.min()) - 1)
    scores[ids] = fitted
    learned = ids[fixed:][np.argsort(-fitted[fixed:], kind="stable")]
    order = [*range(len(first)), *learned.tolist()]
    return Pieces(Strings(texts[id] for id in order)), scores[order]


def fit_new(
    words: WordCounts,
    model: Unigram,
    counts: NDArray[np.uint64],
    required: int,
    count: int,
    options: Options,
) -> Unigram:
    """Scores the model's last pieces, and keeps `count` of them. Every old score stays.

    `counts` are a first guess at the use of those pieces, of which the first `required` stay.
    """
    old = len(model.pieces) - len(counts)
    old_ids = np.flatnonzero(np.isfinite(model.scores[:old])).astype(np.uint32)
    new_ids = np.arange(old, len(model.pieces), dtype=np.uint32)
    # The unknown token's score follows the lowest one, so a lower one would change other text.
    lowest = lowest_score(model)
    texts = [text or "" for text in model.pieces.texts()]

    def segmenter(scores: NDArray[np.float64]) -> Segmenter:
        ids = np.append(old_ids, new_ids)
        return Segmenter(model.pieces, ids, np.append(model.scores[old_ids], scores))

    def scored(used: NDArray[np.uint64], total: int) -> NDArray[np.float64]:
        scores = np.log((used + 0.5) / max(total, int(used.sum()), 1)).round(_DECIMALS)
        single: NDArray[np.float64] = scores.astype(np.float32).astype(np.float64)
        return np.maximum(single if model.float32_sums else scores, lowest)

    scores = scored(counts, int(words.counts().sum()))
    sizes = schedule(len(counts), count)
    for done, size in enumerate(sizes):
        options.progress("pruning", done, len(sizes))
        usage = segmenter(scores).usage(words, options.threads)
        scores = scored(usage[len(old_ids) :], int(usage.sum()))
        fitted = segmenter(scores)
        saved = (usage * (fitted.replacement_sizes() - 1.0))[len(old_ids) :]
        saved[:required] = np.inf
        # A piece that loses even on its own text would never be used. Dropping others cannot
        # make a piece lose.
        own = WordCounts(Strings(texts[id] for id in new_ids), np.ones(len(new_ids), np.uint64))
        usable = fitted.usage(own, options.threads)[len(old_ids) :] > 0
        best = np.argsort(-saved, kind="stable")
        kept = np.sort(best[usable[best]][:size])
        new_ids, scores = new_ids[kept], scores[kept]
    options.progress("pruning", len(sizes), len(sizes))
    pieces = Pieces(Strings(texts[:old] + [texts[id] for id in new_ids]))
    return structs.replace(model, pieces=pieces, scores=np.append(model.scores[:old], scores))


def seeding(start: Unigram, count: int, options: Options) -> tuple[int, Options]:
    """How many candidates BPE is to propose for `count` pieces, and with which options."""
    longest = options.max_token_length or _LONGEST
    wanted = min(count * _SURPLUS, ID_LIMIT - 1 - len(start.pieces))
    return wanted, replace(options, max_token_length=longest + 1)


def lowest_score(model: Unigram) -> float:
    return float(model.scores[np.isfinite(model.scores)].min(initial=0))


def schedule(seeds: int, count: int) -> list[int]:
    """The sizes by which to get from `seeds` pieces down to `count`, both included."""
    sizes = [seeds]
    while sizes[-1] > count:
        sizes.append(max(count, int(sizes[-1] * _KEPT_SHARE)))
    return sizes


def _scores(usage: NDArray[np.uint64]) -> NDArray[np.float64]:
    smoothed = usage + 0.5
    scores: NDArray[np.float64] = np.log(smoothed / smoothed.sum())
    return scores.round(_DECIMALS)


def _most_useful(
    segmenter: Segmenter, usage: NDArray[np.uint64], fixed: int, size: int
) -> NDArray[np.intp]:
    """The places of the first `fixed` candidates, and of the `size` others that save most."""
    saved = usage * (segmenter.replacement_sizes() - 1.0)
    saved[:fixed] = np.inf
    return np.sort(np.argsort(-saved, kind="stable")[: fixed + size])
