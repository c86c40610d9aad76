"""Shapes of pattern that a reference engine optimizes into something that matches differently.

What they match depends on the engine's release, so they are refused. Each check looks at the top
of one node, errs on the side of refusing, and gives the name of the shape or None.
"""

from tokenloom.regex.charset import EVERYTHING, CharSet
from tokenloom.regex.syntax import Ahead, Behind, Chars, Concat, Either, Node, Repeat


def oniguruma_quirk(node: Node, harmless_anchors: tuple[Node, ...]) -> str | None:
    """Oniguruma tries a leading `.*` only where a line starts, even if a look-around is first."""
    if not isinstance(node, Concat):
        return None
    guarded = False
    for part in node.parts:
        if guarded and _starts_with_dot_loop(part):
            return "a repeated dot right after a leading look-around or anchor"
        if not _has_no_width(part):
            break
        guarded |= part not in harmless_anchors
    return None


def rust_quirk(node: Node) -> str | None:
    match node:
        # `a*b|a*c` becomes `a*(?:b|c)`, which tries things in another order.
        case Either((Concat(leader), *others)) if others:
            for index, part in enumerate(leader):
                if not all(_parts(other)[index : index + 1] == (part,) for other in others):
                    break
                if isinstance(part, Repeat | Either):
                    return "a repeat or choice that all alternatives start with"
        # `a+b?a+` becomes `a+(?:ba+)?`, which matches a single a.
        case Concat(parts):
            for left, middle, right in zip(parts, parts[1:], parts[2:], strict=False):
                if isinstance(middle, Repeat) and middle.low == 0 and _same_loop(left, right):
                    return "an optional part between two repeats of one thing"
        # `(?:a+(?:ba+)?)+` becomes `a+(?:ba+)*`, which matches all of ababa.
        case Repeat(Concat((left, *_, Repeat(Concat((*_, right)), 0, 1))), _, None):
            if _same_loop(left, right):
                return "a loop that starts and may end with repeats of one thing"
    return None


def _parts(node: Node) -> tuple[Node, ...]:
    return node.parts if isinstance(node, Concat) else ()


def _looped(node: Node) -> Node | None:
    """What `node` repeats greedily without bound, if it does."""
    if not (isinstance(node, Repeat) and node.greedy):
        return None
    return _looped(node.node) or (node.node if node.high is None else None)


def _same_loop(left: Node, right: Node) -> bool:
    return _looped(left) is not None and _looped(left) == _looped(right)


def _has_no_width(node: Node) -> bool:
    match node:
        case Concat(children) | Either(children):
            return all(map(_has_no_width, children))
        case Repeat(body, _, high):
            return high == 0 or _has_no_width(body)
    return isinstance(node, Ahead | Behind)


def _starts_with_dot_loop(node: Node) -> bool:
    match node:
        case Repeat(Chars(members), _, None, True):
            return (members | CharSet.of("\n")) == EVERYTHING
        case Repeat(body):
            return _starts_with_dot_loop(body)
        case Concat(children) | Either(children):
            return any(map(_starts_with_dot_loop, children))
    return False
