import contextlib
import re

import pytest

from tests.support.patterns import assert_same_matches, dfa_of, isolated, random_texts
from tokenloom.errors import FormatError, UnsupportedError
from tokenloom.regex.automata import compile_pattern
from tokenloom.regex.charset import CharSet
from tokenloom.regex.parser import parse
from tokenloom.regex.syntax import Chars, Concat, Either, Repeat, matches_empty
from tokenloom.spec import Pattern

BOTH = ("oniguruma", "rust")
TEXTS = (
    *("aAkK\u212a", "ßẞssSSſ", "İi\u0307ıI", "ǅǆǄσςΣ", "a²\u200d_", "-]^&[\\/<", "a{1{,}", "aaaaa"),
    *("\a\v\x1b\f", "a\r\nb\n", "\na\n\n", "1234567", "éÉ中fF", "a b$"),
    *random_texts(0, 40),
)
COMMON = r"""
    (?i)\p{Lu} (?i)\P{Lu} (?i)[^\p{Lu}] (?i)[^ß] (?i)i (?i)[a-z]+ (?i)ǅ (?i)σ (?i)[^[^k]] (?i)s{2}
    (?i)[[^k]&&[a-z]] (?i)a|k (?i:'s) (?i)a(?-i:k) \w [\w] [^\w] [\W] \W \d \h \H \s \b. .\B ^. .$
    \A. .\z (?m)^. (?m).$ (?m). . ^.* [\s-] [a-c-e] [^]] [\]] [a&b] [a^] [\^-a] } ] \- \/ \_ \e
    [\a\v\f] \x61 \x{4e2d} \u00e9 [\x00-\x7f] \p{Uppercase_Letter} \p{han} (?<name>a) a{,2} a{2}?
    a{1,2}? a+? a++a a?+a a*+. \p{N}{1,3}+ a{2}+ (?<=a). (?<!a). .(?=\s|$) .(?!a) (a|aa)(?!a)
    [[:alpha:]] [[:^alnum:]] [[:ascii:]] [[:blank:]] [[:cntrl:]] [[:digit:]] [[:graph:]] [[:lower:]]
    [[:print:]] [[:punct:]] [[:space:]] [[:upper:]] [[:word:]] [[:xdigit:]]
    (.)\1+ (?<n>a)\k<n> (a)|(k)\2 .(?=aA) (?<=aA). (?<!a+). (?<=(.))\1 (?>a|aa)A (?:aa)++a (?>a+)a
    (?:a*)* (?:a?s?)+ .\Z \R a(?#note)+ (?x)a#note
"""
ONLY_ONIGURUMA = (
    r"a{1 a{,} \p{^L} \P{^L} a(?i)a|k (a(?i)a|k)k \< a+* a{2}{2} a*b|a*k a+k?a+ (?:|a)*A"
)
MALFORMED = r"(a a) [a [] [a- a\ *a a|+ [z-a] \p{L \x{110000} \x{zz} \u12 \ud800 (? (?<a"
ONLY_RUST = r"\pL (?P<name>a) (?s). \u{61} \U00000061 \xe9 (?i)ß (?i)ss (?i)[\w] \B.*"
ONLY_RUST += r" (?P<n>a)(?P=n)"


@pytest.mark.parametrize(
    ("pattern", "syntax"),
    [(pattern, "oniguruma") for pattern in f"{COMMON} {ONLY_ONIGURUMA}".split()]
    + [(pattern, "rust") for pattern in f"{COMMON} {ONLY_RUST}".split()],
)
def test_a_construct_means_what_its_engine_says(pattern, syntax):
    assert_same_matches(pattern, syntax, TEXTS)


@pytest.mark.parametrize("syntax", BOTH)
def test_free_spacing(syntax):
    assert_same_matches("(?x) a + # a run\n | [ k] \\  b | (?-x: )", syntax, TEXTS)


def test_a_plus_after_counts_depends_on_the_dialect():
    assert isolated(dfa_of(r"\p{N}{1,3}+", "oniguruma"), "1234567") == ["1234567"]
    assert isolated(dfa_of(r"\p{N}{1,3}+", "rust"), "1234567") == ["123", "456", "7"]


def test_a_literal_has_no_syntax():
    assert isolated(dfa_of("[.", "literal"), "[a[.[.") == ["[a", "[.", "[."]


def test_trees_can_be_built_by_hand():
    a, b = Chars(CharSet.of("a")), Chars(CharSet.of("b"))
    assert {parse(Pattern("(a)b|a+"))} == {Either((Concat((a, b)), Repeat(a, 1, None)))}
    assert Concat((a, b)) != Either((a, b))


def test_matches_empty():
    for pattern in ("", "a*", "a|", "^", "(?!a)b?"):
        assert matches_empty(parse(Pattern(pattern))), pattern
    for pattern in ("a", "a*b", "a|b+", "^a"):
        assert not matches_empty(parse(Pattern(pattern))), pattern


@pytest.mark.parametrize(
    ("pattern", "syntaxes", "construct", "position"),
    [
        (r"\1(a)", BOTH, "no group that ends before it", 0),
        (r"(?i)(a)\1", BOTH, "ignores case", 7),
        (r"(?<n>a)(?<n>b)\k<n>", BOTH, "several groups", 14),
        (r"(a)(?<!\1)", BOTH, "backreference in a lookbehind", 3),
        (r"(?<!\ba+).", BOTH, "varying length", 0),
        ("(?<!a*).", BOTH, "can be empty", 0),
        (r"(?=(a+))\1", ["rust"], "several ways", 0),
        ("(?:|a){2,3}", BOTH, "prefers to be empty", 6),
        ("(?:|a)*", ["rust"], "prefers to be empty", 6),
        (r"(a?)*\1", BOTH, "can be empty", 4),
        ("(?(1)a|b)", BOTH, "conditional", 0),
        ("(?u)a", BOTH, "flag 'u'", 0),
        (r"a\K", BOTH, r"escape \K", 1),
        (r"\p{InThai}", BOTH, "property 'InThai'", 0),
        (r"[\d-a]", BOTH, "range", 1),
        ("a{1001}", BOTH, "above 1000", 1),
        ("a{" + "9" * 5000 + "}", BOTH, "above 1000", 1),
        ("(" * 500, BOTH, "nesting", 40),
        ("[" * 500, BOTH, "nesting", 40),
        ("a" + "{1}" * 500, ["oniguruma"], "repeat of a repeat", 7),
        ("(?i)ß", ["oniguruma"], "folds", 4),
        ("(?i)'st", ["oniguruma"], "folds", 6),
        (r"(?i)[\p{L}]", ["oniguruma"], "folds", 4),
        (r"\xe9", ["oniguruma"], "raw byte", 0),
        (r"\B.*b", ["oniguruma"], "repeated dot", 0),
        ("[a--b]", ["rust"], "operator", 1),
        ("a(?i)b", ["rust"], "flag group", 1),
        ("a*a|a*b", ["rust"], "all alternatives start with", 0),
        ("a+b?a+", ["rust"], "between two repeats", 0),
        ("(?:a+(?:ba+)?)+", ["rust"], "loop", 14),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_refusal_names_the_construct_and_its_place(pattern, syntaxes, construct, position):
    place = re.escape(f"position {position} of the pattern {repr(pattern)[:50]}")
    for syntax in syntaxes:
        with pytest.raises(UnsupportedError, match=f"{re.escape(construct)}.*{place}"):
            parse(Pattern(pattern, syntax))


@pytest.mark.parametrize("syntax", BOTH)
@pytest.mark.parametrize("pattern", MALFORMED.split())
def test_malformed(pattern, syntax):
    with pytest.raises(FormatError, match="at position"):
        parse(Pattern(pattern, syntax))


@pytest.mark.parametrize("syntax", [*BOTH, "literal"])
def test_too_long(syntax):
    with pytest.raises(UnsupportedError, match="more than 10000 characters"):
        parse(Pattern("a" * 10_001, syntax))


@pytest.mark.parametrize("syntax", BOTH)
def test_any_text_is_compiled_or_gets_one_of_our_errors(syntax):
    fragments = (*r"()[]{}\|?*+^$-&:<=!,.aixpu01é", "(?", "[:", r"\p{", r"\x{", r"\1", "(?>")
    compiled = 0
    for pattern in random_texts(1, 3000, fragments):
        with contextlib.suppress(FormatError, UnsupportedError):
            compile_pattern(Pattern(pattern, syntax)).find_all(pattern)
            compiled += 1
    assert 300 < compiled < 3000
