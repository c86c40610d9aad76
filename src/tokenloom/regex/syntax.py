"""The tree that a split pattern is parsed into. It is free of dialects and flags."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from msgspec import Struct

from tokenloom.regex.charset import CharSet


class Chars(Struct, frozen=True):
    """One character of a set."""

    set: CharSet


class Concat(Struct, frozen=True):
    """Each part in turn. With no parts, the empty text."""

    parts: tuple[Node, ...]


class Either(Struct, frozen=True):
    """The first option with which the whole pattern matches. With no options, nothing matches."""

    options: tuple[Node, ...]


class Repeat(Struct, frozen=True):
    """`node` from `low` to `high` times, or without bound if `high` is None."""

    node: Node
    low: int
    high: int | None
    greedy: bool = True


class Ahead(Struct, frozen=True):
    """A place where the next character is in `set`, or, if `edge`, where the text ends."""

    set: CharSet
    edge: bool = False


class Behind(Struct, frozen=True):
    """A place where the previous character is in `set`, or, if `edge`, where the text starts."""

    set: CharSet
    edge: bool = False


class Look(Struct, frozen=True):
    """A look-around that needs more than one character: a place where `node` starts or ends."""

    node: Node
    behind: bool
    negated: bool


class Atomic(Struct, frozen=True):
    """The first match of `node`. No other is tried if the rest of the pattern fails."""

    node: Node


class Capture(Struct, frozen=True):
    """A group that a backreference refers to. Other groups leave no trace in the tree."""

    node: Node
    number: int


class Backreference(Struct, frozen=True):
    """The text that a group matched last. `set` holds every character that this can have."""

    number: int
    set: CharSet
    can_be_empty: bool


Node = Chars | Concat | Either | Repeat | Ahead | Behind | Look | Atomic | Capture | Backreference

NOTHING = Either(())


def concat(parts: Iterable[Node]) -> Node:
    """A `Concat` without needless nesting."""
    flat = [x for part in parts for x in (part.parts if isinstance(part, Concat) else [part])]
    if NOTHING in flat:
        return NOTHING
    return flat[0] if len(flat) == 1 else Concat(tuple(flat))


def either(options: Iterable[Node]) -> Node:
    """An `Either` without needless nesting, in which neighbouring sets are one set."""
    flat: list[Node] = []
    for option in options:
        for inner in option.options if isinstance(option, Either) else [option]:
            if flat and isinstance(inner, Chars) and isinstance(flat[-1], Chars):
                flat[-1] = Chars(flat[-1].set | inner.set)
            else:
                flat.append(inner)
    return flat[0] if len(flat) == 1 else Either(tuple(flat))


def matches_empty(node: Node) -> bool:
    """Whether a match can be empty, supposing that every look-around can hold."""
    match node:
        case Chars():
            return False
        case Concat(parts):
            return all(map(matches_empty, parts))
        case Either(options):
            return any(map(matches_empty, options))
        case Repeat(body, low):
            return low == 0 or matches_empty(body)
        case Atomic(body) | Capture(body):
            return matches_empty(body)
        case Backreference():
            return node.can_be_empty
    return True


def walk(node: Node) -> Iterator[Node]:
    """`node`, and all the nodes within it."""
    yield node
    match node:
        case Concat(children) | Either(children):
            for child in children:
                yield from walk(child)
        case Repeat(body) | Look(body) | Atomic(body) | Capture(body):
            yield from walk(body)


def sets_of(node: Node) -> Iterator[CharSet]:
    leaves = Chars | Ahead | Behind | Backreference
    return (inner.set for inner in walk(node) if isinstance(inner, leaves))


def needs_backtracking(node: Node) -> bool:
    """Whether the pattern has a part that no DFA here can run."""
    return any(isinstance(inner, Look | Atomic | Capture) for inner in walk(node))


def has_no_width(node: Node) -> bool:
    """Whether every match is empty."""
    match node:
        case Concat(children) | Either(children):
            return all(map(has_no_width, children))
        case Repeat(body, _, high):
            return high == 0 or has_no_width(body)
        case Atomic(body) | Capture(body):
            return has_no_width(body)
    return isinstance(node, Ahead | Behind | Look)
