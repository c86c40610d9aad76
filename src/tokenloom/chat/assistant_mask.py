"""Finds the tokens of a rendering that the model should learn to write.

They are what the model would have generated itself: each of the assistant's turns, from the end of
the generation prompt up to and including the token that stops the model.
"""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenloom.chat.escaping import Guarded
from tokenloom.chat.layout import Layout
from tokenloom.chat.messages import Message
from tokenloom.chat.outline import Outline
from tokenloom.chat.probing import LABEL
from tokenloom.chat.template import Rendering, Template
from tokenloom.chat.token_text import any_of
from tokenloom.chat.turns import Render, Span, assistant_turns, generation_prompt, refuse
from tokenloom.errors import InputError

_NEWLINES = re.compile("\n+")


class Masker:
    """Finds the answers in the renderings of one template."""

    def __init__(
        self,
        template: Template,
        layout: Layout,
        controls: re.Pattern[str],
        eos_tokens: Collection[str],
    ) -> None:
        self._template = template
        self._framing = framing = layout.framing
        self._controls = controls
        self._eos_tokens = tuple(eos_tokens)
        self._markers = (*layout.turn_markers, *eos_tokens)
        self._next_marker = re.compile(rf"\s*({any_of(self._markers)})")
        stops = any_of({*eos_tokens, framing.stop} - {""})
        header = re.escape(framing.header) or "(?!)"
        self._restart = re.compile(rf"{stops}\s*({header})")

    def answers(
        self, guarded: Guarded, prompts: dict[str | None, str], unlearnt: Collection[int] = ()
    ) -> list[Span]:
        """The spans to learn, in order.

        `prompts` keeps the generation prompt by who spoke last: DeepSeek has another after a tool.
        """
        rendering, escaped, context = guarded
        messages, render = context["messages"], self._renderer(context)
        turns = assistant_turns(messages, rendering, render)
        if not turns:
            raise InputError(
                "there is no assistant mask, since no message has the role 'assistant'"
            )
        answers: list[Span] = []
        for index, spans in turns.items():
            speaker = messages[index - 1]["role"] if index else None
            if speaker not in prompts:
                try:
                    prompts[speaker] = generation_prompt(messages[: index or 1], render)
                except InputError:  # A template may refuse to prompt after this speaker.
                    prompts[speaker] = ""
            for start, end in () if index in unlearnt else spans:
                start += self._header_length(escaped[start:end], prompts[speaker])
                answers += self._without_restarts(escaped, start, self._end(escaped, start, end))
        return [(start, end) for start, end in answers if start < end]

    def without_turns(
        self, marked: list[Span], unlearnt: Collection[int], guarded: Guarded
    ) -> list[Span]:
        """Of the spans that a template marks. Each belongs to the last answer to start by then."""
        rendering, _, context = guarded
        turns = assistant_turns(context["messages"], rendering, self._renderer(context))
        indices, starts = list(turns), [spans[0][0] for spans in turns.values()]
        owners = (indices[max(0, bisect_right(starts, start) - 1)] for start, _ in marked)
        return [span for span, owner in zip(marked, owners, strict=True) if owner not in unlearnt]

    def check(self, outline: Outline) -> None:
        """Refuses unless the rule is right on the outline, where every text can be recognised."""
        try:
            rendering = self._template.render(outline.context)
        except InputError:
            refuse("the template fails on other texts, so the mask cannot be checked")
        text = rendering.text
        learnt = bytearray(len(text))
        for start, end in self.answers(Guarded(rendering, text, outline.context), {}):
            learnt[start:end] = b"\1" * (end - start)
            first = LABEL.search(text, start, end)
            item = first and outline.items.get(first[0])
            if first and item and re.search(r"(?i)assistant", text[start : first.start()]):
                refuse(f"the header of {item.place} differs from the generation prompt")
        ever_learnt = {found[0] for found in LABEL.finditer(text) if learnt[found.start()]}
        written = set(LABEL.findall(text))
        for label, item in outline.items.items():
            if item.role != "assistant" and label in ever_learnt:
                refuse(f"the template writes {item.place} within the assistant's turn")
            if item.role == "assistant" and label in written and label not in ever_learnt:
                refuse(f"the template writes {item.place} outside the assistant's turn")

    def _renderer(self, context: dict[str, Any]) -> Render:
        def render(messages: list[Message], /, *, add_generation_prompt: bool = False) -> Rendering:
            given = {"messages": messages, "add_generation_prompt": add_generation_prompt}
            return self._template.render(context | given)

        return render

    def _header_length(self, turn: str, prompt: str) -> int:
        """How much of a turn the model is given: what it shares with the generation prompt.

        Only whole lines and control tokens count, as an answer may start like the prompt by chance.
        """
        if turn.startswith(prompt):
            shared = len(prompt)
        else:
            ends = [place for found in self._controls.finditer(prompt) for place in found.span()]
            ends += [found.end() for found in _NEWLINES.finditer(prompt)]
            shared = max((end for end in ends if turn.startswith(prompt[:end])), default=0)
        header = self._framing.header
        return max(shared, len(header) if turn.startswith(header) else 0)

    def _end(self, text: str, start: int, end: int) -> int:
        """Where the model stops, in a turn that the template ends at `end`."""
        framing = self._framing
        for opener in (framing.trailer, framing.result_opener):
            if text.endswith(opener, start, end):
                end -= len(opener)
        found = self._next_marker.match(text, end)
        turn = text[start:end].rstrip()
        if found is None or turn.endswith(self._eos_tokens):
            return end
        if found[1] in self._eos_tokens:
            return found.end()
        # The terminator is written with the next turn, or that turn's own marker serves as one.
        is_open = not (framing.is_closed or turn.endswith(self._markers))
        is_header = bool(framing.header) and text.startswith(framing.header, found.start(1))
        return found.end() if is_open and not is_header else end

    def _without_restarts(self, text: str, start: int, end: int) -> Iterator[Span]:
        """A template may write one message as two turns. The second header is not generated."""
        for found in self._restart.finditer(text, start, end):
            yield start, found.start(1)
            start = found.end()
        yield start, end


def marked_answers(rendering: Rendering) -> list[Span]:
    """What the template marks with `{% generation %}`, if the places of all its marks are known."""
    marks = rendering.trace.marked or []
    return [
        (start, end) for start, end in zip(marks[::2], marks[1::2], strict=False) if start < end
    ]


def token_mask(answers: list[Span], text: str, offsets: NDArray[np.int32]) -> list[int]:
    """A token that lies partly in an answer counts, as the model has to write it.

    But a header's token does not count merely because it swallows the white space beside it.
    """
    places = np.array(answers, np.int32)
    firsts = offsets[:, 1].searchsorted(places[:, 0], "right")
    lasts = offsets[:, 0].searchsorted(places[:, 1])
    mask = bytearray(len(offsets))
    for (start, end), first, last in zip(answers, firsts.tolist(), lasts.tolist(), strict=True):
        if first < last and text[start].isspace():
            first += _has_only_space_in((start, end), text, offsets[first].tolist())
        if first < last and text[end - 1].isspace():
            last -= _has_only_space_in((start, end), text, offsets[last - 1].tolist())
        mask[first:last] = b"\1" * (last - first)
    return list(mask)


def _has_only_space_in(answer: Span, text: str, token: list[int]) -> bool:
    start, end = token
    return (
        text[max(start, answer[0]) : min(end, answer[1])].isspace()
        and not text[start:end].isspace()
    )
