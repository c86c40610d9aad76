import random

import pytest

from tests.support.data import need
from tests.support.patterns import (
    DEEPSEEK,
    PATTERNS,
    SMALL_ALPHABET,
    isolated,
    random_pattern,
    random_texts,
    unless_refused,
)
from tokenloom.regex import unicode
from tokenloom.regex.dfa import compile_dfa
from tokenloom.regex.fusion import fuse_isolated
from tokenloom.regex.parser import parse
from tokenloom.regex.syntax import Chars, Repeat
from tokenloom.spec import Pattern

tokenizers = need("tokenizers")


def split(pattern):
    return tokenizers.pre_tokenizers.Split(tokenizers.Regex(pattern), "isolated")


def fuse(first, second):
    return fuse_isolated(parse(Pattern(first)), parse(Pattern(second)))


def assert_splits_like(node, stages, texts):
    dfa, reference = compile_dfa(node), tokenizers.pre_tokenizers.Sequence(stages)
    for text in texts:
        assert isolated(dfa, text) == [piece for piece, _ in reference.pre_tokenize_str(text)]


def test_deepseek():
    fused = fuse_isolated(fuse(*DEEPSEEK[:2]), parse(Pattern(DEEPSEEK[2])))
    borders = (*"中あ・゛ a.1\n\x00\u0301\u3040\u3097\u3099",)
    texts = [*random_texts(0, 4000), *random_texts(1, 4000, borders)]
    assert_splits_like(fused, [split(pattern) for pattern in DEEPSEEK], texts)


@pytest.mark.parametrize("individual", [True, False])
def test_digits_and_then_gpt2(individual):
    digits = Repeat(Chars(unicode.numeric()), 1, 1 if individual else None)
    fused = fuse_isolated(digits, parse(Pattern(PATTERNS["gpt2"])))
    stages = [tokenizers.pre_tokenizers.Digits(individual), split(PATTERNS["gpt2"])]
    assert_splits_like(fused, stages, random_texts(2, 3000))


def test_random_pairs():
    firsts = ("a", "a+", "[ab]+", "[ab]{1,2}", r"\s+|a{1,3}", r"[a\n]+|[b ]+", r"\w+", "[^a]+")
    fused_count = 0
    for seed in range(600):
        rng = random.Random(seed)
        first, second = rng.choice(firsts), random_pattern(rng, depth=seed % 2)
        with unless_refused():
            if (fused := fuse(first, second)) is not None:
                texts = random_texts(seed, 30, SMALL_ALPHABET)
                assert_splits_like(fused, [split(first), split(second)], texts)
                fused_count += 1
    assert fused_count > 200


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("ab", "c"),
        ("a+?", "c"),
        ("a{2,}", "c"),
        ("[ab]+|[bc]+", "d"),
        ("a+", "b*"),
        (r"\d{1,3}", r"\d\d"),
        ("[ab]+", "aab"),
    ],
)
def test_what_cannot_be_proven_is_not_fused(first, second):
    assert fuse(first, second) is None
