"""Checks a caller's messages, and copies them into the plain data that a template gets."""

import dataclasses
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from tokenloom.chat.functions import is_function, schema_of
from tokenloom.chat.limits import LEVELS
from tokenloom.errors import InputError, InputTypeError

Message = dict[str, Any]

REASONING_FIELDS = ("reasoning_content", "thinking", "reasoning")
MEDIA = {
    medium: (medium, f"{medium}_url", f"input_{medium}") for medium in ("image", "audio", "video")
}
"""The types that a part of each medium has in transformers' format and in OpenAI's."""
_MEDIUM_OF = {kind: medium for medium, kinds in MEDIA.items() for kind in kinds}
_PART_TYPE = re.compile("(input_|output_)?(text|image|audio|video)(_url)?")
_SCALARS = frozenset([str, int, float, bool, type(None)])


def checked_messages(messages: Iterable[Any]) -> list[Message]:
    """As transformers prepares them: no field is `None`, and reasoning is under two names."""
    checked = []
    for index, given in enumerate(_checked_dicts(messages, "messages")):
        if not isinstance(given.get("role"), str):
            keys = ", ".join(map(repr, given)) or "none"
            raise InputError(f"messages[{index}] needs a 'role' that is a str; its keys are {keys}")
        message = without_none(given) if None in given.values() else given
        for field in REASONING_FIELDS:
            if field in message:
                message = {"thinking": message[field], **message}
                message["reasoning_content"] = message[field]
                break
        checked.append(message)
    if not checked:
        raise InputError("messages is empty")
    return checked


def checked_tools(tools: Iterable[Any]) -> list[dict[str, Any]]:
    return _checked_dicts(tools, "tools")


def _checked_dicts(items: Iterable[Any], name: str) -> list[dict[str, Any]]:
    """Deep copies, since the mask is found later, when the caller may have changed the items."""
    if isinstance(items, str | bytes | Mapping) or not hasattr(items, "__iter__"):
        raise InputTypeError(f"{name} must be a list of dicts, not {type(items).__name__}")
    copies = []
    for index, item in enumerate(items):
        if type(item) is dict and _SCALARS.issuperset(map(type, (*item, *item.values()))):
            copies.append(item.copy())
            continue
        is_schema = name == "tools" and is_function(item)
        fields = schema_of(item, f"tools[{index}]") if is_schema else _fields_of(item)
        if fields is None:
            raise InputTypeError(f"{name}[{index}] must be a dict, not {type(item).__name__}")
        if isinstance(content := fields.get("content"), list) and name == "messages":
            fields = {**fields, "content": list(map(_without_payload, content))}
        copies.append(plain_data(fields, f"{name}[{index}]"))
    return copies


def plain_data(value: Any, place: str, levels: int = 1) -> Any:
    """A copy that holds only JSON's types, and tuples. Text in any other could not be escaped."""
    if type(value) in _SCALARS:
        return value
    if levels > LEVELS:
        raise InputError(f"{place} nests more than {LEVELS} levels deep, or holds itself")
    if (fields := _fields_of(value)) is not None:
        return {
            plain_data(key, place, levels + 1): plain_data(item, place, levels + 1)
            for key, item in fields.items()
        }
    if isinstance(value, list | tuple):
        items = [plain_data(item, place, levels + 1) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, np.ndarray | np.generic):  # As pandas gives the cells of a Parquet file.
        return plain_data(value.tolist(), place, levels + 1)
    if isinstance(value, str):
        return str.__str__(value)  # For a member of an enum, this is its value and not its name.
    if isinstance(value, int | float):
        return int(value) if isinstance(value, int) else float(value)
    raise InputTypeError(
        f"{place} holds a value of type {type(value).__name__}; "
        "use only strings, numbers, lists and dicts, as in JSON"
    )


def without_none(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}


def is_parts(content: Any, role: str) -> bool:
    """Whether content is a list of typed parts, such as `{"type": "text", "text": "Hi"}`."""
    if not isinstance(content, list | tuple):
        return False
    kinds = [part.get("type") if isinstance(part, dict) else None for part in content]
    if not all(isinstance(kind, str) for kind in kinds):
        return False
    # A tool may return a list of records that merely have a field named "type".
    return role != "tool" or any(map(_PART_TYPE.fullmatch, map(str, kinds)))


def medium_of(part: Mapping[Any, Any]) -> str | None:
    """It is "image", "audio" or "video" for a part of that kind, under any of its names."""
    kind = part.get("type")
    return _MEDIUM_OF.get(kind) if isinstance(kind, str) else None


def is_text_part(part: dict[str, Any]) -> bool:
    return part["type"] == "text" and isinstance(part.get("text"), str)


def tool_calls_of(message: Message) -> list[dict[str, Any]]:
    """The calls, if they are a list of dicts. Any other value is left to the template."""
    calls = message.get("tool_calls")
    if isinstance(calls, list | tuple) and all(isinstance(call, dict) for call in calls):
        return list(calls)
    return []


def function_of(item: dict[str, Any]) -> dict[str, Any]:
    """The dict with the name of a tool or a tool call. It is nested in OpenAI's format."""
    function = item.get("function")
    return function if isinstance(function, dict) else item


def with_function(item: dict[str, Any], function: dict[str, Any]) -> dict[str, Any]:
    """A copy of a tool or a tool call, for which `function_of` gives `function`."""
    return function if function_of(item) is item else {**item, "function": function}


def _without_payload(part: Any) -> Any:
    """Pixels and samples are for the model's processor. A template writes only a placeholder."""
    if not (isinstance(part, dict) and medium_of(part)):
        return part
    return {key: value if _is_json(value) else "" for key, value in part.items()}


def _is_json(value: Any, levels: int = 1) -> bool:
    if isinstance(value, dict | list) and levels < LEVELS:
        items = value.values() if isinstance(value, dict) else value
        return all(_is_json(item, levels + 1) for item in items)
    return isinstance(value, str | int | float | None)


def _fields_of(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, dict | Mapping):
        return value
    if isinstance(value, type):
        return None
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    dump = getattr(value, "model_dump", None)  # A pydantic object.
    fields = dump() if callable(dump) else None
    return fields if isinstance(fields, Mapping) else None
