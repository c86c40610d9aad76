"""The bytes with which a match can start. The kernel skips all other text without matching."""

from tokenloom.regex.charset import CharSet
from tokenloom.regex.syntax import (
    Ahead,
    Atomic,
    Backreference,
    Capture,
    Chars,
    Concat,
    Either,
    Look,
    Node,
    Repeat,
)

ANY_BYTE = bytes(range(256))

# For each length of UTF-8 sequence: its first and last code point, and its first byte's marker.
_UTF8_LENGTHS = (
    (0, 0x7F, 0),
    (0x80, 0x7FF, 0xC0),
    (0x800, 0xFFFF, 0xE0),
    (0x10000, 0x10FFFF, 0xF0),
)


def _prefixes(members: CharSet, first: int, last: int, shift: int) -> set[int]:
    """The values of `code >> shift` among the members from `first` to `last`."""
    ranges = (members & CharSet.between(first, last)).bounds.reshape(-1, 2).tolist()
    return {x for low, end in ranges for x in range(low >> shift, ((end - 1) >> shift) + 1)}


def first_bytes(members: CharSet) -> set[int]:
    return {
        marker | prefix
        for trailing, (first, last, marker) in enumerate(_UTF8_LENGTHS)
        for prefix in _prefixes(members, first, last, 6 * trailing)
    }


def second_bytes(members: CharSet) -> set[int]:
    return {
        0x80 | prefix & 0x3F
        for trailing, (first, last, _) in enumerate(_UTF8_LENGTHS[1:])
        for prefix in _prefixes(members, first, last, 6 * trailing)
    }


def leading_bytes(node: Node) -> tuple[bytes, bytes]:
    """Supersets of the first and of the second byte of UTF-8 text where a match starts."""
    members, needs_none = _first_characters(node)
    if needs_none:
        return ANY_BYTE, ANY_BYTE
    # After an ASCII character the second byte belongs to the next character.
    has_ascii = members & CharSet.between(0, 0x7F)
    second = ANY_BYTE if has_ascii else bytes(sorted(second_bytes(members)))
    return bytes(sorted(first_bytes(members))), second


def _first_characters(node: Node) -> tuple[CharSet, bool]:
    """The characters that `node` can start at, and whether it can also match without seeing one."""
    members = CharSet()
    match node:
        case Chars(members) | Ahead(members, False):
            return members, False
        case Backreference(_, members, can_be_empty):
            return members, can_be_empty
        case Atomic(body) | Capture(body):
            return _first_characters(body)
        case Look(body, behind=False, negated=False):
            return _first_characters(body)
        case Repeat(body, low):
            members, needs_none = _first_characters(body)
            return members, needs_none or low == 0
        case Either(options):
            firsts = [_first_characters(option) for option in options]
            for more, _ in firsts:
                members |= more
            return members, any(needs_none for _, needs_none in firsts)
        case Concat(parts):
            for more, needs_none in map(_first_characters, parts):
                members |= more
                if not needs_none:
                    return members, False
    return members, True
