"""The kernel trusts no table that it is given."""

import numpy as np
import pytest

from tokenloom import _kernel
from tokenloom._kernel import Automaton, Model, Pieces, Rule, Stage, Strings
from tokenloom.errors import FormatError, InputError

PIECES = Pieces(Strings(["a", "b", "ab"]))


def u32(*numbers):
    return np.array(numbers, np.uint32)


def table(starts, values):
    return u32(*starts), np.array(values, np.uint8)


def automaton(classes=(0,), transitions=(0, 0, 2, 1), starts=(1, 1)):
    moves, firsts = np.array(transitions, np.uint16), np.array(starts, np.uint16)
    return Automaton.dfa(table(range(len(classes)), classes), moves, firsts, b"a", b"a")


def bpe(merges, ranks=None, unknown=None, pieces=PIECES):
    return Model.bpe(
        pieces, merges, ranks, False, False, False, unknown, False, "", "", False, False
    )


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: automaton(classes=(0, 1)), "column"),
        (lambda: automaton(transitions=(0, 0, 2)), "column"),
        (lambda: automaton(transitions=(0, 0, 4, 1)), "goes to a state"),
        (lambda: automaton(starts=(1, 2)), "starts in a state"),
        (lambda: Automaton.nfa(u32(0, 0, 0, 0), [[]], 0, b"", b""), "whole steps"),
        (lambda: Automaton.nfa(u32(1, 1, 0, 0, 0), [[]], 0, b"", b""), "does not have"),
        (lambda: Automaton.nfa(u32(1, 0, 0, 1, 0), [[]], 0, b"", b""), "does not have"),
        (lambda: Automaton.nfa(u32(6, 0, 0, 0, 0), [[]], 0, b"", b""), "body must come before"),
        (lambda: Automaton.nfa(u32(0, 0, 0, 0, 0), [[2, 1]], 0, b"", b""), "must ascend"),
        (lambda: Rule.actions(table([1], [0])), "start at 0"),
        (lambda: Rule.actions(table([0, 9, 3], [0, 1, 0])), "ascend"),
        (lambda: Rule.mapping((u32(65), u32(2), u32(66))), "malformed"),
        (lambda: Rule.mapping((u32(65), u32(1), u32(0xD800))), "malformed"),
        (lambda: Rule.clusters(b"\xff" * 12, table([0], [0])), "wrong size"),
        (lambda: Stage.added_tokens(Strings(["a"]), [], [], None), "needs an id"),
        (lambda: Stage.added_tokens(Strings([""]), [1], [0], None), "empty"),
        (lambda: Stage.added_tokens(Strings([b"\xe4"]), [1], [0], None), "UTF-8"),
        (lambda: Stage.added_tokens(Strings(["a"]), [1], [2], None), "word characters"),
        (lambda: Stage.fixed_length(0), "above 0"),
        (lambda: Stage.replace(automaton(), b"\xff"), "UTF-8"),
        (lambda: bpe(u32(0, 1)), "three ids"),
        (lambda: bpe(u32(0, 1, 2), ranks=u32(1, 2)), "needs a rank"),
        (lambda: bpe(u32(0, 1, 2), ranks=u32(2**31)), "out of range"),
        (lambda: bpe(u32(), unknown=2**31), "out of range"),
        (lambda: bpe(u32(), pieces=Pieces(Strings([b"\xe4"]))), "UTF-8"),
        (lambda: Model.unigram(PIECES, np.zeros(2), None, False, False), "needs a score"),
        (lambda: Model.unigram(PIECES, np.full(3, np.nan), None, False, False), "finite"),
        (lambda: _kernel.Pipeline([Stage.strip(True, True)] * 300), "256 stages"),
    ],
)
def test_a_bad_table_is_refused(build, message):
    with pytest.raises(FormatError, match=message):
        build()


def test_a_merge_of_ids_that_do_not_exist_is_left_out():
    assert bpe(u32(0, 1, 2)).can_produce(2)
    assert not bpe(u32(0, 2**32 - 1, 2, 0, 1, 2**31)).can_produce(2)


@pytest.mark.parametrize("starts", [(0, 4), (-1, 2), (2, 1)])
@pytest.mark.parametrize("function", [_kernel.lists_of, _kernel.format_ids])
def test_rows_must_lie_within_the_ids(function, starts):
    with pytest.raises(InputError, match="row 0"):
        function(u32(1, 2, 3), np.array(starts, np.int64))
