"""The stages before a new model, as `train`'s options choose them."""

import re
from typing import Literal

from msgspec.structs import replace

from tokenloom._util.arguments import check_choice, check_text
from tokenloom.errors import FormatError, InputError
from tokenloom.formats.tiktoken.registry import LLAMA3_PATTERN, O200K_PATTERN
from tokenloom.regex import unicode
from tokenloom.regex.parser import parse
from tokenloom.spec import BPE, ByteLevel, Digits, NormalForm, Pattern, PreTokenizer, Spec, Split
from tokenloom.spec.kinds import Kind, blank_spec
from tokenloom.training.alphabet import bytes_of

Normalize = Literal["nfc", "nfkc"]

# Llama 3's pattern is cl100k's without the possessive quantifiers, which Oniguruma reads otherwise.
_NAMED_PATTERNS = {"cl100k": LLAMA3_PATTERN, "o200k": O200K_PATTERN}
_DIGIT_GROUPS, _ONE_DIGIT = r"\p{N}{1,3}", r"\p{N}"
_PHRASE_PATTERN = (
    r"[^\S\r\n]?[^\s\p{N}]+(?: [^\s\p{N}]+)*[\r\n]*|\p{N}{1,3}|\s*[\r\n]+|\s+(?!\S)|\s+"
)
"""Words that single spaces join, up to a number or a line's end. The rest is as in o200k."""
_MOST_WORDS = 4
"""Longer superwords are mostly the boilerplate of one corpus."""


def of_kind(
    kind: Kind, pattern: str | None, normalize: Normalize | None, split_digits: bool
) -> Spec:
    """The kind's pipeline with these options, around a model with no pieces."""
    spec = blank_spec(kind)
    if normalize is not None:
        check_choice(normalize, "normalize", ("nfc", "nfkc"))
        form = NormalForm("NFC" if normalize == "nfc" else "NFKC")
        spec = replace(spec, normalizers=(form, *spec.normalizers))
    if kind == "byte-bpe":
        stages = _byte_level("o200k" if pattern is None else pattern, split_digits)
        return replace(spec, pre_tokenizers=stages)
    if pattern is not None:
        raise InputError(f"pattern is for the kind 'byte-bpe'; {kind!r} has its own rules")
    if split_digits and kind == "word":
        return replace(spec, pre_tokenizers=(*spec.pre_tokenizers, Digits(individual_digits=True)))
    return spec


def has_no_digit(piece: str) -> bool:
    """For the kinds with no pattern, which keep digits apart by learning no piece with one."""
    digits = unicode.numeric()
    return not any(ord(character) in digits for character in piece)


def with_phrases(spec: Spec) -> tuple[Spec, Spec]:
    """SuperBPE's two pipelines: for learning the usual tokens, and for superwords and encoding.

    The first cuts wherever the second does, so that encoding can reach all that it learns.
    """
    match spec.model, spec.pre_tokenizers:
        case BPE(end_of_word_suffix=""), [*_, ByteLevel(add_prefix_space=False)]:
            phrases = Split(Pattern(_PHRASE_PATTERN))
            return (
                replace(spec, pre_tokenizers=(phrases, *spec.pre_tokenizers)),
                replace(spec, pre_tokenizers=(phrases, ByteLevel())),
            )
    raise InputError("superwords need a byte-level BPE that adds no space, such as 'byte-bpe'")


def may_be_superword(piece: str) -> bool:
    """Numbers keep the tokens that the first pattern gave them."""
    text = bytes_of(piece).decode(errors="ignore")
    return len(text.split()) <= _MOST_WORDS and has_no_digit(text)


def _byte_level(pattern: str, split_digits: bool) -> tuple[PreTokenizer, ...]:
    check_text(pattern, "pattern")
    if named := _NAMED_PATTERNS.get(pattern):
        named = named.replace(_DIGIT_GROUPS, _ONE_DIGIT) if split_digits else named
        return Split(Pattern(named)), ByteLevel()
    digits = (Digits(individual_digits=True),) if split_digits else ()
    if pattern == "gpt2":
        return *digits, ByteLevel(use_regex=True)
    # As a regex, a mistyped name would match nothing, and each document would be one word.
    if re.fullmatch(r"[\w-]*", pattern):
        raise InputError(f"pattern must be a regex, 'gpt2', 'cl100k' or 'o200k', not {pattern!r}")
    try:
        parse(Pattern(pattern))
    except FormatError as error:
        raise InputError(f"pattern: {error}") from None
    return Split(Pattern(pattern)), *digits, ByteLevel()
