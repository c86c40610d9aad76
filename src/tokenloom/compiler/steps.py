"""A Spec's normalizers and pre-tokenizers, broken down into the few things that the kernel does."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from tokenloom import spec
from tokenloom._kernel import When
from tokenloom.compiler import scanners
from tokenloom.compiler.rules import CharacterNormalizer
from tokenloom.regex import unicode
from tokenloom.regex.charset import CharSet
from tokenloom.spec import Pattern
from tokenloom.spec.dummy_prefix import DropPrefix, as_drop_prefix

SPACE = Pattern(" ", "literal")


class Prefix(Struct, frozen=True):
    text: str
    when: When


class SplitAtChars(Struct, frozen=True):
    """A `Split` whose matches are single characters."""

    members: CharSet
    behavior: spec.Behavior


class Words(Struct, frozen=True):
    """A split that needs no pattern. A word is a run of the characters that are in no set."""

    dropped: CharSet = CharSet()
    """These end a word and belong to none, as BERT's white space does."""
    alone: CharSet = CharSet()
    """Each of these is a word, as BERT's punctuation is."""
    opens_word: CharSet = CharSet()
    """Each of these starts a word, as "▁" does."""
    other_run: CharSet = CharSet()
    """A run of these is a word of its own, as a run of digits can be."""


Step = (
    CharacterNormalizer
    | DropPrefix
    | Prefix
    | SplitAtChars
    | Words
    | spec.FixedLength
    | spec.Replace
    | spec.SentencePieceNormalizer
    | spec.Split
    | spec.Strip
    | spec.UnicodeScripts
)
"""Here `ByteLevel` only maps bytes, and `SentencePieceNormalizer` leaves spaces as spaces."""


def normalizing_steps(normalizers: Iterable[spec.Normalizer]) -> Iterator[Step]:
    for normalizer in normalizers:
        match normalizer:
            case spec.Prepend(text):
                if text:
                    yield Prefix(text, When.ALWAYS)
            case spec.SentencePieceNormalizer(space=space) if space != " ":
                yield normalizer
                yield spec.Replace(SPACE, space)
            case _:
                yield as_drop_prefix(normalizer) or normalizer


def splitting_steps(pre_tokenizers: Iterable[spec.PreTokenizer]) -> Iterator[Step]:
    for stage in pre_tokenizers:
        match stage:
            case spec.BertPreTokenizer():
                yield Words(dropped=unicode.white_space(), alone=unicode.bert_punctuation())
            case spec.ByteLevel():
                yield from _byte_level(stage)
            case spec.CharDelimiterSplit(delimiter):
                yield Words(dropped=CharSet.of(delimiter))
            case spec.Digits(individual_digits=True):
                yield Words(alone=unicode.numeric())
            case spec.Digits():
                yield Words(other_run=unicode.numeric())
            case spec.Metaspace():
                yield from _metaspace(stage)
            case spec.Punctuation(behavior):
                yield SplitAtChars(unicode.bert_punctuation(), behavior)
            case spec.Whitespace():
                yield Words(dropped=unicode.white_space(), other_run=unicode.word())
            case spec.WhitespaceSplit():
                yield Words(dropped=unicode.white_space())
            case _:
                yield stage


def _byte_level(stage: spec.ByteLevel) -> Iterator[Step]:
    if stage.add_prefix_space:
        yield Prefix(" ", When.IF_MISSING)
    if stage.use_regex:
        yield spec.Split(Pattern(scanners.GPT2))
    yield spec.ByteLevel()


def _metaspace(stage: spec.Metaspace) -> Iterator[Step]:
    yield spec.Replace(SPACE, stage.replacement)
    if stage.prepend_scheme != "never":
        always = stage.prepend_scheme == "always"
        yield Prefix(stage.replacement, When.IF_MISSING if always else When.IF_MISSING_AT_START)
    if stage.split:
        yield Words(opens_word=CharSet.of(stage.replacement))
