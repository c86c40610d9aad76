"""A conversation with a label in place of each text. Its rendering shows what goes where.

Searching the real rendering would not do: a template may trim, quote or cut a text, and a short one
may stand elsewhere by chance. The outline depends only on the conversation's shape, so whatever it
shows is remembered for that shape, and most conversations need no rendering of their own.
"""

import json
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from tokenloom.chat.messages import (
    REASONING_FIELDS,
    Message,
    function_of,
    is_parts,
    is_text_part,
    tool_calls_of,
    with_function,
)
from tokenloom.chat.probing import label
from tokenloom.chat.template import Rendering

_LONG = 32
"""Of a conversation with more messages, the outline leaves out repeats."""
_REASONING_PART = re.compile("thinking|reasoning")
_TOOL_RESULT = re.compile("tool_(output|response|result)")


class Item(NamedTuple):
    """What a label stands for."""

    place: str
    role: str
    is_required: bool
    """Templates drop reasoning, and text beside a tool call, on purpose."""


class OtherPart(NamedTuple):
    """A part that has no text, such as an image."""

    place: str
    message_index: int
    """In the outline."""
    part_index: int


class Outline:
    def __init__(self, context: Mapping[str, Any], indices: Sequence[int]) -> None:
        """Of the messages that have these indices."""
        self.items: dict[str, Item] = {}
        self.other_parts: list[OtherPart] = []
        self.canaries: dict[str, str] = {}
        """From a label that only a part written whole would show, to the place of the part."""
        self._messages: list[Message] = []
        for index in indices:
            self._messages.append(self._message(context["messages"][index], f"messages[{index}]"))
        tools = context["tools"] and [
            self._tool(tool, f"tools[{index}]") for index, tool in enumerate(context["tools"])
        ]
        self.context = {**context, "messages": self._messages, "tools": tools}

    def _message(self, given: Message, place: str) -> Message:
        message, role = dict(given), given["role"]
        if fields := [field for field in REASONING_FIELDS if isinstance(given.get(field), str)]:
            text = self._label(place, role, is_required=False)
            # Some templates refuse reasoning beside both text and a call, unless it is empty.
            keeps_empty = given.get("content") and given.get("tool_calls")
            message |= {field: text for field in fields if given[field] or not keeps_empty}
        if calls := tool_calls_of(given):
            message["tool_calls"] = [
                with_function(call, self._call(function_of(call), f"{place}.tool_calls[{index}]"))
                for index, call in enumerate(calls)
            ]
        elif given.get("tool_calls"):
            message["tool_calls"] = self._data(given["tool_calls"], f"{place}.tool_calls", role)
        if isinstance(given.get("function_call"), dict):
            message["function_call"] = self._call(given["function_call"], f"{place}.function_call")
        if "tool_responses" in given:
            results = given["tool_responses"]
            message["tool_responses"] = self._data(results, f"{place}.tool_responses", "tool")
        content = given.get("content")
        if is_parts(content, role):
            message["content"] = [
                self._part(part, index, place, role, not calls)
                for index, part in enumerate(given["content"])
            ]
        elif "content" in given:
            message["content"] = self._data(content, f"{place} (role {role!r})", role, not calls)
        return message

    def _part(
        self, part: dict[str, Any], index: int, within: str, role: str, is_required: bool
    ) -> dict[str, Any]:
        place = f"{within}.content[{index}]"
        canary = self._next_label()
        self.canaries[canary] = place
        if is_text_part(part):
            part = {**part, "text": self._data(part["text"], place, role, is_required)}
        elif not _REASONING_PART.search(part["type"]):
            other = OtherPart(f"{place}, of type {part['type']!r}", len(self._messages), index)
            self.other_parts.append(other)
        return {**part, "canary": canary}

    def _call(self, function: dict[str, Any], place: str) -> dict[str, Any]:
        """The label goes in the arguments, since a tool's result may repeat the name."""
        if not _has_arguments(function):
            return {**function, "name": self._label(place, "assistant")}
        arguments: Any = {"key": self._label(place, "assistant")}
        if isinstance(function.get("arguments"), str):
            arguments = json.dumps(arguments)
        return {**function, "arguments": arguments}

    def _tool(self, tool: dict[str, Any], place: str) -> dict[str, Any]:
        function = function_of(tool)
        if "name" not in function:  # Such as a built-in tool, which has only a type.
            return tool
        return with_function(tool, {**function, "name": self._label(place, "system")})

    def _data(self, value: Any, place: str, role: str, is_required: bool = True) -> Any:
        """All the text of a value gets one label, except the results of tools within it."""
        labels: dict[str, str] = {}

        def labelled(value: Any, role: str) -> Any:
            if isinstance(value, str) and _has_text(value):
                if role not in labels:
                    labels[role] = self._label(place, role, is_required)
                return labels[role]
            if isinstance(value, dict):
                role = "tool" if _TOOL_RESULT.match(str(value.get("type"))) else role
                return {k: v if k == "type" else labelled(v, role) for k, v in value.items()}
            if isinstance(value, list | tuple):
                return [labelled(item, role) for item in value]
            return value

        return labelled(value, role)

    def _label(self, place: str, role: str, is_required: bool = True) -> str:
        text = self._next_label()
        self.items[text] = Item(place, role, is_required)
        return text

    def _next_label(self) -> str:
        return label(len(self.items) + len(self.canaries))


def shape_of(context: Mapping[str, Any], rendering: Rendering) -> tuple[list[int], Hashable]:
    """The indices of the messages to outline, and what is equal where those outlines are alike."""
    messages = context["messages"]
    shapes = list(message_shapes(messages))
    indices = list(range(len(messages)))
    if len(messages) > _LONG:
        # A template that writes only the latest messages must be shown all of them.
        written = {id(turn.message) for turn in rendering.trace.turns}
        if all(id(message) in written for message in messages[2:]):
            indices = _without_repeats(messages, shapes)
    tools = context["tools"] and tuple((*tool, *function_of(tool)) for tool in context["tools"])
    return indices, (tuple(shapes[index] for index in indices), tools or tools is None)


def _without_repeats(messages: list[Message], shapes: list[Hashable]) -> list[int]:
    """Keeps the first two exchanges, the last two, and the first of each other shape.

    An exchange here is an answer and all that follows it, up to the next answer. What is left when
    one is taken out is still a conversation whose roles come in a proper order.
    """
    starts = [index for index, message in enumerate(messages) if message["role"] == "assistant"]
    exchanges = list(pairwise([0, *starts, len(messages)]))
    indices: list[int] = []
    seen = set()
    for number, (start, end) in enumerate(exchanges):
        shape = tuple(shapes[start:end])
        if not 2 <= number < len(exchanges) - 2:
            indices += range(start, end)
        elif shape not in seen:
            seen.add(shape)
            indices += range(start, end)
    return indices


def message_shapes(messages: list[Message]) -> Iterator[Hashable]:
    call_ids: list[Any] = []
    for message in messages:
        shape = message["role"], _data_shape(message.get("content")), *message
        if len(message) == 2 and "content" in message:
            yield shape
            continue
        calls = tool_calls_of(message)
        call_ids = [call.get("id") for call in calls] or call_ids
        yield (
            shape,
            tuple(map(_call_shape, calls)) or _data_shape(message.get("tool_calls")),
            _data_shape([message.get("tool_responses"), message.get("function_call")]),
            message.get("tool_call_id") in call_ids,  # A template may look results up by id.
        )


def _call_shape(call: dict[str, Any]) -> Hashable:
    function = function_of(call)
    is_json = isinstance(function.get("arguments"), str)
    return tuple(call), call.get("type") == "function", is_json, _has_arguments(function)


def _has_arguments(function: dict[str, Any]) -> bool:
    return function.get("arguments") not in (None, {}, "{}", "")


def _data_shape(value: Any) -> Hashable:
    if isinstance(value, str):
        return _has_text(value)
    if isinstance(value, dict):
        return tuple((k, str(v) if k == "type" else _data_shape(v)) for k, v in value.items())
    if isinstance(value, list | tuple):
        return (list, *map(_data_shape, value))
    return type(value).__name__


def _has_text(text: str) -> bool:
    return bool(text) and not text.isspace()
