"""Fuses two Isolated splits into one, so that the text is scanned once.

The first split must cut by classes of characters. The text then falls into runs of one class, and
runs of everything else. The second pattern, confined to one kind of run, sees the run's ends as
the edges of the text, just as it would in a piece of its own.
"""

from tokenloom.regex.charset import EVERYTHING, CharSet
from tokenloom.regex.dfa import Dfa, compile_dfa, sure_states
from tokenloom.regex.syntax import (
    NOTHING,
    Ahead,
    Behind,
    Chars,
    Concat,
    Either,
    Node,
    Repeat,
    concat,
    either,
    matches_empty,
    needs_backtracking,
)


def fuse_isolated(first: Node, second: Node) -> Node | None:
    """A pattern that splits as `first` and then `second` do, or None if none can be proven to.

    Only the pieces are the same, not which of them are matches and which are gaps.
    """
    if matches_empty(second) or needs_backtracking(second):
        return None
    options = []
    rest = EVERYTHING
    for option in first.options if isinstance(first, Either) else [first]:
        match option:
            case Chars(members):
                longest: int | None = 1
            case Repeat(Chars(members), 1, longest, True):
                pass
            case _:
                return None
        fused = None if members - rest else _split_runs(members, longest, second)
        if fused is None:
            return None
        options.append(fused)
        rest -= members
    # Every character outside `rest` is now part of a match, so two gaps never touch.
    return either([*options, _confine(second, rest)])


def _split_runs(members: CharSet, longest: int | None, second: Node) -> Node | None:
    """Matches each piece that `second` makes of the runs of up to `longest` members."""
    whole = Repeat(Chars(members), 1, longest)
    if longest == 1:
        return whole
    confined = _confine(second, members)
    dfa = compile_dfa(confined)
    if not dfa.starts.any() or _matches_whole(dfa, members, longest):
        return whole
    gaps = _gaps(dfa, members) if longest is None else None
    return None if gaps is None else either([confined, gaps])


def _confine(node: Node, members: CharSet) -> Node:
    """`node` as it acts if every character outside `members` is an edge of the text."""
    match node:
        case Chars(allowed):
            kept = allowed & members
            return Chars(kept) if kept else NOTHING
        case Concat(parts):
            return concat(_confine(part, members) for part in parts)
        case Either(options):
            return either(_confine(option, members) for option in options)
        case Repeat(body, low, high, greedy):
            body = _confine(body, members)
            if body == NOTHING:
                return NOTHING if low else Concat(())
            return Repeat(body, low, high, greedy)
    assert isinstance(node, Ahead | Behind)
    return type(node)(node.set | ~members if node.edge else node.set & members, node.edge)


def _symbols(dfa: Dfa, members: CharSet) -> list[int]:
    """The symbols that members have."""
    return [
        symbol for symbol in range(len(dfa.starts) - 1) if dfa.classes.where([symbol]) & members
    ]


def _matches_whole(dfa: Dfa, members: CharSet, longest: int | None) -> bool:
    """Whether every text of 1 to `longest` members is matched from its start to its end."""
    moves = dfa.transitions[:, _symbols(dfa, members)] >> 1
    states = {int(dfa.starts[-1])}
    # Every state that can be reached is reached in as many steps as there are states.
    for _ in range(min(longest or len(moves), len(moves))):
        states = set(moves[list(states)].ravel().tolist())
        if not all(dfa.transitions[state, -1] & 1 for state in states):
            return False
    return True


def _gaps(dfa: Dfa, members: CharSet) -> Node | None:
    """Matches the stretches of members in which `dfa` starts no match.

    None unless a character and its two neighbours always settle whether a match starts there.
    """
    sure = sure_states(dfa.transitions)
    symbols = _symbols(dfa, members)
    steps = []
    for start in dict.fromkeys(dfa.starts.tolist()):
        before = Behind(*_neighbours(dfa, (dfa.starts == start).tolist()))
        for symbol in symbols:
            moves = dfa.transitions[dfa.transitions[start, symbol] >> 1]
            fails = moves == 0
            if not (fails | (moves & 1 == 1) | sure[moves >> 1]).all():
                return None
            if fails.any():
                here = Chars(dfa.classes.where([symbol]) & members)
                steps.append(Concat((before, here, Ahead(*_neighbours(dfa, fails.tolist())))))
    return Repeat(either(steps), 1, None) if steps else NOTHING


def _neighbours(dfa: Dfa, chosen: list[bool]) -> tuple[CharSet, bool]:
    return dfa.classes.where(i for i, wanted in enumerate(chosen[:-1]) if wanted), chosen[-1]
