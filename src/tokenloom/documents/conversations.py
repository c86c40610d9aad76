"""A record of a table as a conversation, from OpenAI's `messages` or ShareGPT's `conversations`."""

from __future__ import annotations

import ast
import json
from typing import Any

from tokenloom.documents.fields import find_nested, missing_nested
from tokenloom.documents.rows import BadRow, ChatRow, ReadOptions, Unit

OTHER_FIELDS = ("system", "tools", "chat_template_kwargs")
"""What is read of a record, beside its messages."""

_SHAREGPT_ROLES = {
    "human": "user",
    **dict.fromkeys(("gpt", "chatgpt", "bard", "bing", "model", "function_call"), "assistant"),
    **dict.fromkeys(("observation", "function_response"), "tool"),
}


def conversation_of(
    record: dict[str, Any], options: ReadOptions, name: str, line: int, unit: Unit = "line"
) -> ChatRow | BadRow:
    """The messages are checked later, by `Tokenizer.chat`."""
    try:
        return ChatRow(*_read(record, options), name, line, unit)
    except ValueError as error:
        return BadRow(name, line, str(error), unit)


def _read(
    record: dict[str, Any], options: ReadOptions
) -> tuple[list[Any], list[Any] | None, dict[str, Any] | None]:
    field, given = _find(record, options)
    messages = _value(given, field, list)
    if not messages:
        raise ValueError(f"field {field!r} has no messages")
    tools = _value(record.get("tools"), "tools", list)
    tools = [_value(tool, f"tools[{at}]", dict) for at, tool in enumerate(tools or ())]
    if any(map(_is_sharegpt, messages)):
        messages = [_from_sharegpt(each, f"{field}[{at}]") for at, each in enumerate(messages)]
        tools = [{"type": "function", "function": t} if t and "name" in t else t for t in tools]
    system, first = record.get("system"), messages[0]
    has_system = isinstance(first, dict) and first.get("role") in ("system", "developer")
    if system and isinstance(system, str) and not has_system:
        messages = [{"role": "system", "content": system}, *messages]
    variables = _value(record.get("chat_template_kwargs"), "chat_template_kwargs", dict)
    if any(str(name).endswith("_token") for name in variables or ()):
        raise ValueError("chat_template_kwargs cannot set a token, as that could forge a turn")
    # With an empty list of tools, some templates still write their instructions for tools.
    return messages, tools or None, variables


def _find(record: dict[str, Any], options: ReadOptions) -> tuple[str, Any]:
    """In a table that mixes both formats, each row leaves one of the two fields null."""
    for field in options.fields:
        if record.get(field) is not None:
            return field, record[field]
    for field in options.fields:
        if path := find_nested(record, field, _children):
            return field, path[-1][1]
    raise ValueError(missing_nested(record, options.fields[0], _children))


def _children(value: Any) -> list[tuple[str, Any]]:
    return list(value.items()) if isinstance(value, dict) else []


def _value(value: Any, place: str, kind: type) -> Any:
    """A cell may hold it as text: as JSON, or as Python's `repr`, which pandas writes to CSV."""
    if isinstance(value, str):
        value = _parsed(value, place) if value.strip() else None
    if value is None or isinstance(value, kind):
        return value
    raise ValueError(f"{place} must be {'an array' if kind is list else 'an object'}")


def _parsed(text: str, place: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        try:
            return ast.literal_eval(text)
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            raise ValueError(f"{place} is text that is not valid JSON: {error}") from None


def _is_sharegpt(message: Any) -> bool:
    return isinstance(message, dict) and isinstance(message.get("from"), str)


def _from_sharegpt(given: Any, place: str) -> Any:
    if not _is_sharegpt(given):
        return given
    message = dict(given)
    speaker, value = message.pop("from").lower(), message.pop("value", None)
    message["role"] = _SHAREGPT_ROLES.get(speaker, speaker)
    if value is None and not message.get("tool_calls"):
        raise ValueError(f"{place} has no 'value'")
    if speaker != "function_call":
        return message | {"content": value}
    calls = _parsed(value, place) if isinstance(value, str) else value
    calls = calls if isinstance(calls, list) else [calls]
    if not all(isinstance(call, dict) and "name" in call for call in calls):
        raise ValueError(f"{place} must be a call with a 'name', or an array of them")
    return message | {"tool_calls": [{"type": "function", "function": call} for call in calls]}
