"""Small random tokenizers, under every setting that must not matter.

TOKENLOOM_TEST_SEEDS sets how many each test makes. `random_tokenizer(seed).json` gives one again.
"""

import os
from functools import partial
from random import Random

import pytest

from tests.support.agreement import UNSPELLABLE, Pair, check_floor, engine, outcome
from tests.support.random_text import random_text
from tests.support.random_tokenizers import random_tokenizer
from tokenloom import _kernel

SEEDS = int(os.environ.get("TOKENLOOM_TEST_SEEDS", 150))


def for_seeds(group, check):
    """Each group has seeds of its own. Reports the first few that fail.

    `check` gives how many texts it compared and how many it tried. The reference can fail on every
    text of one tokenizer, so the floor is on the sums.
    """
    failures, counts = [], []
    for seed in range(group * 1_000_000, group * 1_000_000 + SEEDS):
        made = random_tokenizer(seed)
        try:
            counts.append(check(made, Pair(made.json)))
        except Exception as error:
            failures.append(f"seed {seed}: {type(error).__name__}: {error}")
            if len(failures) == 3:
                break
    assert not failures, "\n".join(failures)
    check_floor(sum(compared for compared, _ in counts), sum(tried for _, tried in counts))


def agrees(made, pair):
    return pair.compare(made.texts(20)), 20


def test_default_settings():
    for_seeds(0, agrees)


@pytest.mark.parametrize("window", [1, 5, 16])
def test_a_cut_wherever_the_engine_thinks_it_safe(window):
    with engine(window=window):
        for_seeds(window, agrees)


def test_a_tiny_cache():
    with engine(cache_bytes=1):
        for_seeds(20, agrees)


def test_several_threads_on_many_texts_and_within_one():
    def check(made, pair):
        long = random_text(Random(made.seed), made.alphabet, longest=400)
        many = pair.compare([*made.texts(10), long], threads=3)
        return many + pair.compare([long], threads=4), 12

    with engine(window=8):
        for_seeds(21, check)


@pytest.mark.parametrize("tier", sorted({"dfa", *_kernel.tiers()}))
def test_each_tier(tier):
    with engine(tier=tier):
        for_seeds(22, agrees)


def test_the_engine_equals_the_interpreter_even_where_the_reference_is_wrong():
    def check(made, pair):
        compared = 0
        for text in made.texts(6):
            if (defined := pair.answer(pair.interpreter.encode, text)) is None:
                continue
            actual = outcome(pair.encode, text)
            if defined == UNSPELLABLE:
                assert actual == UNSPELLABLE, ascii(text)
            elif "spelled affix" not in defined.notes:
                assert actual[:3] == defined[:3], ascii(text)
                compared += 1
        return compared, 6

    for_seeds(23, check)


def test_plain_text_never_yields_a_special_id():
    plain = {"add_special": False, "parse_special": False}

    def check(made, pair):
        special = pair.reference.special_ids
        unknown = pair.reference.tokenizer.token_to_id("<unk>")
        compared = 0
        for text in made.texts(20):
            ids = outcome(partial(pair.ours.encode, **plain), text)
            assert ids == UNSPELLABLE or not special & set(ids) - {unknown}, ascii(text)
            expected = pair.answer(partial(pair.reference.encode, **plain), text)
            # Where the reference leaks none, there is no reason to differ from it.
            if expected not in (None, UNSPELLABLE) and not special & set(expected.ids):
                assert ids == expected.ids, ascii(text)
                compared += 1
        return compared, 20

    for_seeds(24, check)
