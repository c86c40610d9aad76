"""What a growing conversation keeps of its earlier messages: a few sketches, however long it is.

How a template writes a new message can depend on what came before: whether a tool has answered
yet, or whether someone said "/no_think". Made-up messages with the same sketches stand in for that.
"""

from itertools import groupby, takewhile
from typing import NamedTuple

from tokenloom.chat.messages import Message, is_parts, medium_of
from tokenloom.chat.probing import ANSWER, ARGUMENT, OTHER, say, tool_call
from tokenloom.chat.template import Template

Sketch = tuple[str, tuple[str, ...], tuple[str, ...]]
"""A message's role, its media, and the switches in its text."""
Round = tuple[Sketch, ...]
"""What follows an answer, up to the next one."""


class History(NamedTuple):
    opening: Round
    """What comes before the first answer."""
    rounds: tuple[Round, ...] = ()
    """For each sketch, the last round that has it."""

    @classmethod
    def of(cls, messages: list[Message], template: Template) -> "History":
        opening, *rounds = _rounds(messages, template)
        return cls(opening)._with(rounds)

    def after(self, messages: list[Message], template: Template) -> "History":
        """With a reply, and then these messages."""
        return self._with(_rounds(messages, template))

    def messages(self, repeats: int = 1) -> list[Message]:
        """A made-up conversation, which has the rounds so many times."""
        messages = list(map(_made_up, self.opening))
        for round in self.rounds * repeats:
            is_call = bool(round) and round[0][0] == "tool"
            messages.append(tool_call({"key": ARGUMENT}) if is_call else say("assistant", ANSWER))
            messages += map(_made_up, round)
        return messages

    def _with(self, rounds: list[Round]) -> "History":
        kept: list[Round] = []
        seen: set[Sketch] = set()
        for round in reversed([*self.rounds, *rounds]):
            if not (kept and seen.issuperset(round)):
                kept.append(round)
                seen.update(round)
        return History(self.opening, tuple(reversed(kept)))


def leading_results(messages: list[Message]) -> list[Message]:
    return list(takewhile(lambda message: message["role"] == "tool", messages))


def _rounds(messages: list[Message], template: Template) -> list[Round]:
    rounds: list[list[Sketch]] = [[]]
    for message in messages:
        role, content = message["role"], message.get("content")
        if role == "assistant":
            rounds.append([])
            continue
        parts = message["content"] if is_parts(content, role) else ()
        media = tuple(sorted(set(filter(None, map(medium_of, parts)))))
        rounds[-1].append((role, media, template.switches_in(message)))
    return [tuple(sketch for sketch, _ in groupby(round)) for round in rounds]


def _made_up(sketch: Sketch) -> Message:
    role, media, switches = sketch
    text = " ".join(switches) or OTHER
    parts = [*({"type": medium} for medium in media), {"type": "text", "text": text}]
    return say(role, parts if media else text)
