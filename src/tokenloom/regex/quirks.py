"""Shapes of pattern that a reference engine optimizes into something that matches differently.

What they match depends on the engine's release, so they are refused. Each check looks at the top
of one node, errs on the side of refusing, and gives the name of the shape or None.
"""

from tokenloom.regex.charset import EVERYTHING, CharSet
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
    has_no_width,
    matches_empty,
    walk,
)


def oniguruma_quirk(node: Node, harmless_anchors: tuple[Node, ...]) -> str | None:
    """Oniguruma tries a leading `.*` only where a line starts, even if a look-around is first."""
    if not isinstance(node, Concat):
        return None
    guarded = False
    for part in node.parts:
        if guarded and _starts_with_dot_loop(part):
            return "a repeated dot right after a leading look-around or anchor"
        if not has_no_width(part):
            break
        guarded |= part not in harmless_anchors
    return None


def rust_quirk(node: Node) -> str | None:
    match node:
        # It may go back into a lookahead that has matched, which a backreference would notice.
        case Look(body, negated=False):
            kinds = set(map(type, walk(body)))
            if Capture in kinds and kinds & {Either, Repeat}:
                return "a captured group in a look-around that can match in several ways"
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


def empty_loop_quirk(node: Node, rust: bool) -> str | None:
    """What follows a round of a loop that matched nothing depends on how the loop was compiled.

    It makes no difference where the empty match is the body's last resort, and is always there.
    """
    if not isinstance(node, Repeat) or node.high in (0, 1) or not matches_empty(node.node):
        return None
    inner = list(walk(node.node))
    if any(isinstance(one, Capture) for one in inner):
        return "a repeat of something that can be empty and that a backreference refers to"
    is_plain_loop = node.high is None and node.low <= 1
    if not _tries_empty_last(node.node) and (rust or not is_plain_loop):
        return "such a repeat of something that prefers to be empty"
    if node.low > 1 and any(isinstance(one, Ahead | Behind | Look | Atomic) for one in inner):
        return "a counted repeat of something that can be empty in some places only"
    return None


def lookbehind_quirk(body: Node) -> str | None:
    """Here a lookbehind is matched backwards. The references each find its start in their own way.

    They agree on plain text of any length, and on anything of a fixed length.
    """
    for option in body.options if isinstance(body, Either) else [body]:
        kinds = set(map(type, walk(option)))
        if kinds & {Atomic, Backreference}:
            return "an atomic group or a backreference in a lookbehind"
        if matches_empty(option) and not has_no_width(option):
            return "a lookbehind for text that can be empty"
        if kinds & {Ahead, Behind, Capture, Look} and _width(option) is None:
            return "a look-around, anchor or captured group in a lookbehind of varying length"
    return None


def _width(node: Node) -> int | None:
    """The length that all matches have, if there is one."""
    match node:
        case Chars():
            return 1
        case Concat(children) | Either(children):
            widths = [width for child in children if (width := _width(child)) is not None]
            if len(widths) < len(children):
                return None
            if isinstance(node, Concat):
                return sum(widths)
            return widths[0] if len(set(widths)) == 1 else None
        case Repeat(body, low, high):
            width = _width(body)
            return width and (width * low if low == high else None)
        case Capture(body):
            return _width(body)
    return 0


def _parts(node: Node) -> tuple[Node, ...]:
    return node.parts if isinstance(node, Concat) else ()


def _looped(node: Node) -> Node | None:
    """What `node` repeats greedily without bound, if it does."""
    if not (isinstance(node, Repeat) and node.greedy):
        return None
    return _looped(node.node) or (node.node if node.high is None else None)


def _same_loop(left: Node, right: Node) -> bool:
    return _looped(left) is not None and _looped(left) == _looped(right)


def _tries_empty_last(node: Node) -> bool:
    """Whether no match of `node` that has text is tried after an empty one."""
    if not matches_empty(node):
        return True
    match node:
        case Concat(parts):
            return all(map(_tries_empty_last, parts))
        case Either(options):
            first = next(index for index, option in enumerate(options) if matches_empty(option))
            rest = options[first + 1 :]
            return _tries_empty_last(options[first]) and all(map(has_no_width, rest))
        case Repeat(body, low, high, greedy):
            return (greedy or low == high) and _tries_empty_last(body)
        case Capture(body):
            return _tries_empty_last(body)
    return True


def _starts_with_dot_loop(node: Node) -> bool:
    match node:
        case Repeat(Chars(members), _, None, True):
            return (members | CharSet.of("\n")) == EVERYTHING
        case Repeat(body) | Atomic(body) | Capture(body):
            return _starts_with_dot_loop(body)
        case Concat(children) | Either(children):
            return any(map(_starts_with_dot_loop, children))
    return False
