"""Finds the stretches of a rendering that the model should learn to write."""

import re
from collections.abc import Mapping
from typing import Any, NoReturn

from tokenloom.chat.controls import shared_start
from tokenloom.chat.template import Rendering, Template
from tokenloom.chat.tracing import Turn
from tokenloom.errors import InputError

Stretch = tuple[int, int]


def find_answers(
    template: Template, context: Mapping[str, Any], rendering: Rendering, controls: re.Pattern[str]
) -> list[Stretch]:
    """What the template marks, or else each of the assistant's turns without its header.

    The header is what the turn shares with the generation prompt, as the model is given that.
    """
    marks = rendering.trace.marked
    if marked := [(a, b) for a, b in zip(marks[::2], marks[1::2], strict=False) if a < b]:
        return marked
    messages = context["messages"]
    indices = [index for index, message in enumerate(messages) if message["role"] == "assistant"]
    if not indices:
        raise InputError("there is no assistant mask, since no message has the role 'assistant'")
    turns = _turns_by_message(rendering)
    if len(turns) != len(indices):
        _give_up(f"the template wrote {len(turns)} turns for {len(indices)} assistant messages")
    _check_others_apart(messages, indices[0], rendering)
    # A prompt may depend on who spoke last: DeepSeek has another after a tool.
    prompts: dict[str | None, str] = {}
    answers = []
    for index, (first, *rest) in zip(indices, turns, strict=True):
        speaker = messages[index - 1]["role"] if index else None
        if speaker not in prompts:
            prompts[speaker] = _prompt(template, {**context, "messages": messages[: index or 1]})
        header = _header(rendering.text[first.start : first.end], prompts[speaker], controls)
        if not header:
            _check_headless(rendering.text, first, prompts[speaker], index)
        answers += [(first.start + len(header), first.end), *(turn[1:] for turn in rest)]
    return answers


def _turns_by_message(rendering: Rendering) -> list[list[Turn]]:
    """The parts of each of the assistant's turns. Only other messages within it divide one."""
    groups: list[list[Turn]] = []
    for turn in rendering.trace.turns:
        if turn.message["role"] != "assistant":
            continue
        if groups and groups[-1][0].message is turn.message:
            groups[-1].append(turn)
        else:
            groups.append([turn])
    return groups


def _check_others_apart(messages: list[dict[str, Any]], first: int, rendering: Rendering) -> None:
    """Some templates write a tool's result as part of the turn that called it."""
    with_turn = {id(turn.message) for turn in rendering.trace.turns}
    for index, message in enumerate(messages[first:], first):
        if message["role"] == "tool" and id(message) not in with_turn:
            _give_up(f"messages[{index}], from a tool, has no turn of its own")


def _prompt(template: Template, context: Mapping[str, Any]) -> str:
    """What follows the last turn when the model is to speak next."""
    text, trace = template.render({**context, "add_generation_prompt": True})
    if trace.turns and trace.turns[-1].end < len(text):
        return text[trace.turns[-1].end :]
    without = template.render({**context, "add_generation_prompt": False}).text
    return text[len(shared_start(text, without)) :]


def _header(turn: str, prompt: str, controls: re.Pattern[str]) -> str:
    """The longest start of the prompt, in whole lines and control tokens, that opens the turn."""
    if turn.startswith(prompt):
        return prompt
    ends = [place for found in controls.finditer(prompt) for place in found.span()]
    ends += [found.end() for found in re.finditer("\n+", prompt)]
    return prompt[: max((end for end in ends if turn.startswith(prompt[:end])), default=0)]


def _check_headless(text: str, turn: Turn, prompt: str, index: int) -> None:
    """Some templates write the header as the end of the turn before, and have no prompt."""
    written = text[turn.start : turn.end].lower().count("assistant")
    if written >= repr(turn.message).lower().count("assistant"):
        _give_up(f"the turn of messages[{index}] does not start with the prompt {prompt!r}")


def _give_up(reason: str) -> NoReturn:
    raise InputError(
        f"cannot find the assistant mask: {reason}; "
        "put {% generation %} and {% endgeneration %} around the answers in the template"
    )
