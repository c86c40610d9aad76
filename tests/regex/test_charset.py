import random

import numpy as np

from tokenloom.regex.charset import CharSet, code_table

LAST = 0x10FFFF
CODES = [*range(12), *range(LAST - 5, LAST + 1)]


def random_sets(seed):
    rng = random.Random(seed)
    for _ in range(300):
        yield [set(rng.sample(CODES, rng.randint(0, len(CODES)))) for _ in range(2)]


def charset(codes):
    return CharSet.of("".join(map(chr, codes)))


def test_operators_agree_with_python_sets():
    for a, b in random_sets(0):
        assert charset(a) | charset(b) == charset(a | b)
        assert charset(a) & charset(b) == charset(a & b)
        assert charset(a) - charset(b) == charset(a - b)
        assert {code for code in CODES if code in ~charset(a)} == set(CODES) - a
        assert ~~charset(a) == charset(a)
        assert bool(charset(a)) == bool(a)


def test_equal_sets_have_one_form():
    assert CharSet.of("cabbe").bounds.tolist() == [97, 100, 101, 102]
    assert len({CharSet.of("abc"), CharSet.between(97, 99), CharSet.of("ab")}) == 2
    assert ~CharSet() == CharSet.between(0, LAST)
    assert CharSet.between(5, 4) == CharSet()
    assert not CharSet.of("a").bounds.flags.writeable


def test_code_table_ors_the_bits():
    for a, b in random_sets(1):
        table = code_table([(1, charset(a)), (6, charset(b))])
        found = table.values[np.searchsorted(table.starts, CODES, side="right") - 1]
        assert found.tolist() == [(code in a) + 6 * (code in b) for code in CODES]
        assert table.where([1, 7]) == charset(a)
        assert (table.starts.dtype, table.values.dtype) == (np.uint32, np.uint8)


def test_code_table_of_nothing():
    assert [column.tolist() for column in code_table([])] == [[0], [0]]
