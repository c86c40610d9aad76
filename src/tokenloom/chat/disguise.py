"""Tells a template's control tokens from those that untrusted text spells.

A template may trim, cut and join its input, so searching that for tokens would miss some. Instead,
the characters that open and close control tokens, such as `<` and `>`, are swapped for stand-ins
throughout the untrusted input. Any control token that is still rendered is then a trusted one.

Where a template writes those characters itself, around a name from its input, a letter of the name
is swapped too.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from tokenloom.chat.controls import Controls
from tokenloom.chat.limits import LEVELS
from tokenloom.errors import InputError, InputTypeError

_TRUSTED_ROLES = ("system", "developer", "assistant")
_UNTRUSTED_VARIABLES = ("tools", "documents")
# Rare ideographs: they have no case, are no space, and `repr` leaves them as they are.
_STAND_INS = range(0x20000, 0x2A6D7)
_STAND_IN = re.compile(f"[{chr(_STAND_INS[0])}-{chr(_STAND_INS[-1])}]")
_LETTER = re.compile(r"[^\W_]")


class _Name(str):
    """Is written in disguise, but still equals the plain name, which a template may test for."""

    plain: str

    def __eq__(self, other: object) -> bool:
        return self.plain == other

    def __ne__(self, other: object) -> bool:
        return self.plain != other

    def __hash__(self) -> int:
        return hash(self.plain)


class Disguise:
    def __init__(self, controls: Controls, text: str) -> None:
        """The stand-ins are characters that `text`, the plain rendering, does not have."""
        self.stand_ins: dict[str, str] = {}
        """For each character that has been swapped."""
        self._controls = controls
        self._unused = _unused_in(text)

    def apply(self, context: Mapping[str, Any]) -> dict[str, Any]:
        messages = [
            message if message["role"] in _TRUSTED_ROLES else self._of_message(message, index)
            for index, message in enumerate(context["messages"])
        ]
        others = {name: self._of(context[name], name) for name in _UNTRUSTED_VARIABLES}
        return {**context, **others, "messages": messages}

    def remove(self, text: str) -> str:
        for char, stand_in in self.stand_ins.items():
            text = text.replace(stand_in, char)
        return text

    def _of_message(self, message: dict[str, Any], index: int) -> dict[str, Any]:
        disguised: dict[str, Any] = self._of({**message, "role": None}, f"messages[{index}]")
        # A role is meant to be a name, as in `'<|' ~ role ~ '|>'`.
        disguised["role"] = self._controls.edges.sub(self._swap, message["role"])
        return disguised

    def _of_text(self, text: str) -> str:
        disguised, swaps = self._controls.edges.subn(self._swap, text)
        if swaps or not self._controls.is_name(text):
            return disguised
        name = _Name(_LETTER.sub(self._swap, text, count=1))
        name.plain = text
        return name

    def _of(self, value: Any, place: str, levels: int = 1) -> Any:
        if isinstance(value, str):
            return self._of_text(value)
        if value is None or isinstance(value, int | float):
            return value
        if levels > LEVELS:
            raise InputError(f"{place} nests more than {LEVELS} levels deep, or holds itself")
        if isinstance(value, dict | Mapping):
            return {
                self._of(key, place, levels + 1): self._of(item, place, levels + 1)
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            items = [self._of(item, place, levels + 1) for item in value]
            return items if isinstance(value, list) else tuple(items)
        raise InputTypeError(
            f"{place} holds a value of type {type(value).__name__}; "
            "use only strings, numbers, lists and dicts, as in JSON"
        )

    def _swap(self, found: re.Match[str]) -> str:
        char = found[0][0]
        if char not in self.stand_ins:
            self.stand_ins[char] = next(self._unused)
        return self.stand_ins[char] + found[0][1:]


def _unused_in(text: str) -> Iterator[str]:
    used = set(_STAND_IN.findall(text))
    yield from (char for char in map(chr, _STAND_INS) if char not in used)
    raise InputError("the messages hold every character from U+20000 to U+2A6D6")
