"""Refuses a Spec that is far beyond real use, before any of it is compiled."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from math import prod
from typing import cast

from tokenloom import spec
from tokenloom.errors import UnsupportedError
from tokenloom.regex.charset import CharSet
from tokenloom.regex.parser import parse
from tokenloom.regex.syntax import matches_empty, sets_of
from tokenloom.spec.dummy_prefix import as_drop_prefix

MOST_STAGES = 256
MOST_GROWTH = 100_000

# These do not expand their own output again, so any run of them grows a text at most as much as
# NFKD does, which turns U+FDFA into 18 characters.
_UnicodeRule = spec.BaseCharacter | spec.BertNormalizer | spec.Lowercase | spec.NormalForm
_LONGEST_DECOMPOSITION = 18


def check_limits(source: spec.Spec) -> None:
    encoding = (*source.normalizers, *source.pre_tokenizers)
    decoding = source.decoders or ()
    _check_count(encoding, "normalizers and pre-tokenizers")
    _check_count(decoding, "decoders")
    _check_count(source.template.trims, "post-processors")
    # Growth multiplies: forty stages that each double a letter would make a terabyte of one.
    for stages, what in ((encoding, "normalizers and pre-tokenizers"), (decoding, "decoders")):
        if _growth(stages, is_decoding=stages is decoding) > MOST_GROWTH:
            raise UnsupportedError(
                f"its {what} could make a text more than {MOST_GROWTH:,} times as long, "
                "which is the limit"
            )


def _check_count(stages: Sequence[object], what: str) -> None:
    if len(stages) > MOST_STAGES:
        raise UnsupportedError(f"it has more than {MOST_STAGES} {what}, which is the limit")


def _growth(stages: Iterable[spec.Stage], is_decoding: bool) -> float:
    """How many characters one can become, at most."""
    growth = 1.0
    for kind, row in groupby(stages, _kind_of):
        if kind == "replace":
            growth *= _growth_by_replacing(cast(Iterable[spec.Replace], row))
        elif kind == "unicode":
            growth *= _LONGEST_DECOMPOSITION
        else:
            growth *= prod(float(_growth_of(stage, is_decoding)) for stage in row)
    return growth


def _kind_of(stage: spec.Stage) -> str:
    if isinstance(stage, spec.Replace):
        return "replace"
    return "unicode" if isinstance(stage, _UnicodeRule) else "other"


def _growth_by_replacing(stages: Iterable[spec.Replace]) -> float:
    """Replacements multiply only where one can match what an earlier one wrote."""
    written: list[tuple[CharSet, float]] = []
    most = 1.0
    for stage in stages:
        if as_drop_prefix(stage):
            continue
        node = parse(stage.pattern)
        if matches_empty(node):
            growth = most * (len(stage.content) + 1)
        else:
            read = set(sets_of(node))
            fed = (size for chars, size in written if any(chars & members for members in read))
            shortest = len(stage.pattern.text) if stage.pattern.syntax == "literal" else 1
            growth = max(fed, default=1.0) * max(1, len(stage.content) / shortest)
        if growth > 1:
            written.append((CharSet.of(stage.content), growth))
        most = max(most, growth)
    return most


def _growth_of(stage: spec.Stage, is_decoding: bool) -> int:
    match stage:
        case spec.ByteLevel() if not is_decoding:
            return 5
        case spec.Metaspace() if not is_decoding:
            return 2
        case spec.Prepend(text):
            return len(text) + 1
        case spec.Precompiled(charsmap) | spec.SentencePieceNormalizer(charsmap):
            return max(map(len, replacements_of(charsmap).split(b"\0"))) + 1
        case spec.SentencePieceDecoder(unk_surface=surface, denormalization=rules):
            return (len(surface) + 1) * _growth_of(spec.Precompiled(rules), is_decoding)
        # An empty text is found between any two characters.
        case spec.BPEDecoder(suffix="") | spec.CTC(word_delimiter_token=""):
            return 3
    return 1


def replacements_of(charsmap: bytes) -> bytes:
    """What follows the trie of a character map: texts that each end in a NUL."""
    return charsmap[4 + int.from_bytes(charsmap[:4], "little") :]
