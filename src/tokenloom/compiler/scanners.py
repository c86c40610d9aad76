"""Which splits the SIMD scanners can do, and the character classes that they need for it.

A scanner is hand-written code that finds the words of one well-known pattern, 64 characters at a
time. It is used for a pattern if the two compile to the same DFA, however the pattern is written.
It hands the rare cases back to the pattern's own DFA: characters of the class `HARD`, very long
words, and spaces at the end of a text. So patterns that differ only in those share a scanner.
"""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache, reduce
from typing import NamedTuple

from tokenloom._kernel import Grammar
from tokenloom.errors import UnsupportedError
from tokenloom.regex import unicode
from tokenloom.regex.charset import CharSet, CodeTable, code_table
from tokenloom.regex.dfa import Dfa, compile_dfa
from tokenloom.regex.fusion import fuse_isolated
from tokenloom.regex.parser import parse
from tokenloom.regex.syntax import Chars, Node, Repeat, concat, either
from tokenloom.spec import Pattern

# The bits of kernel/simd/grammar.h.
LETTER, NUMBER, SPACE, NEWLINE, UPPER, LOWER, HARD = (1 << bit for bit in range(7))
DROPPED, ALONE, OPENS_WORD, OTHER_RUN = (1 << bit for bit in range(4))

GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"

_ANY_CASE = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_ASCII_CASE = r"(?:'[sS]|'[tT]|'[rR][eE]|'[vV][eE]|'[mM]|'[lL][lL]|'[dD])"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_THREES = r"\p{N}{1,3}"
_ONES = r"\p{N}"
_HAN = "[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]"


def _cl100k(contraction: str, digits: str, spaces: str = _SPACES) -> tuple[str]:
    words = rf"{contraction}|[^\r\n\p{{L}}\p{{N}}]?\p{{L}}+"
    return (rf"{words}|{digits}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|{spaces}",)


def _cased(suffix: str, digits: str) -> tuple[str]:
    upper = r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
    lower = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
    words = f"{upper}*{lower}+{suffix}|{upper}+{lower}*{suffix}"
    return (rf"{words}|{digits}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{_SPACES}",)


_DEEPSEEK = (
    _THREES,
    f"{_HAN}+",
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^"""
    "\r\n"
    r"\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*|" + _SPACES,
)

KNOWN: tuple[tuple[Grammar, tuple[str, ...]], ...] = (
    (Grammar.GPT2, (GPT2,)),
    (Grammar.CL100K, _cl100k(_ANY_CASE, _THREES)),
    (Grammar.CL100K, _cl100k(_ANY_CASE, _THREES, rf"\s+\z|{_SPACES}")),
    (Grammar.CL100K, _cl100k(_ASCII_CASE, _THREES)),
    (Grammar.QWEN, _cl100k(_ANY_CASE, _ONES)),
    (Grammar.QWEN, _cl100k(_ASCII_CASE, _ONES)),
    (Grammar.O200K, _cased(f"{_ANY_CASE}?", _THREES)),
    (Grammar.O200K, _cased(f"{_ASCII_CASE}?", _THREES)),
    (Grammar.TEKKEN, _cased("", _ONES)),
    (Grammar.DEEPSEEK, _DEEPSEEK),
)
"""What each scanner does, as a series of patterns that each isolate their matches."""


class Scanned(NamedTuple):
    """A split whose words are the matches of `dfa`, and the scanner that finds the same ones."""

    dfa: Dfa
    grammar: Grammar
    classes: CodeTable


def find_scanner(patterns: tuple[Pattern, ...]) -> Scanned | None:
    """The scanner for splitting by each of `patterns` in turn, if there is one."""
    size = sum(len(pattern.text) for pattern in patterns)
    # Compiling a candidate takes milliseconds, so the one nearest in length is tried first.
    candidates = sorted(
        (known for known in KNOWN if len(known[1]) == len(patterns)),
        key=lambda known: abs(sum(map(len, known[1])) - size),
    )
    dfa = _fused(patterns) if candidates and size > len(GPT2) // 2 else None
    for grammar, texts in candidates:
        if dfa and dfa == _fused(tuple(map(Pattern, texts))):
            return Scanned(dfa, grammar, _classes(grammar))
    return None


@cache
def word_scanner(
    dropped: CharSet, alone: CharSet, opens_word: CharSet, other_run: CharSet
) -> Scanned:
    """Words are runs of `other_run`, or of characters in no set. The sets must not overlap."""
    plain = Chars(~(dropped | alone | opens_word | other_run))
    opened = concat([Chars(opens_word), Repeat(plain, 0, None)])
    node = either([Chars(alone), opened, Repeat(Chars(other_run), 1, None), Repeat(plain, 1, None)])
    bits = [(DROPPED, dropped), (ALONE, alone), (OPENS_WORD, opens_word), (OTHER_RUN, other_run)]
    return Scanned(compile_dfa(node), Grammar.WORDS, code_table(bits))


@cache
def _fused(patterns: tuple[Pattern, ...]) -> Dfa | None:
    """One DFA for splitting by each pattern in turn, or `None` if there is no such DFA."""

    def fuse(first: Node | None, second: Node | None) -> Node | None:
        return first and second and fuse_isolated(first, second)

    nodes: Iterable[Node | None] = map(parse, patterns)
    with suppress(UnsupportedError):  # Only what a DFA can run has a scanner.
        if node := reduce(fuse, nodes):
            return compile_dfa(node)
    return None


def _members(char_class: str) -> CharSet:
    node = parse(Pattern(char_class))
    assert isinstance(node, Chars)
    return node.set


@cache
def _classes(grammar: Grammar) -> CodeTable:
    """Each character's bits, with the meanings that kernel/simd/grammar.h gives them."""
    letters, numbers, spaces = _members(r"\p{L}"), _members(r"\p{N}"), unicode.white_space()
    common = [(NUMBER, numbers), (SPACE, spaces), (NEWLINE, CharSet.of("\r\n"))]
    if grammar == Grammar.GPT2:
        return code_table([*common, (LETTER, letters)])
    # The long s is the one character outside ASCII that can be part of a contraction.
    long_s = CharSet.of("ſ")
    if grammar in (Grammar.CL100K, Grammar.QWEN):
        return code_table([*common, (LETTER, letters), (HARD, long_s)])
    marks = _members(r"\p{M}")
    if grammar == Grammar.DEEPSEEK:
        han, wordy = _members(_HAN), letters | marks
        known = wordy | numbers | spaces | (_members(r"[\p{P}\p{S}]") - han)
        return code_table([*common, (LETTER, wordy - han), (UPPER, wordy & han), (HARD, ~known)])
    upper, lower = _members(r"[\p{Lu}\p{Lt}]"), _members(r"\p{Ll}") - long_s
    cases = [(LETTER, (letters | marks) - long_s), (UPPER, upper), (LOWER, lower)]
    return code_table([*common, *cases, (HARD, marks | long_s)])
