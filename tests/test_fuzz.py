"""Runs each fuzz target on its seeds and on a few changes of them, so that none falls behind."""

from random import Random

import pytest

from tools.fuzz.mutation import mutate_tree
from tools.fuzz.targets import TARGETS, run


@pytest.mark.parametrize("target", TARGETS)
def test_seeds_and_their_neighbours(target):
    random = Random(0)
    for number, case in enumerate(TARGETS[target]):
        seeds = list(case.seeds())
        assert seeds
        for seed in seeds[:12]:
            at = random.randrange(len(seed) + 1)
            flipped = seed[:at] + random.randbytes(1) + seed[at + 1 :]
            for data in (seed, seed[:at], flipped, mutate_tree(seed, random) or b""):
                run(target, bytes([number]) + data)
