"""A split for the vocabularies whose reference searches a whole text at once."""

import re

from tokenloom._kernel import Pieces
from tokenloom.spec import Pattern, Split


def character_class(characters: str) -> str:
    """A pattern for any one of them."""
    return "[" + "".join(rf"\x{{{ord(character):x}}}" for character in characters) + "]"


def split_between_tokens(raws: Pieces) -> Split:
    """Cuts before a space and after a line end, where no token goes on. That changes no id.

    It makes words that can be cached, and lets a long text be streamed.
    """
    tokens = [raw for raw in raws.raws() if raw and (b" " in raw[1:] or b"\n" in raw)]

    def neighbours(pattern: bytes, always: bytes) -> str:
        found = set(always).union(*(b"".join(re.findall(pattern, raw)) for raw in tokens))
        listed = character_class(bytes(sorted(byte for byte in found if byte < 0x80)).decode())
        return listed + r"\x{80}-\x{10ffff}" * (max(found) >= 0x80)

    before, after = neighbours(rb"(?s).(?= )", b" "), neighbours(rb"(?s)(?<=\n).", b"\n")
    return Split(Pattern(rf"(?<![{before}]) |(?<=\n)[^{after}]"), "MergedWithNext")
