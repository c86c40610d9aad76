import pytest

from tests.support.patterns import DEEPSEEK, PATTERNS
from tests.support.scanning import hard_texts
from tokenloom import _kernel
from tokenloom._kernel import Grammar, Pipeline
from tokenloom.compiler.scanners import KNOWN, find_scanner
from tokenloom.compiler.stages import stages_for
from tokenloom.spec import Pattern, Split


@pytest.mark.parametrize(
    ("name", "syntax", "grammar"),
    [
        ("gpt2", "oniguruma", Grammar.GPT2),
        ("r50k", "rust", Grammar.GPT2),
        ("cl100k", "rust", Grammar.CL100K),
        ("llama3", "oniguruma", Grammar.CL100K),
        ("qwen", "oniguruma", Grammar.QWEN),
        ("o200k", "rust", Grammar.O200K),
        ("tekken", "rust", Grammar.TEKKEN),
    ],
)
def test_a_scanner_is_chosen_by_what_a_pattern_matches(name, syntax, grammar):
    assert find_scanner((Pattern(PATTERNS[name], syntax),)).grammar == grammar


def test_deepseeks_three_splits_take_one_scanner():
    assert find_scanner(tuple(map(Pattern, DEEPSEEK))).grammar == Grammar.DEEPSEEK


@pytest.mark.parametrize(
    "text",
    [
        PATTERNS["cl100k"],  # In Oniguruma, `{1,3}+` repeats a repeat.
        PATTERNS["llama3"].replace("{1,3}", "{1,2}"),
        PATTERNS["gpt2"].replace("|'d", ""),
    ],
)
def test_a_pattern_that_differs_a_little_gets_none(text):
    assert find_scanner((Pattern(text),)) is None


@pytest.mark.parametrize("known", KNOWN, ids=lambda known: known[0].name)
def test_every_tier_splits_as_the_dfa_of_each_pattern_does(known):
    splits = [Split(Pattern(text)) for text in known[1]]
    texts = list(hard_texts(2, 1500))
    apart = Pipeline([stage for split in splits for stage in stages_for([split])], tier="dfa")
    expected = apart.split(texts)
    for tier in _kernel.tiers():
        together = Pipeline(stages_for(splits), tier=tier)
        for found, wanted in zip(together.split(texts), expected, strict=True):
            assert found == wanted, tier
