import random

import pytest

from tokenloom.corpus.bin_packing import fill_rows


@pytest.mark.parametrize("seed", range(20))
def test_each_conversation_is_in_one_row_and_no_two_rows_could_be_one(seed):
    rng = random.Random(seed)
    capacity = rng.choice([1, 7, 100])
    lengths = [rng.randint(1, capacity) for _ in range(rng.randint(2, 200))]
    rows = fill_rows(lengths, capacity)
    assert sorted(index for row in rows for index in row) == list(range(len(lengths)))
    sizes = sorted(sum(lengths[index] for index in row) for row in rows)
    assert sizes[-1] <= capacity
    assert len(sizes) == 1 or sizes[0] + sizes[1] > capacity


def test_the_order_of_the_input_is_kept_as_far_as_can_be():
    assert fill_rows([2, 3, 9, 7, 1, 8], 10) == [[0, 5], [1, 3], [2, 4]]
