"""Tells a template's control tokens from those that untrusted text spells.

A template may trim, cut and join its input, so searching that for tokens would miss some. Instead,
the characters that open and close control tokens, such as `<` and `>`, are swapped for stand-ins
throughout the untrusted input. Any control token that is still rendered is then a trusted one.
"""

import re
from collections.abc import Mapping
from typing import Any

from tokenloom.chat.controls import Controls
from tokenloom.errors import InputError, InputTypeError

_TRUSTED_ROLES = ("system", "developer", "assistant")
_UNTRUSTED_VARIABLES = ("tools", "documents")
# Rare ideographs: they have no case, are no space, and `repr` leaves them as they are.
_STAND_INS = range(0x20000, 0x2A6D7)


class Disguise:
    def __init__(self, controls: Controls, text: str) -> None:
        """The stand-ins are characters that `text`, the plain rendering, does not have."""
        wanted = len(controls.edge_starts)
        stand_ins = list(map(chr, _STAND_INS[:wanted]))
        if any(char in text for char in stand_ins):
            stand_ins = sorted(set(map(chr, _STAND_INS)) - set(text))[:wanted]
        if len(stand_ins) < wanted:
            raise InputError("the messages hold every character from U+20000 to U+2A6D6")
        self.stand_ins = dict(zip(controls.edge_starts, stand_ins, strict=True))
        self._edges = controls.edges

    def apply(self, context: Mapping[str, Any]) -> dict[str, Any]:
        messages = [
            message
            if message["role"] in _TRUSTED_ROLES
            else self._of(message, f"messages[{index}]")
            for index, message in enumerate(context["messages"])
        ]
        others = {name: self._of(context[name], name) for name in _UNTRUSTED_VARIABLES}
        return {**context, **others, "messages": messages}

    def remove(self, text: str) -> str:
        for char, stand_in in self.stand_ins.items():
            text = text.replace(stand_in, char)
        return text

    def _of(self, value: Any, place: str) -> Any:
        if isinstance(value, str):
            return self._edges.sub(self._swap, value)
        if isinstance(value, dict | Mapping):
            return {self._of(key, place): self._of(item, place) for key, item in value.items()}
        if isinstance(value, list | tuple):
            items = [self._of(item, place) for item in value]
            return items if isinstance(value, list) else tuple(items)
        if value is None or isinstance(value, int | float):
            return value
        raise InputTypeError(
            f"{place} holds a value of type {type(value).__name__}; "
            "use only strings, numbers, lists and dicts, as in JSON"
        )

    def _swap(self, edge: re.Match[str]) -> str:
        return self.stand_ins[edge[0][0]] + edge[0][1:]
