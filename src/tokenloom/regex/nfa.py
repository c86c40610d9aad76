"""A pattern as a nondeterministic automaton, for the DFA's compiler or the kernel to run."""

from enum import IntEnum
from typing import NamedTuple

from tokenloom.errors import UnsupportedError
from tokenloom.regex.charset import CharSet
from tokenloom.regex.syntax import (
    Ahead,
    Atomic,
    Backreference,
    Behind,
    Capture,
    Chars,
    Concat,
    Either,
    Look,
    Node,
    Repeat,
    matches_empty,
)

MAX_STEPS = 20_000


def too_large(what: str, limit: int) -> UnsupportedError:
    return UnsupportedError(f"a pattern that needs more than {limit} {what} is not supported")


class Kind(IntEnum):
    """The numbers are those of kernel/regex/nfa.h. A DFA can run the first five kinds."""

    MATCH = 0
    """The end of the pattern, or of the body of a look-around or an atomic group."""
    READ = 1
    """Reads a character of `set`."""
    FORK = 2
    """Tries `next`, and then `other`."""
    AHEAD = 3
    """The next character is in `set`. If `argument` is 1, the edge of the text will do too."""
    BEHIND = 4
    """The same for the previous character."""
    READ_BACK = 5
    """Reads backwards, as the body of a lookbehind does."""
    LOOK = 6
    """The body that starts at the step `argument` matches here."""
    NEGATIVE_LOOK = 7
    ATOMIC = 8
    """Moves past the first match of such a body. If that is empty, `other` comes next."""
    SAVE = 9
    """Notes the place in the slot `argument`. A group starts at one slot and ends at the next."""
    BACKREFERENCE = 10
    """Reads the text of the group whose first slot is `argument`. It goes on as ATOMIC does."""


class Step(NamedTuple):
    kind: Kind
    next: int
    other: int
    """Equal to `next`, unless the kind says otherwise."""
    set: CharSet
    argument: int


class _Exits(NamedTuple):
    """Where a part of the pattern goes on to.

    A loop ends after a round that matched nothing. So that a step alone can tell that, the steps of
    a loop's body are written twice where needed: for before and after it has read a character.
    """

    after_text: int
    after_nothing: int


_NO_CHARACTERS = CharSet()
_END = _Exits(0, 0)


class Nfa:
    def __init__(self, node: Node) -> None:
        self.steps = [Step(Kind.MATCH, 0, 0, _NO_CHARACTERS, 0)]
        self._nodes_built = 0
        self._slots: dict[int, int] = {}
        self.start = self._build(node, _END, backwards=False)

    def _add(
        self,
        kind: Kind,
        next: int,
        other: int | None = None,
        members: CharSet = _NO_CHARACTERS,
        argument: int = 0,
    ) -> int:
        self.steps.append(Step(kind, next, next if other is None else other, members, argument))
        return len(self.steps) - 1

    def _first_slot(self, group: int) -> int:
        return self._slots.setdefault(group, 2 * len(self._slots))

    def _build(self, node: Node, exits: _Exits, backwards: bool) -> int:
        """Adds steps that match `node` and go on to `exits`, and gives the first of them."""
        # A part that matches only the empty text takes time to build, though it adds no step.
        self._nodes_built += 1
        if len(self.steps) >= MAX_STEPS or self._nodes_built > 4 * MAX_STEPS:
            raise too_large("steps, with its repeats written out,", MAX_STEPS)
        match node:
            case Chars(members):
                kind = Kind.READ_BACK if backwards else Kind.READ
                return self._add(kind, exits.after_text, members=members)
            case Ahead(members, edge) | Behind(members, edge):
                kind = Kind.AHEAD if isinstance(node, Ahead) else Kind.BEHIND
                return self._add(kind, exits.after_nothing, members=members, argument=edge)
            case Either(()):
                return self._add(Kind.READ, 0)
            case Either(options):
                *earlier, entry = (self._build(option, exits, backwards) for option in options)
                for option in reversed(earlier):
                    entry = self._add(Kind.FORK, option, entry)
                return entry
            case Concat(parts):
                for part in parts if backwards else reversed(parts):
                    exits = self._before(part, exits, backwards)
                return exits.after_nothing
            case Repeat():
                return self._build_repeat(node, exits, backwards)
            case Look(body, behind, negated):
                kind = Kind.NEGATIVE_LOOK if negated else Kind.LOOK
                first = self._build(body, _END, backwards=behind)
                return self._add(kind, exits.after_nothing, argument=first)
            case Atomic(body):
                return self._add(Kind.ATOMIC, *exits, argument=self._build(body, _END, backwards))
            case Capture(body, number):
                slot = self._first_slot(number)
                opening, closing = (slot + 1, slot) if backwards else (slot, slot + 1)
                saves = {then: self._add(Kind.SAVE, then, argument=closing) for then in set(exits)}
                first = self._build(body, _Exits(*(saves[then] for then in exits)), backwards)
                return self._add(Kind.SAVE, first, argument=opening)
            case Backreference(number, members):
                return self._add(Kind.BACKREFERENCE, *exits, members, self._first_slot(number))

    def _before(self, node: Node, exits: _Exits, backwards: bool) -> _Exits:
        """The exits for whatever comes before `node`."""
        after_text = self._build(node, _Exits(exits.after_text, exits.after_text), backwards)
        if exits.after_text == exits.after_nothing or not matches_empty(node):
            return _Exits(after_text, after_text)
        return _Exits(after_text, self._build(node, exits, backwards))

    def _build_repeat(self, node: Repeat, exits: _Exits, backwards: bool) -> int:
        def fork(again: int, done: int) -> int:
            return self._add(Kind.FORK, *((again, done) if node.greedy else (done, again)))

        def optional_round(after_text: int) -> _Exits:
            forks = {
                done: fork(self._build(node.node, _Exits(after_text, done), backwards), done)
                for done in set(exits)
            }
            return _Exits(*(forks[done] for done in exits))

        entries = exits
        if node.high is None:
            # A round leads back to the loop's own fork, whose place is kept until that is known.
            loop = fork(0, 0)
            entries = optional_round(loop)
            self.steps[loop] = self.steps[entries.after_text]
            entries = _Exits(*(loop if one == entries.after_text else one for one in entries))
        else:
            for _ in range(node.high - node.low):
                entries = optional_round(entries.after_text)
        for _ in range(node.low):
            entries = self._before(node.node, entries, backwards)
        return entries.after_nothing
