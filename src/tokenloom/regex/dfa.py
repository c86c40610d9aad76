"""Compiles a pattern to the minimal DFA that finds the match a backtracking engine would."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from tokenloom.errors import UnsupportedError
from tokenloom.regex.alphabet import Alphabet, number_rows
from tokenloom.regex.charset import CharSet, CodeTable, Mask
from tokenloom.regex.nfa import Kind, Nfa, too_large
from tokenloom.regex.prefilter import ANY_BYTE, first_bytes, second_bytes
from tokenloom.regex.syntax import Node, needs_backtracking

MAX_STATES = 2048
MAX_TRANSITIONS = 131_072
MAX_WORK = 3_000_000

_Table = NDArray[np.intp]


class Dfa:
    """Finds the match that starts at a given place.

    `classes` gives each code point a symbol from 0 to n - 1, and symbol n is the edge of the text.
    Start in `starts[previous symbol]`. `transitions[state, symbol]` is `next_state << 1 | matched`,
    where `matched` means that a match ends just before that symbol. State 0 is dead: run until
    then, and take the last match; one that a longer match is sure to replace is not reported.
    Two DFAs are equal exactly if they match alike.
    """

    __slots__ = ("_key", "classes", "starts", "transitions")

    def __init__(
        self, classes: CodeTable, transitions: NDArray[np.uint16], starts: NDArray[np.uint16]
    ) -> None:
        self.classes = classes
        self.transitions = transitions
        self.starts = starts
        self._key = tuple(array.tobytes() for array in (*classes, transitions, starts))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dfa) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __repr__(self) -> str:
        return f"<Dfa of {len(self.starts) - 1} classes and {len(self.transitions)} states>"

    def leading_bytes(self) -> tuple[bytes, bytes]:
        """Supersets of the first and of the second byte of UTF-8 text where a match starts."""
        first_moves = self.transitions[self.starts]
        if (first_moves & 1).any():
            return ANY_BYTE, ANY_BYTE
        first = self._read_by(first_moves)
        # After an ASCII character the second byte belongs to the next character.
        ascii_symbols = self.classes.values[self.classes.starts < 0x80]
        second_moves = self.transitions[(first_moves[:, ascii_symbols] >> 1).ravel()]
        if (second_moves & 1).any():
            return bytes(sorted(first_bytes(first))), ANY_BYTE
        second = first_bytes(self._read_by(second_moves)) | second_bytes(first)
        return bytes(sorted(first_bytes(first))), bytes(sorted(second))

    def _read_by(self, moves: NDArray[np.uint16]) -> CharSet:
        return self.classes.where(np.flatnonzero(moves.any(axis=0)).tolist())


@lru_cache(maxsize=256)
def compile_dfa(node: Node) -> Dfa:
    """Raises UnsupportedError if the pattern needs backtracking, or too many classes or states."""
    if needs_backtracking(node):
        raise UnsupportedError("a DFA cannot run a pattern that needs backtracking")
    alphabet = Alphabet(node)
    moves, starts = _determinize(_Threads(Nfa(node), alphabet))
    # A match that a later one always replaces is never seen, and must not tell DFAs apart.
    moves[sure_states(moves)[moves >> 1]] &= ~1
    moves, starts = _merge_states(moves, starts)
    # The edge keeps a symbol of its own, even where a class behaves like it.
    symbols, kept = number_rows(np.vstack([moves, starts]).T[:-1])
    kept.append(alphabet.edge)
    moves, starts = _sort_states(moves[:, kept], starts[kept])
    classes = CodeTable(alphabet.starts, symbols[alphabet.classes].astype(np.uint8))
    return Dfa(classes.merged(), moves.astype(np.uint16, order="C"), starts.astype(np.uint16))


def sure_states(transitions: _Table | NDArray[np.uint16]) -> Mask:
    """The states that lead to a match, whatever text follows."""
    targets, matched = transitions >> 1, transitions & 1 == 1
    sure = np.arange(len(transitions)) > 0
    while True:
        fewer = np.asarray((matched | sure[targets]).all(axis=1))
        if (fewer == sure).all():
            return fewer
        sure = fewer


class _Threads:
    """Runs all the paths through an NFA at once, on the symbols of an alphabet."""

    def __init__(self, nfa: Nfa, alphabet: Alphabet) -> None:
        self.start = nfa.start
        self._symbols = range(alphabet.edge + 1)
        self._steps = [
            (kind, alphabet.masks[members] | edge << alphabet.edge, next, other)
            for kind, next, other, members, edge in nfa.steps
        ]

    def contexts(self, wanted: Kind) -> list[int]:
        """For each symbol, the first symbol that all look-arounds of a kind treat like it."""
        masks = {mask for kind, mask, _, _ in self._steps if kind is wanted}
        firsts: dict[tuple[int, ...], int] = {}
        return [
            firsts.setdefault(tuple(mask >> symbol & 1 for mask in masks), symbol)
            for symbol in self._symbols
        ]

    def follow(
        self, threads: tuple[int, ...], behind: int, ahead: int
    ) -> tuple[list[tuple[int, int]], bool, int]:
        """Runs `threads` up to their next reads, between the symbols `behind` and `ahead`.

        Gives the mask and target of each read that ranks above every match, whether there is a
        match, and the number of steps visited.
        """
        reads: list[tuple[int, int]] = []
        seen: set[int] = set()
        pending = list(reversed(threads))
        while pending:
            index = pending.pop()
            if index in seen:
                continue
            seen.add(index)
            kind, mask, next, other = self._steps[index]
            if kind is Kind.READ:
                reads.append((mask, next))
            elif kind is Kind.FORK:
                pending += (other, next)
            elif kind is Kind.MATCH:
                return reads, True, len(seen)
            elif mask >> (ahead if kind is Kind.AHEAD else behind) & 1:
                pending.append(next)
        return reads, False, len(seen)


def _determinize(nfa: _Threads) -> tuple[_Table, _Table]:
    """A state is the NFA's live threads, the best first, and what look-behinds would see."""
    behind, ahead = nfa.contexts(Kind.BEHIND), nfa.contexts(Kind.AHEAD)
    states: list[tuple[tuple[int, ...], int]] = [((), 0)]
    numbers = {states[0]: 0}

    def number(threads: tuple[int, ...], previous: int) -> int:
        state = (threads, previous if threads else 0)
        if state not in numbers:
            if len(states) == MAX_STATES:
                raise too_large("states", MAX_STATES)
            numbers[state] = len(states)
            states.append(state)
        return numbers[state]

    starts = [number((nfa.start,), previous) for previous in behind]
    moves = []
    work = 0
    for threads, previous in states:
        followed = {following: nfa.follow(threads, previous, following) for following in set(ahead)}
        for symbol, following in enumerate(ahead):
            reads, matched, visited = followed[following]
            targets = dict.fromkeys([target for mask, target in reads if mask >> symbol & 1])
            moves.append(number(tuple(targets), behind[symbol]) << 1 | matched)
            work += visited
        if len(moves) > MAX_TRANSITIONS:
            raise too_large("transitions", MAX_TRANSITIONS)
        if work > MAX_WORK:
            raise too_large("operations to compile", MAX_WORK)
    return np.array(moves, dtype=np.intp).reshape(len(states), -1), np.array(starts, dtype=np.intp)


def _merge_states(moves: _Table, starts: _Table) -> tuple[_Table, _Table]:
    """Moore's refinement. Whatever can never match ends up in the dead state's block, 0."""
    targets, matched = moves >> 1, moves & 1
    blocks, count = np.zeros(len(moves), dtype=np.intp), 1
    while True:
        rows = blocks[targets] << 1 | matched
        blocks, examples = number_rows(rows.astype(np.uint16))
        if len(examples) == count:
            return rows[examples], blocks[starts]
        count = len(examples)


def _sort_states(moves: _Table, starts: _Table) -> tuple[_Table, _Table]:
    """Numbers the states breadth first, an order that depends only on what is matched."""
    targets = (moves >> 1).tolist()
    order = list(dict.fromkeys([0, *starts.tolist()]))
    seen = set(order)
    for state in order:
        fresh = [target for target in dict.fromkeys(targets[state]) if target not in seen]
        seen.update(fresh)
        order.extend(fresh)
    numbers = np.zeros(len(moves), dtype=np.intp)
    numbers[order] = np.arange(len(order))
    return (numbers[moves >> 1] << 1 | moves & 1)[order], numbers[starts]
