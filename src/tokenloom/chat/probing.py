"""Renders small made-up conversations, to learn what a template expects and what it writes.

Each text in them is a label: a number that is easy to find in the rendering. Digits come through
trimming, changes of case and every kind of quoting.
"""

import re
import time
from collections.abc import Mapping
from datetime import date
from typing import Any

from tokenloom.chat.limits import LimitError
from tokenloom.chat.messages import Message
from tokenloom.chat.template import Rendering, Template
from tokenloom.errors import InputError

LABEL = re.compile(r"90817\d{7}")
_SECONDS = 2.0
"""Of CPU time, for all the probes of one template. Real templates need a few milliseconds."""
_CHARACTERS = 2**17
"""A longer rendering counts as a failure, so that reading it cannot take long."""


def label(number: int) -> str:
    return f"90817{number:07d}"


QUESTION, ANSWER, ARGUMENT, RESULT, OTHER, CANARY = map(label, range(6))
"""`CANARY` goes where no template should look, so it shows that one writes a dict whole."""

FUNCTION = "lookup"
_CALL_ID = "call00001"  # Mistral's templates insist on nine letters or digits.
_KEY = {"type": "string", "description": "A key"}
_PARAMETERS = {"type": "object", "properties": {"key": _KEY}, "required": ["key"]}
_FUNCTION = {"name": FUNCTION, "description": "Looks up", "parameters": _PARAMETERS}
TOOLS = [{"type": "function", "function": _FUNCTION}]


def say(role: str, content: Any) -> Message:
    if role == "tool":
        return {"role": role, "content": content, "name": FUNCTION, "tool_call_id": _CALL_ID}
    return {"role": role, "content": content}


def tool_call(arguments: Any, **fields: Any) -> Message:
    function = {"name": FUNCTION, "arguments": arguments}
    call = {"id": _CALL_ID, "type": "function", "function": function}
    return {"role": "assistant", **fields, "tool_calls": [call]}


class Prober:
    def __init__(self, template: Template, named_tokens: Mapping[str, str]) -> None:
        self.template = template
        self.named_tokens = named_tokens
        now = date(2025, 1, 1).strftime  # A fixed date lets renderings be compared.
        self._context: dict[str, Any] = {**named_tokens, "documents": None, "strftime_now": now}
        known = {"messages", "tools", "add_generation_prompt", *self._context}
        self.options = sorted(
            name for name in template.inputs - known if not name.endswith("_token")
        )
        """The other variables that the template reads, such as `enable_thinking`."""
        self._seconds_left = _SECONDS

    @property
    def has_given_up(self) -> bool:
        """Whether the template has run into a limit. Every later probe fails at once."""
        return self._seconds_left <= 0

    def render(self, messages: list[Message], **variables: Any) -> Rendering | None:
        """`None` if the template fails, also when it gets the tools or options that some need."""
        options = dict.fromkeys(self.options, FUNCTION)
        for needed in ({"tools": None}, {"tools": TOOLS}, {"tools": TOOLS, **options}):
            context = {**self._context, "add_generation_prompt": False, **needed, **variables}
            if rendering := self._attempt({**context, "messages": messages}):
                return rendering
        return None

    def text(self, messages: list[Message], **variables: Any) -> str:
        """It is empty if the template fails."""
        rendering = self.render(messages, **variables)
        return rendering.text if rendering else ""

    def _attempt(self, context: dict[str, Any]) -> Rendering | None:
        if self.has_given_up:
            return None
        started = time.thread_time()
        try:
            rendering = self.template.render(context, seconds=self._seconds_left)
            return rendering if len(rendering.text) <= _CHARACTERS else None
        except InputError as error:
            if isinstance(error.__cause__, LimitError):
                self._seconds_left = 0
            return None
        finally:
            self._seconds_left -= time.thread_time() - started
