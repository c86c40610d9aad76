"""Unicode facts as the references have them, which is never as the host's `unicodedata` does.

The references' parts follow different versions of Unicode, so the tables need not agree with one
another. tools/unicode_tables.py generates them; each is parsed when it is first needed.
"""

from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tokenloom.regex.charset import CharSet, Codes, CodeTable


class CharMapping(NamedTuple):
    """`keys[i]` maps to `chars[ends[i - 1]:ends[i]]`. The keys are sorted."""

    keys: Codes
    ends: Codes
    chars: Codes


def white_space() -> CharSet:
    return _set("property.whitespace")


def word() -> CharSet:
    r"""`\w` in Rust's regex crate."""
    return _set("word")


def oniguruma_word() -> CharSet:
    r"""`\w` in Oniguruma, outside brackets. Inside them it is the POSIX class `word`."""
    return _set("oniguruma_word")


def bert_punctuation() -> CharSet:
    """What BERT splits off as punctuation, ASCII's symbols included."""
    return _set("bert_punctuation")


def bert_control() -> CharSet:
    """What BertNormalizer's `clean_text` deletes."""
    return _set("bert_control")


def nonspacing_marks() -> CharSet:
    """What BertNormalizer's `strip_accents` drops after NFD."""
    return _set("nonspacing_marks")


def combining_marks() -> CharSet:
    """What StripAccents drops."""
    return _set("combining_marks")


def numeric() -> CharSet:
    """What Digits splits off."""
    return _set("numeric")


def regex_property(name: str) -> CharSet | None:
    r"""The general category, script or binary property `\p{name}`, if there is a table for it."""
    key = "property." + name.lower().replace("_", "").replace("-", "").replace(" ", "")
    return _set(key) if key in _lines() else None


def posix_class(name: str) -> CharSet | None:
    """`[[:name:]]` in Oniguruma, if there is such a class."""
    key = f"posix.{name}"
    return _set(key) if key in _lines() else None


@lru_cache(maxsize=256)
def with_other_cases(members: CharSet) -> CharSet:
    """`members` and all that equals one of them under simple case folding."""
    others = _numbers("case_pairs.second")[members.holds(_numbers("case_pairs.first"))]
    return members | CharSet.of("".join(map(chr, others.tolist())))


@cache
def long_folds() -> dict[str, str]:
    """The characters whose full case folding is several characters, such as ß, and the foldings."""
    keys, ends, chars = (column.tolist() for column in _mapping("long_folds"))
    text = "".join(map(chr, chars))
    spans = zip(keys, [0, *ends], ends, strict=False)
    return {chr(key): text[start:end] for key, start, end in spans}


def lowercase() -> CharMapping:
    return _mapping("lowercase")


def decompositions(compatible: bool) -> CharMapping:
    """Full decompositions for NFKD or NFD, without Hangul syllables."""
    return _mapping("nfkd" if compatible else "nfd")


def combining_classes() -> CodeTable:
    return _table("combining")


@cache
def compositions() -> Codes:
    """Sorted rows of first, second and composed character, without exclusions and Hangul."""
    columns = [_numbers(f"compositions.{name}") for name in ("first", "second", "composed")]
    return np.stack(columns, axis=1)


def grapheme_classes() -> CodeTable:
    """What decides the borders of extended grapheme clusters.

    The low four bits count through Other, CR, LF, Control, Extend, ZWJ, Regional_Indicator,
    Prepend, SpacingMark, L, V, T, LV, LVT and Extended_Pictographic. The flags 16, 32 and 64 are
    the Indic_Conjunct_Break values Consonant, Linker and Extend.
    """
    return _table("graphemes")


def script_groups() -> CodeTable:
    """A number for each script that UnicodeScripts tells apart. 0 joins any script."""
    return _table("scripts")


@cache
def _lines() -> dict[str, str]:
    text = Path(__file__).with_name("unicode_tables.txt").read_bytes().decode()
    rows = (line.partition(":") for line in text.split("\n") if not line.startswith("#"))
    return {name: steps for names, _, steps in rows for name in names.split()}


@cache
def _numbers(name: str) -> Codes:
    return np.fromstring(_lines()[name], dtype=np.int64, sep=" ").cumsum().astype(np.uint32)


@cache
def _set(name: str) -> CharSet:
    return CharSet(_numbers(name))


@cache
def _table(name: str) -> CodeTable:
    return CodeTable(_numbers(f"{name}.starts"), _numbers(f"{name}.values").astype(np.uint8))


def _mapping(name: str) -> CharMapping:
    return CharMapping(*(_numbers(f"{name}.{column}") for column in CharMapping._fields))
