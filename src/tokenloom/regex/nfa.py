"""A pattern as a nondeterministic automaton over classes of characters."""

from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokenloom.errors import UnsupportedError
from tokenloom.regex.charset import CharSet, Codes, range_starts
from tokenloom.regex.syntax import Ahead, Behind, Chars, Concat, Either, Node, Repeat

MAX_CLASSES = 255
MAX_SETS = 1000
MAX_STEPS = 20_000

_SURROGATES = CharSet.between(0xD800, 0xDFFF)


def too_large(what: str, limit: int) -> UnsupportedError:
    return UnsupportedError(f"a pattern that needs more than {limit} {what} is not supported")


def number_rows(rows: NDArray[np.generic]) -> tuple[NDArray[np.intp], list[int]]:
    """Numbers the distinct rows in order of appearance. Also gives where each first appears."""
    keys = np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}").ravel().tolist()
    firsts: dict[bytes, int] = {}
    first_of_row = [firsts.setdefault(key, index) for index, key in enumerate(keys)]
    order = list(firsts.values())
    return np.searchsorted(order, first_of_row), order


class Alphabet:
    """The coarsest classes of characters that no set in a pattern divides.

    A symbol is a class, or `edge` for the edge of the text. A mask has a bit for each symbol.
    """

    def __init__(self, node: Node) -> None:
        sets = list(dict.fromkeys([CharSet(), *sets_of(node)]))
        if len(sets) > MAX_SETS:
            raise too_large("sets of characters", MAX_SETS)
        # UTF-8 has no surrogates, so they join the range before them and never tell DFAs apart.
        starts = range_starts([*sets, _SURROGATES])
        self.starts: Codes = starts[~_SURROGATES.holds(starts)]
        held = np.array([members.holds(self.starts) for members in sets])
        self.classes, examples = number_rows(np.packbits(held, axis=0).T)
        self.edge = len(examples)
        if self.edge > MAX_CLASSES:
            raise too_large("classes of characters", MAX_CLASSES)
        masks = np.packbits(held[:, examples], axis=1, bitorder="little")
        self.masks = {
            members: int.from_bytes(mask.tobytes(), "little")
            for members, mask in zip(sets, masks, strict=True)
        }


def sets_of(node: Node) -> Iterator[CharSet]:
    match node:
        case Concat(children) | Either(children):
            for child in children:
                yield from sets_of(child)
        case Repeat(body):
            yield from sets_of(body)
        case _:
            yield node.set


class Kind(Enum):
    MATCH = 0
    READ = 1
    FORK = 2
    AHEAD = 3
    BEHIND = 4


class Step(NamedTuple):
    """If the symbol that `kind` looks at is in `mask`, go on to `targets`, the best first."""

    kind: Kind
    mask: int
    targets: tuple[int, ...]


class Nfa:
    def __init__(self, node: Node) -> None:
        self.alphabet = Alphabet(node)
        self.steps = [Step(Kind.MATCH, 0, ())]
        self._nodes_built = 0
        self.start = self._build(node, 0)

    def contexts(self, kind: Kind) -> list[int]:
        """For each symbol, the first symbol that all look-arounds of a kind treat like it."""
        masks = {step.mask for step in self.steps if step.kind is kind}
        firsts: dict[tuple[int, ...], int] = {}
        return [
            firsts.setdefault(tuple(mask >> symbol & 1 for mask in masks), symbol)
            for symbol in range(self.alphabet.edge + 1)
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
            kind, mask, targets = self.steps[index]
            if kind is Kind.READ:
                reads.append((mask, targets[0]))
            elif kind is Kind.MATCH:
                return reads, True, len(seen)
            elif kind is Kind.FORK or mask >> (ahead if kind is Kind.AHEAD else behind) & 1:
                pending.extend(reversed(targets))
        return reads, False, len(seen)

    def _add(self, kind: Kind, mask: int, *targets: int) -> int:
        self.steps.append(Step(kind, mask, targets))
        return len(self.steps) - 1

    def _build(self, node: Node, then: int) -> int:
        """Adds steps that match `node` and go on to `then`, and gives the first of them."""
        # A part that matches only the empty text takes time to build, though it adds no step.
        self._nodes_built += 1
        if len(self.steps) >= MAX_STEPS or self._nodes_built > 4 * MAX_STEPS:
            raise too_large("steps, with its repeats written out,", MAX_STEPS)
        match node:
            case Chars(members):
                return self._add(Kind.READ, self.alphabet.masks[members], then)
            case Ahead(members, edge) | Behind(members, edge):
                mask = self.alphabet.masks[members] | edge << self.alphabet.edge
                return self._add(Kind.AHEAD if isinstance(node, Ahead) else Kind.BEHIND, mask, then)
            case Either(options):
                return self._add(Kind.FORK, 0, *(self._build(option, then) for option in options))
            case Concat(parts):
                for part in reversed(parts):
                    then = self._build(part, then)
                return then
        return self._build_repeat(node, then)

    def _build_repeat(self, node: Repeat, then: int) -> int:
        def choice(again: int) -> tuple[int, int]:
            return (again, then) if node.greedy else (then, again)

        entry, required = then, node.low
        if node.high is None:
            entry = self._add(Kind.FORK, 0)
            body = self._build(node.node, entry)
            self.steps[entry] = Step(Kind.FORK, 0, choice(body))
            if required:
                entry, required = body, required - 1
        else:
            for _ in range(node.high - node.low):
                entry = self._add(Kind.FORK, 0, *choice(self._build(node.node, entry)))
        for _ in range(required):
            entry = self._build(node.node, entry)
        return entry
