"""Where a SentencePiece-style vocabulary joins no pieces.

A byte-level tokenizer keeps letters, digits and punctuation apart with its pattern. SentencePiece
does so only while it trains, so its rules are in no pipeline: a new vocabulary gets the default
ones, and an existing one shows its own by the pieces that it has.
"""

from functools import cache
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokenloom.compiler.folding import MARK
from tokenloom.regex import unicode
from tokenloom.regex.charset import CharSet, CodeTable, range_starts
from tokenloom.spec import BPE, Pattern, Spec, Split, Unigram
from tokenloom.training.blueprint import BYTE_PIECES, is_byte_level

Classes = NDArray[np.uint8]

# Each script is a class of characters. These are the others.
_INHERITED = 0
"""A combining mark, which counts as the character before it."""
_NEWER_SCRIPT, _MARK, _ALONE, _COMMON, _DIGIT, _NEWLINE, _RETURN, _SPACE = range(248, 256)
"""`_ALONE` is of the characters that SentencePiece's trainer keeps for itself."""
_SCRIPTS = slice(1, _MARK)
_COMMON_SCRIPT = slice(_COMMON, 256)

# A few odd pieces, such as Gemma's ">▁</", make no rule. In a small vocabulary each piece counts.
_ENOUGH_EXAMPLES = 10
_ENOUGH_SHARE = 0.001


class Boundaries(NamedTuple):
    allowed: NDArray[np.bool_]
    """Whether a character of one class may be followed, within a piece, by one of another."""

    def for_kernel(self, texts: list[str | None]) -> tuple[Classes, Classes, Classes]:
        """The class at the start and at the end of each piece, and the pairs that are ruled out."""
        classes, owners = _classified([text or "" for text in texts])
        firsts, lasts = np.zeros((2, len(texts)), np.uint8)
        starts = np.flatnonzero(np.diff(owners, prepend=-1))
        ends = np.flatnonzero(np.diff(owners, append=-1))
        firsts[owners[starts]], lasts[owners[ends]] = classes[starts], classes[ends]
        return firsts, lasts, (~self.allowed).astype(np.uint8).ravel()

    def word_cut(self) -> Split:
        """Makes words that have one space at most. What is left of a run is a word itself."""
        ends_words = self.allowed[_SCRIPTS, _MARK].any() and not self.allowed[_MARK, _SCRIPTS].any()
        return Split(Pattern("[^▁ ]+[▁ ]?" if ends_words else "[▁ ]?[^▁ ]+"))


def sentencepiece_defaults() -> Boundaries:
    """A piece keeps to one script, and has a space only at its start.

    To Unicode, digits, punctuation and white space are all of the script Common. SentencePiece
    also drops repeated spaces by default. Here they are kept, so a run of them may be a piece.
    """
    allowed = _within_scripts()
    allowed[_MARK, _SCRIPTS] = allowed[_MARK, _COMMON_SCRIPT] = True
    allowed[_COMMON_SCRIPT, _COMMON_SCRIPT] = allowed[_MARK, _MARK] = True
    return _with_combining_marks(allowed)


def shown_by(spec: Spec) -> Boundaries | None:
    """The rules that a vocabulary with space marks has kept to. `None` for any other."""
    model = spec.model
    if not isinstance(model, BPE | Unigram) or is_byte_level(spec):
        return None
    learned = _learned_pieces(model, {token.content for token in spec.added_tokens})
    if not any(MARK in text and len(text) > 1 for text in learned):
        return None
    classes, owners = _classified(learned)
    within = owners[:-1] == owners[1:]
    counts = np.zeros((256, 256), np.int64)
    np.add.at(counts, (classes[:-1][within], classes[1:][within]), 1)
    enough = max(1, min(_ENOUGH_EXAMPLES, _ENOUGH_SHARE * counts.sum()))

    # What holds for the scripts that it has also holds for those that it lacks.
    groups = [_SCRIPTS, *(slice(number, number + 1) for number in range(_MARK, 256))]
    allowed = _within_scripts()
    counts[allowed] = 0
    for left in groups:
        for right in groups:
            allowed[left, right] |= counts[left, right].sum() >= enough
    return _with_combining_marks(allowed)


def _learned_pieces(model: BPE | Unigram, added: set[str]) -> list[str]:
    """Those that came from text, and not from a list, as "<unused7>" does."""
    texts = model.pieces.texts()
    if isinstance(model, BPE):
        is_learned = np.bincount(model.merges[:, 2], minlength=len(texts)) > 0
    else:
        is_learned = np.isfinite(model.scores) & (np.arange(len(texts)) != model.unk_id)
    listed = added.union(BYTE_PIECES)
    return [text for text in compress(texts, is_learned.tolist()) if text and text not in listed]


def _within_scripts() -> NDArray[np.bool_]:
    allowed = np.zeros((256, 256), np.bool_)
    np.fill_diagonal(allowed[_SCRIPTS, _SCRIPTS], True)
    allowed[_COMMON, _COMMON] = True
    return allowed


def _with_combining_marks(allowed: NDArray[np.bool_]) -> Boundaries:
    """They go with any character that goes with some other."""
    allowed[_INHERITED] = allowed.any(axis=0)
    allowed[:, _INHERITED] = allowed.any(axis=1)
    allowed[_INHERITED, _MARK] = allowed[_SCRIPTS, _MARK].any()
    return Boundaries(allowed)


def _classified(texts: list[str]) -> tuple[Classes, NDArray[np.intp]]:
    """The class of each character but the combining marks, and the number of the text it is in."""
    codes = np.frombuffer("".join(texts).encode("utf-32-le"), "<u4")
    table = _classes()
    classes = table.values[np.searchsorted(table.starts, codes, "right") - 1]
    owners = np.repeat(np.arange(len(texts)), [len(text) for text in texts])
    counted = classes != _INHERITED
    return classes[counted], owners[counted]


@cache
def _classes() -> CodeTable:
    """Hiragana and Katakana count as Han, as they do to SentencePiece."""
    scripts = unicode.script_groups()
    han = scripts.values[np.searchsorted(scripts.starts, ord("漢"), "right") - 1]
    overrides = [
        (_COMMON, _property("Common") | _property("Cn") | _property("Co")),
        (_INHERITED, _property("Inherited")),
        (han, _property("Han") | CharSet.of("ー")),
        (_SPACE, unicode.white_space()),
        (_DIGIT, CharSet.of("0123456789０１２３４５６７８９")),
        (_NEWLINE, CharSet.of("\n")),
        (_RETURN, CharSet.of("\r")),
        (_ALONE, CharSet.of("\0\x1f▅")),
        (_MARK, CharSet.of(MARK + " ")),
    ]
    starts = np.union1d(scripts.starts, range_starts(members for _, members in overrides))
    values = scripts.values[np.searchsorted(scripts.starts, starts, "right") - 1]
    values[values == 0] = _NEWER_SCRIPT
    for value, members in overrides:
        values[members.holds(starts)] = value
    return CodeTable(starts, values)


def _property(name: str) -> CharSet:
    members = unicode.regex_property(name)
    assert members is not None
    return members
