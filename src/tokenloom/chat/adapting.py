"""Puts OpenAI-style messages into the form that one template expects.

Templates disagree on whether content is a string or a list of parts, on whether a call's arguments
are a dict or JSON text, and on how a call with no text is given. With the wrong form most write
nothing, or Python's `repr`, and do not fail. So each form is probed when a message first needs it.
"""

import json
from collections.abc import Callable
from typing import Any

from tokenloom._util.lazy import cached_property
from tokenloom.chat.messages import (
    MEDIA,
    Message,
    function_of,
    is_parts,
    is_text_part,
    medium_of,
    plain_data,
    tool_calls_of,
    with_function,
    without_none,
)
from tokenloom.chat.probing import (
    ANSWER,
    ARGUMENT,
    CANARY,
    OTHER,
    QUESTION,
    RESULT,
    TOOLS,
    Prober,
    label,
    say,
    tool_call,
)
from tokenloom.errors import InputError

_PROBED_ROLES = ("system", "developer", "user", "assistant", "tool")
_TEXT_FIELDS = {"input_text": "text", "output_text": "text", "refusal": "refusal"}
"""For OpenAI's other kinds of parts that are text, the field that has the text."""
_NO_TEXT: tuple[Message, ...] = ({}, {"content": None}, {"content": ""})
"""The ways to give a tool call without text. transformers' way comes first."""

_DICT_ARGUMENTS = {"key": ARGUMENT}
_JSON_ARGUMENTS = json.dumps(_DICT_ARGUMENTS)
_SECOND = label(99)
_CONTENTS: dict[str, Any] = {
    "text": OTHER,
    "parts": [{"type": "text", "text": text, "canary": CANARY} for text in (OTHER, _SECOND)],
    "one part": [{"type": "text", "text": OTHER, "canary": CANARY}],
    "data": {"key": OTHER},
}


class Adapter:
    def __init__(self, prober: Prober) -> None:
        self._prober = prober
        self._accepted: dict[tuple[str, str], bool] = {}

    def adapt(self, messages: list[Message]) -> list[Message]:
        return [self._message(message, index) for index, message in enumerate(messages)]

    def _message(self, given: Message, index: int) -> Message:
        message = dict(given)
        if "reasoning_content" in message:
            message.setdefault("reasoning", message["reasoning_content"])
        if message["role"] == "developer" and self._developer_is_system:
            message["role"] = "system"
        if message.get("refusal") and not message.get("content"):
            message["content"] = message["refusal"]
        if calls := tool_calls_of(message):
            message["tool_calls"] = [
                self._call(call, f"messages[{index}].tool_calls[{number}]")
                for number, call in enumerate(calls)
            ]
        elif not message.get("tool_calls"):  # Many templates only test whether the field is there.
            message.pop("tool_calls", None)
        content = message.get("content")
        # Templates write the text beside a call in a branch of its own, which may not take parts.
        parts = _as_parts(content, "assistant") if calls else None
        if parts is not None and (text := _joined(parts)) is not None:
            content = text
        if calls and not content:
            forms, given_form = self._no_text_forms, {"content": content}
            message.pop("content", None)
            message |= given_form if content == "" and given_form in forms else forms[0]
        else:
            message["content"] = self._content(message["role"], "" if content is None else content)
        return message

    # Content.

    def _content(self, role: str, content: Any) -> Any:
        if isinstance(content, str):
            if self._accepts(role, "text") or not self._accepts(role, "one part"):
                return content
            return [{"type": "text", "text": content}]
        parts = _as_parts(content, role)
        if parts is None:
            is_data = role == "tool" and not self._accepts(role, "data")
            if is_data or isinstance(content, int | float):
                return self._content(role, json.dumps(content, ensure_ascii=False))
            return content
        text = _joined(parts)
        if text is None:
            return list(map(self._medium, parts))
        return parts if parts and self._accepts(role, "parts") else self._content(role, text)

    def _medium(self, part: dict[str, Any]) -> dict[str, Any]:
        """An image, audio or video, with a type for which the template writes its placeholder."""
        medium = medium_of(part)
        kinds = filter(self._writes_medium, (part["type"], *MEDIA[medium]) if medium else ())
        kind = next(kinds, part["type"])
        return part if kind == part["type"] else {**part, "type": kind}

    def _writes_medium(self, kind: str) -> bool:
        if ("medium", kind) not in self._accepted:
            text = _CONTENTS["one part"]
            both = [{"type": kind, "canary": CANARY}, *text]
            alone, beside = (self._prober.text([say("user", each)]) for each in (text, both))
            self._accepted["medium", kind] = len(beside) > len(alone) and CANARY not in beside
        return self._accepted["medium", kind]

    def _accepts(self, role: str, form: str) -> bool:
        """Whether the template writes all the text of content in this form, and only the text."""
        key = (role if role in _PROBED_ROLES else "user", form)
        if key not in self._accepted:
            text = self._prober.text(self._around(say(key[0], _CONTENTS[form])))
            self._accepted[key] = (
                OTHER in text
                and (form != "parts" or _SECOND in text)
                and CANARY not in text
                and repr(_CONTENTS["data"]) not in text
            )
        return self._accepted[key]

    def _around(self, message: Message) -> list[Message]:
        """The shortest conversation in which a message is in its usual place."""
        if message["role"] == "user":
            return [message]
        if message["role"] == "assistant":
            return [self._question, message]
        if message["role"] == "tool":
            return [self._question, *self.adapt([tool_call(_DICT_ARGUMENTS)]), message]
        return [message, self._question]

    @cached_property
    def _question(self) -> Message:
        return say("user", self._content("user", QUESTION))

    @cached_property
    def _developer_is_system(self) -> bool:
        """Whether the template has only the older name for that role."""
        developer, system = (
            self._accepts(role, "text") or self._accepts(role, "one part")
            for role in ("developer", "system")
        )
        return system and not developer

    # Tool calls.

    def _call(self, given: dict[str, Any], place: str) -> dict[str, Any]:
        call = without_none(given)
        function = without_none(function_of(call))
        arguments = function.get("arguments", {})
        if isinstance(arguments, str) and not self._needs_json:
            arguments = self._parsed(arguments, place)
        elif not isinstance(arguments, str) and self._needs_json:
            arguments = json.dumps(arguments, ensure_ascii=False)
        return with_function(call, {**function, "arguments": arguments})

    def _parsed(self, arguments: str, place: str) -> Any:
        try:
            parsed = json.loads(arguments.strip() or "{}")
        except (ValueError, RecursionError) as error:
            reason = str(error)
        else:
            if isinstance(parsed, dict):
                return plain_data(parsed, place)
            reason = f"it is a {type(parsed).__name__}"
        if self._writes_json:
            return arguments
        raise InputError(f"{place}: the template needs arguments that are a JSON object: {reason}")

    @cached_property
    def _writes_json(self) -> bool:
        """Whether arguments that are JSON text are written as they are."""
        return self._any_call(_JSON_ARGUMENTS, lambda text: _JSON_ARGUMENTS in text)

    @cached_property
    def _needs_json(self) -> bool:
        def is_right(text: str) -> bool:
            return ARGUMENT in text and repr(_DICT_ARGUMENTS) not in text

        return not self._any_call(_DICT_ARGUMENTS, is_right) and self._writes_json

    def _any_call(self, arguments: Any, is_right: Callable[[str], bool]) -> bool:
        conversations = ([self._question, tool_call(arguments, **form)] for form in _NO_TEXT)
        return any(is_right(self._prober.text(each, tools=TOOLS)) for each in conversations)

    @cached_property
    def _no_text_forms(self) -> list[Message]:
        """Those of `_NO_TEXT` that do best.

        The template should write the call, not fail, and add neither "None" nor an empty turn.
        """
        arguments = _JSON_ARGUMENTS if self._needs_json else _DICT_ARGUMENTS
        later = [say("tool", RESULT), say("assistant", self._content("assistant", ANSWER))]

        def score(form: Message) -> tuple[int, ...]:
            start = [self._question, tool_call(arguments, **form)]
            texts = [self._prober.text(each, tools=TOOLS) for each in (start, start + later)]
            both = "".join(texts)
            extras = both.count("None") + both.lower().count("assistant")
            return both.count(ARGUMENT), both.count(QUESTION), -extras

        scores = list(map(score, _NO_TEXT))
        return [form for form, own in zip(_NO_TEXT, scores, strict=True) if own == max(scores)]


def adapt_tool(tool: dict[str, Any]) -> dict[str, Any]:
    """Without the fields that a pydantic object leaves `None`. Within a schema, null is a value."""
    tool = without_none(tool)
    return with_function(tool, without_none(function_of(tool)))


def _as_parts(content: Any, role: str) -> list[dict[str, Any]] | None:
    """Content as a list of parts, with every kind of text as a text part, if it is such a list."""
    if isinstance(content, list | tuple) and role != "tool":  # A tool's list of strings is data.
        content = [
            {"type": "text", "text": part} if isinstance(part, str) else part for part in content
        ]
    return list(map(_part, content)) if is_parts(content, role) else None


def _joined(parts: list[dict[str, Any]]) -> str | None:
    """The text of parts that are all text. vLLM and llama.cpp put a newline between them too."""
    return "\n".join(part["text"] for part in parts) if all(map(is_text_part, parts)) else None


def _part(given: dict[str, Any]) -> dict[str, Any]:
    part = without_none(given)
    field = _TEXT_FIELDS.get(part["type"])
    return {"type": "text", "text": part[field]} if field in part else part
