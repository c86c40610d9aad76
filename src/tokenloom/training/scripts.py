"""Keeps new tokens to some Unicode scripts, so that text without those scripts keeps its ids."""

import codecs
from collections.abc import Callable, Iterable

import numpy as np

from tokenloom._util.arguments import checked_tokens
from tokenloom.errors import InputError
from tokenloom.regex import unicode
from tokenloom.regex.charset import CharSet
from tokenloom.spec import Spec
from tokenloom.training.alphabet import bytes_of
from tokenloom.training.blueprint import is_byte_level
from tokenloom.training.merges import affixes


def within(scripts: Iterable[str], spec: Spec) -> Callable[[str], bool]:
    """Tells whether a piece of this vocabulary can occur only in text that has those scripts."""
    members = CharSet()
    for name in checked_tokens(scripts, "scripts"):
        members |= _script(name)
    if not members:
        raise InputError("scripts is empty; leave it out to learn from all scripts")
    others = ~members & (unicode.regex_property("Assigned") or CharSet())
    prefix, suffix = affixes(spec.model)
    byte_level = is_byte_level(spec)

    def accepts(piece: str) -> bool:
        text, unfinished = piece.removeprefix(prefix).removesuffix(suffix), b""
        if byte_level:
            decoder = codecs.getincrementaldecoder("utf-8")("ignore")
            text, unfinished = decoder.decode(bytes_of(text)), decoder.getstate()[0]
        if any(ord(character) in members for character in text):
            return True
        # A letter of three bytes is merged from its first two, which it shares with 63 others.
        endings = _characters_starting_with(unfinished)
        return bool(endings & members) and not endings & others

    return accepts


def _script(name: str) -> CharSet:
    """Properties such as "Lu" are looked up in the same way, but span several scripts."""
    members = unicode.regex_property(name) or CharSet()
    groups = unicode.script_groups()
    found = groups.values[np.searchsorted(groups.starts, members.bounds[::2], "right") - 1]
    shared = unicode.regex_property("Common"), unicode.regex_property("Inherited")
    if not members or len(set(found) - {0}) > 1 or any(each and each & members for each in shared):
        raise InputError(
            f"scripts: {name!r} is not a Unicode script, such as 'Greek', 'Devanagari' or 'Han'"
        )
    return members


def _characters_starting_with(start: bytes) -> CharSet:
    if not start:
        return CharSet()
    size = 2 if start[0] < 0xE0 else 3 if start[0] < 0xF0 else 4
    code = start[0] & (0x7F >> size)
    for byte in start[1:]:
        code = code << 6 | byte & 0x3F
    open_bits = 6 * (size - len(start))
    return CharSet.between(code << open_bits, min(((code + 1) << open_bits) - 1, 0x10FFFF))
