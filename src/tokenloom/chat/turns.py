"""Finds where each of the assistant's turns lies in a rendering."""

from typing import NoReturn, Protocol

from tokenloom.chat.messages import Message
from tokenloom.chat.template import Rendering
from tokenloom.chat.token_text import shared_start
from tokenloom.errors import InputError

Span = tuple[int, int]

_MOST_UNTRACED = 256
"""Each untraced turn takes two more renderings, so their cost grows with the square of this."""


class Render(Protocol):
    """Renders other messages with the same template, tools and variables."""

    def __call__(
        self, messages: list[Message], /, *, add_generation_prompt: bool = False
    ) -> Rendering: ...


def assistant_turns(
    messages: list[Message], rendering: Rendering, render: Render
) -> dict[int, list[Span]]:
    """By the index of the message. A turn has several spans if a tool's result lies within it."""
    indices = [index for index, message in enumerate(messages) if message["role"] == "assistant"]
    traced: dict[int, list[Span]] = {}
    for turn in rendering.trace.turns:
        if turn.message["role"] == "assistant":
            traced.setdefault(id(turn.message), []).append((turn.start, turn.end))
    known = {index: traced.get(id(messages[index])) for index in indices}
    untraced = [index for index, spans in known.items() if spans is None]
    if untraced and len(traced) == len(indices):  # The template loops over copies.
        return dict(zip(indices, traced.values(), strict=True))
    if len(untraced) > _MOST_UNTRACED:
        refuse(f"the template writes more than {_MOST_UNTRACED} answers outside a loop's rounds")
    return {
        index: spans or [_between_prefixes(messages, index, rendering.text, render)]
        for index, spans in known.items()
    }


def generation_prompt(messages: list[Message], render: Render) -> str:
    """What follows the last turn when the model is to speak next."""
    text, trace = render(messages, add_generation_prompt=True)
    if trace.turns and trace.turns[-1].end < len(text):
        return text[trace.turns[-1].end :]
    return added_by_prompt(messages, render)


def added_by_prompt(messages: list[Message], render: Render) -> str:
    text = render(messages, add_generation_prompt=True).text
    return text[len(shared_start(text, render(messages).text)) :]


def refuse(reason: str) -> NoReturn:
    raise InputError(
        f"cannot find the assistant mask: {reason}; "
        "put {% generation %} and {% endgeneration %} around the answers in the template"
    )


def _between_prefixes(messages: list[Message], index: int, text: str, render: Render) -> Span:
    """What a message adds to the rendering, where the trace does not show that.

    A template may write the last message after its loop, or collect all its output in a variable.
    """
    before, after = (render(messages[:count]).text if count else "" for count in (index, index + 1))
    if not (text.startswith(after) and after.startswith(before)):
        refuse(f"the template does not write messages[{index}] as a turn of its own")
    return len(before), len(after)
