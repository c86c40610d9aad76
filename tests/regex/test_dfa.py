import random

import numpy as np
import pytest

from tests.support.data import CORPORA, sample
from tests.support.patterns import (
    PATTERNS,
    SMALL_ALPHABET,
    assert_same_matches,
    dfa_of,
    find_all,
    match_ends,
    oniguruma,
    random_pattern,
    random_texts,
    unless_refused,
)
from tokenloom.errors import UnsupportedError

BOTH = ("oniguruma", "rust")


@pytest.mark.parametrize("syntax", BOTH)
@pytest.mark.parametrize("name", PATTERNS)
def test_real_patterns_on_random_text(name, syntax):
    assert_same_matches(PATTERNS[name], syntax, random_texts(name, 1000))


@pytest.mark.parametrize("name", PATTERNS)
def test_real_patterns_on_real_text(name):
    dfa, reference = dfa_of(PATTERNS[name]), oniguruma(PATTERNS[name])
    for text in (text for corpus in CORPORA for text in sample(corpus, 5, 500)):
        assert [text[start:end] for start, end in find_all(dfa, text)] == reference(text)


@pytest.mark.parametrize("syntax", BOTH)
def test_random_patterns(syntax):
    compared = 0
    for seed in range(500):
        pattern = random_pattern(random.Random(seed), depth=seed % 3)
        with unless_refused():
            assert_same_matches(pattern, syntax, random_texts(seed, 15, SMALL_ALPHABET))
            compared += 1
    assert compared > 300


def test_the_first_alternative_wins_and_is_reported_one_symbol_late():
    dfa = dfa_of("a|ab")
    assert dfa.classes.starts.tolist() == [0, 97, 98]
    assert dfa.classes.values.tolist() == [0, 1, 0]
    assert dfa.starts.tolist() == [1, 1, 1]
    assert dfa.transitions.tolist() == [[0, 0, 0], [0, 2 << 1, 0], [1, 1, 1]]
    assert (dfa.classes.values.dtype, dfa.transitions.dtype) == (np.uint8, np.uint16)
    assert dfa.transitions.flags.c_contiguous


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("a+", "aa*"),
        ("a+", "a++"),
        ("ab|cd", "cd|ab"),
        ("a|ab", "a"),
        (r"\p{L}", r"\p{Lu}|[\p{Ll}\p{Lt}]|\p{Lm}|\p{Lo}"),
        ("a(?!a)(?=a)", "[b&&c]"),
        (r"[\x00-\x{d7ff}\x{e000}-\x{10ffff}]", "(?m)."),
    ],
)
def test_patterns_that_match_alike_are_equal(one, other):
    assert dfa_of(one) == dfa_of(other)
    assert hash(dfa_of(one)) == hash(dfa_of(other))


def test_equality_of_real_patterns():
    assert dfa_of(PATTERNS["gpt2"]) == dfa_of(PATTERNS["r50k"], "rust")
    assert dfa_of(PATTERNS["o200k"]) == dfa_of(PATTERNS["o200k"], "rust")
    assert len({dfa_of(pattern, "rust") for pattern in PATTERNS.values()}) == len(PATTERNS) - 1


@pytest.mark.parametrize(
    ("pattern", "limit"),
    [
        ("[ab]*a[ab]{20}", "2048 states"),
        ("((a{1000}){1000}){1000}", "20000 steps"),
        ("(?:a?b?c){1,1000}", "2048 states"),
        ("".join(map(chr, range(0x100, 0x1C0))) * 5, "transitions"),
        ("a?" * 2000, "operations"),
        ("".join(map(chr, range(0x100, 0x200))), "255 classes"),
        ("".join(map(chr, range(0x1000, 0x2000))), "1000 sets"),
    ],
    ids=range(7),
)
def test_limits(pattern, limit):
    with pytest.raises(UnsupportedError, match=limit):
        dfa_of(pattern)


def test_leading_bytes():
    every = bytes(range(256))
    assert dfa_of(" {2,}").leading_bytes() == (b" ", b" ")
    assert dfa_of("aé|▁|😀").leading_bytes() == (b"a\xe2\xf0", b"\x96\x9f\xc3")
    assert dfa_of("a|bc").leading_bytes() == (b"ab", every)
    assert dfa_of("a*").leading_bytes() == (every, every)
    assert dfa_of("[a&&b]").leading_bytes() == (b"", b"")


def test_leading_bytes_never_miss_a_match():
    checked = 0
    for seed in range(200):
        try:
            dfa = dfa_of(random_pattern(random.Random(seed), depth=0), "rust")
        except UnsupportedError:
            continue
        allowed = dfa.leading_bytes()
        for text in random_texts(seed, 10, SMALL_ALPHABET):
            for start, end in enumerate(match_ends(dfa, text)):
                if end is not None:
                    pairs = zip(text[start:].encode(), allowed, strict=False)
                    assert all(byte in choices for byte, choices in pairs)
                    checked += 1
    assert checked > 1000
