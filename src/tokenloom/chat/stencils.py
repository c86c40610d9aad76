"""Renders many conversations of a few shapes, without running the template for each.

A stencil is the rendering of a conversation with a blank in place of each text, together with its
answers. Where `blanks` proves that the template only copies the texts, filling them in gives what
`Tokenizer.chat` would. White space at a text's ends and tags within it are part of the shape.
"""

from bisect import bisect_right
from collections.abc import Hashable, Iterator
from contextlib import suppress
from itertools import accumulate, chain
from typing import Any, NamedTuple

from tokenloom.chat.assistant_mask import token_mask
from tokenloom.chat.blanks import BLANK, WATCH, NotCopiedError, Watch, blank
from tokenloom.chat.chat_format import ChatFormat, Options
from tokenloom.chat.memo import Memo
from tokenloom.chat.messages import REASONING_FIELDS, Message, checked_messages
from tokenloom.chat.result import Chat
from tokenloom.chat.selection import unlearnt_answers
from tokenloom.chat.template import compile_template
from tokenloom.chat.token_text import SECRET
from tokenloom.errors import InputError, InputTypeError

_TEXT_FIELDS = frozenset(["content", *REASONING_FIELDS])
_SIGHTINGS = 4
"""Making a stencil costs about so many renderings, so a shape must have come up that often."""


class _Stencil(NamedTuple):
    pieces: list[str]
    """What the template writes before, between and after the blanks."""
    escaped: list[str]
    numbers: list[int]
    """Of the texts that go into the blanks."""
    bounds: list[tuple[int, int]]
    """The starts and ends of answers, each as a piece and a place in it."""
    sought: list[tuple[str, list[int]]]
    """What the template looks for, and how often each field has that outside its blanks."""
    prompt_starts: list[str]
    """For each blank, the characters with which a generation prompt could go on there."""


class _Shape:
    def __init__(self) -> None:
        self.sightings = 0
        self.stencil: _Stencil | None = None


class Stencils:
    """For one format with one set of options, in which any date must be fixed."""

    def __init__(self, format: ChatFormat, options: Options, train_on: str) -> None:
        self._format, self._options, self._train_on = format, options, train_on
        self._shapes: Memo[_Shape] = Memo()

    def chat(self, messages: list[Any]) -> Chat:
        fields: list[str] = []
        texts: list[str] = []
        if blanked := self._blanked(messages, fields, texts):
            shape = self._shapes.get(blanked, _Shape)
            shape.sightings += 1
            if shape.sightings == _SIGHTINGS:
                with suppress(NotCopiedError, InputError, InputTypeError):
                    shape.stencil = self._stencil(list(map(dict, blanked)))
            if shape.stencil and _fits(shape.stencil, fields, texts):
                return self._filled(shape.stencil, texts)
        return self._format.chat(checked_messages(messages), self._options, self._train_on)

    def _blanked(
        self, messages: list[Any], fields: list[str], texts: list[str]
    ) -> tuple[tuple[tuple[str, Hashable], ...], ...] | None:
        """Each message's items. It adds each text field to `fields`, and its cuts to `texts`."""
        blanked = []
        for message in messages:
            if type(message) is not dict:
                return None
            items = []
            for key, value in message.items():
                if type(value) is str and key in _TEXT_FIELDS:
                    fields.append(value)
                    value = "".join(self._cut(value, texts))
                elif not (
                    type(value) is str or value is None or (key == "weight" and type(value) is int)
                ):
                    return None
                items.append((key, value))
            blanked.append(tuple(items))
        return tuple(blanked)

    def _cut(self, field: str, texts: list[str]) -> Iterator[str]:
        controls = self._format.controls
        has_edge = any(map(field.__contains__, controls.edges))
        for index, piece in enumerate(controls.any_tag.split(field) if has_edge else [field]):
            text = "" if index % 2 else piece.strip()
            if text:
                start = piece.index(text[0])
                yield piece[:start] + blank(len(texts)) + piece[start + len(text) :]
                texts.append(text)
            else:
                yield piece

    def _stencil(self, given: list[Message]) -> _Stencil:
        format, options = self._format, self._options
        fields = [v for m in given for k, v in m.items() if type(v) is str and k in _TEXT_FIELDS]
        messages, watch = checked_messages(given), Watch(fields)
        rendered = format.render(messages, options)
        answers = format.answers(rendered, unlearnt_answers(messages, self._train_on))
        watched = compile_template(format.source, watched=True)
        text = watched.render(format.context(messages, options, False) | {WATCH: watch}).text
        blanks = list(BLANK.finditer(text))
        if text != rendered.text or len(blanks) != text.count(SECRET):
            raise NotCopiedError

        starts = [0, *(found.end() for found in blanks)]
        ends = [*(found.start() for found in blanks), len(text)]
        bounds = []
        for place in chain.from_iterable(answers):
            piece = bisect_right(starts, place) - 1
            if place > ends[piece]:
                raise NotCopiedError
            bounds.append((piece, place - starts[piece]))
        # The mask also depends on the prompt, on what decides that, and on what stops the model.
        sought = watch.sought | {*format.template.switches, *format.eos_tokens}
        prompts = [*format.prompts(rendered).values(), format.layout.framing.header]
        return _Stencil(
            pieces=[text[start:end] for start, end in zip(starts, ends, strict=True)],
            escaped=[rendered.escaped[start:end] for start, end in zip(starts, ends, strict=True)],
            numbers=[int(found[1]) for found in blanks],
            bounds=bounds,
            sought=[(each, [field.count(each) for field in fields]) for each in sought],
            prompt_starts=[_going_on(text[: found.start()], prompts) for found in blanks],
        )

    def _filled(self, stencil: _Stencil, texts: list[str]) -> Chat:
        parts = [""] * (2 * len(stencil.pieces) - 1)
        parts[::2], parts[1::2] = stencil.pieces, map(texts.__getitem__, stencil.numbers)
        text, starts = "".join(parts), [0, *accumulate(map(len, parts))]
        parts[::2], parts[1::2] = stencil.escaped, ["\0" * len(part) for part in parts[1::2]]
        encoded = self._format.controls.encode(text, "".join(parts))
        places = [starts[2 * piece] + offset for piece, offset in stencil.bounds]
        answers = list(zip(places[::2], places[1::2], strict=True))
        return Chat(text, encoded, lambda: token_mask(answers, text, encoded.offsets))


def _fits(stencil: _Stencil, fields: list[str], texts: list[str]) -> bool:
    for literal, counts in stencil.sought:
        if [field.count(literal) for field in fields] != counts:
            return False
    blanks = zip(stencil.numbers, stencil.prompt_starts, strict=True)
    return not any(texts[number][0] in starts for number, starts in blanks)


def _going_on(text: str, prompts: list[str]) -> str:
    """The next character of each prompt whose start is the end of the text."""
    return "".join(
        prompt[size]
        for prompt in prompts
        for size in range(len(prompt))
        if text.endswith(prompt[:size])
    )
