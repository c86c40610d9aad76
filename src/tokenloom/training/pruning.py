"""Cutting a vocabulary down to the tokens that suit a text.

Merges and scores stay as they were, so a word keeps its split unless it used a token that is gone.
"""

import dataclasses
import re
import warnings
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from tokenloom._kernel import Segmenter, Strings, WordCounts
from tokenloom.errors import InputError, UnsupportedError
from tokenloom.spec import BPE, Model, Spec, Unigram, WordLevel, WordPiece
from tokenloom.spec.ranked import canonical_merges
from tokenloom.spec.vocabulary import Vocabulary
from tokenloom.training import boundaries, unigram
from tokenloom.training.blueprint import BYTE_PIECES, falls_back_to_bytes, is_byte_level
from tokenloom.training.counting import count_words, word_splitter
from tokenloom.training.merges import affixes
from tokenloom.training.options import Options, checked_size
from tokenloom.training.reachability import reachable
from tokenloom.training.renumbering import ids_in_use, keeping, model_keeping
from tokenloom.training.segmenting import usage

Mask = NDArray[np.bool_]
"""For each piece."""

_ROLES = ("system", "user", "assistant", "tool")
_JINJA_TAG = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}", re.DOTALL)
_JINJA_STRING = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")


def prune(spec: Spec, documents: Iterable[str | bytes], size: int, options: Options) -> Spec:
    """A Spec with `size` tokens, in their old order."""
    model, old_size = spec.model, Vocabulary(spec).size
    if isinstance(model, WordLevel):
        raise UnsupportedError(
            "a WordLevel model cannot be pruned: a dropped word would be unknown"
        )
    if checked_size("vocab_size", size) > old_size:
        raise InputError(f"vocab_size={size} is more than the tokenizer's {old_size} tokens")

    in_use, candidates = ids_in_use(spec), reachable(spec)
    required = _alphabet(spec, candidates)
    required[[id for id in in_use if id < len(required)]] = True
    halves = _halves(model, candidates) if isinstance(model, BPE) else {}
    for id, pair in halves.items():
        if required[id]:
            required[pair] = True
    outside = [id for id in in_use if id >= len(required)]
    fewest = int(required.sum()) + len(outside)
    if size < fewest:
        raise InputError(
            f"vocab_size={size} is too small: it takes {fewest} to keep the {len(in_use)} added "
            "and named tokens, and an alphabet with which the same texts can be encoded"
        )

    splitter = word_splitter(spec, boundaries.shown_by(spec))
    [words] = count_words([splitter], documents, options, stacklevel=3)
    optional, room = candidates & ~required, size - fewest
    words = _with_template_words(words, splitter, options)
    if isinstance(model, BPE):
        kept = _prune_bpe(words, model, halves, required, optional, room, options)
    else:
        kept = _prune_in_rounds(words, model, required, optional, room, options)
    ids = [*np.flatnonzero(kept).tolist(), *outside]
    if len(ids) < size:
        warnings.warn(
            f"only {len(ids)} tokens are left of the {size} asked for: no text gives the others",
            stacklevel=3,
        )
    return keeping(spec, ids)


def _with_template_words(words: WordCounts, splitter: Spec, options: Options) -> WordCounts:
    """A chat model knows its format by words such as "assistant", so their tokens go first."""
    sources = [source for _, source in splitter.settings.chat_templates]
    if not sources:
        return words
    texts = [*_ROLES, *(text for source in sources for text in _written_by(source))]
    [more] = count_words([splitter], texts, _quietly(options))
    counts = np.append(words.counts(), np.full(len(more), words.counts().sum(), np.uint64))
    both = (each.words[at] for each in (words, more) for at in range(len(each)))
    return WordCounts(Strings(both), counts)


def _written_by(template: str) -> Iterator[str]:
    """The text between the tags of a Jinja template, and the strings within them."""
    yield from _JINJA_TAG.split(template)
    for tag in _JINJA_TAG.findall(template):
        for string in _JINJA_STRING.findall(tag):
            yield re.sub(r"\\(.)", lambda found: found[1].replace("n", "\n"), string[1:-1])


def _quietly(options: Options) -> Options:
    return dataclasses.replace(options, progress=lambda stage, done, total: None)


def _alphabet(spec: Spec, candidates: Mask) -> Mask:
    """The pieces without which some text would become unknown, or be taken for a byte's name."""
    model = spec.model
    texts = [text or "" for text in model.pieces.texts()]
    if falls_back_to_bytes(model):
        # A model has hardly seen the bytes of ASCII, so their characters stay too.
        needed = {*BYTE_PIECES, "▁", *map(chr, range(128))}
        return np.array([text in needed for text in texts])
    prefix, suffix = affixes(model)
    bare = (text.removeprefix(prefix).removesuffix(suffix) or text for text in texts)
    is_single = np.array([len(text) == 1 for text in bare])
    if isinstance(model, BPE) or is_byte_level(spec):
        return is_single
    # Without merges, a longer piece can be the only one that has some character.
    known = {texts[id] for id in np.flatnonzero(is_single).tolist()}
    has_other = [not known.issuperset(_symbols(text, prefix)) for text in texts]
    return np.array(candidates & (is_single | np.array(has_other)), np.bool_)


def _symbols(piece: str, prefix: str) -> list[str]:
    """The characters of a piece, with the prefix on those that continue a word."""
    first = len(prefix) + 1 if piece.startswith(prefix) else 1
    return [piece[:first], *(prefix + character for character in piece[first:])]


def _halves(model: BPE, candidates: Mask) -> dict[int, list[int]]:
    """The tokens from which each is merged. A token comes before its halves."""
    if any(affixes(model)):
        # Canonical merges are not known with affixes, so this takes the halves of every merge.
        rows = model.merges[candidates[model.merges].all(axis=1)]
    else:
        ids = np.flatnonzero(candidates).tolist()
        canonical = canonical_merges(model.pieces, model.merges, ids, model.ranks)
        rows = model.merges[list(canonical.values())]
    halves: dict[int, list[int]] = {}
    for left, right, id in rows.tolist():
        halves.setdefault(id, []).extend((left, right))
    texts, prefix = model.pieces.texts(), model.continuing_subword_prefix
    longest_first = sorted(halves, key=lambda id: -len((texts[id] or "").removeprefix(prefix)))
    return {id: halves[id] for id in longest_first}


def _prune_bpe(
    words: WordCounts,
    model: BPE,
    halves: dict[int, list[int]],
    required: Mask,
    optional: Mask,
    room: int,
    options: Options,
) -> Mask:
    """Keeps the tokens that are formed most often, be it only on the way to a longer one.

    Each time saves one token. A token's halves are formed at least as often as it is, and they go
    first in a tie, so no token is kept without its halves. Other ties go to the lower id, which
    was the more frequent in the model's own corpus.
    """
    formed: list[float] = usage(words, model, options).tolist()
    earliest, depth = list(range(len(formed))), [0] * len(formed)
    for id, pair in halves.items():
        for half in pair:
            formed[half] += formed[id]
            earliest[half] = min(earliest[half], earliest[id])
            depth[half] = max(depth[half], depth[id] + 1)
    optional = optional.copy()
    optional[[half for pair in halves.values() for half in pair]] = True
    order = np.lexsort((np.negative(depth), np.array(earliest), np.negative(formed)))
    kept = required.copy()
    kept[order[(optional & ~required)[order]][:room]] = True
    return kept


def _prune_in_rounds(
    words: WordCounts,
    model: WordPiece | Unigram,
    required: Mask,
    optional: Mask,
    room: int,
    options: Options,
) -> Mask:
    """The text of a dropped piece goes to other pieces, so their use is counted again and again."""
    ids = np.flatnonzero(required | optional)
    fixed = int(required.sum())
    sizes = unigram.schedule(len(ids) - fixed, room)[1:]
    for done, size in enumerate(sizes):
        options.progress("pruning", done, len(sizes))
        current = model_keeping(model, ids.tolist())
        saved = usage(words, current, _quietly(options)) * _tokens_saved(current)
        saved[required[ids]] = np.inf
        prior = -model.scores[ids] if isinstance(model, Unigram) else ids
        ids = np.sort(ids[np.lexsort((prior, -saved))[: fixed + size]])
    options.progress("pruning", len(sizes), len(sizes))
    return np.isin(np.arange(len(required)), ids)


def _tokens_saved(model: Model) -> NDArray[np.float64]:
    """By one use of each piece. Most pieces of WordPiece give way to two, and so save one."""
    saved = np.ones(len(model.pieces))
    if isinstance(model, Unigram):
        ids = np.flatnonzero(np.isfinite(model.scores)).astype(np.uint32)
        sizes = Segmenter(model.pieces, ids, model.scores[ids]).replacement_sizes()
        saved[ids] = np.maximum(sizes - 1.0, 1)
    return saved
