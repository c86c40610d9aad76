"""The tree that a split pattern is parsed into. It is free of dialects, flags and groups."""

from __future__ import annotations

from collections.abc import Iterable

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


Node = Chars | Concat | Either | Repeat | Ahead | Behind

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
    return True
