"""How a template lays out turns: its turn markers, and what it writes around an answer.

All of it is read from probes. The text between two labels is the template's own: it closes the turn
of the first label and opens that of the second.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

from tokenloom._util.lazy import cached_property
from tokenloom.chat.adapting import Adapter
from tokenloom.chat.messages import REASONING_FIELDS, Message
from tokenloom.chat.probing import (
    ANSWER,
    ARGUMENT,
    FUNCTION,
    LABEL,
    OTHER,
    QUESTION,
    RESULT,
    TOOLS,
    Prober,
    say,
    tool_call,
)
from tokenloom.chat.template import Rendering
from tokenloom.chat.token_text import (
    REASONING,
    ROLES,
    any_of,
    completable,
    is_tag,
    shared_end,
    shared_start,
)
from tokenloom.chat.turns import added_by_prompt, assistant_turns, generation_prompt
from tokenloom.errors import InputError
from tokenloom.spec import AddedToken

_WORD = re.compile(r"[^\W_]")
_BEFORE_MENTION = (" ", "`", '"', "'")
_SENTENCE = re.compile(r"\b(?:[^\W\d_]{1,30}[,:]? ){4}")


class Framing(NamedTuple):
    """What a template writes around a plain answer."""

    header: str = ""
    """The start of the turn, as far as a generation prompt would supply it."""
    trailer: str = ""
    """The end of the turn, if that is really the header of the user's next turn."""
    closing: str = ""
    """The end of the turn, without the trailer."""
    is_closed: bool = True
    """Whether the turn has a terminator. If not, the model stops by opening the next turn."""
    stop: str = ""
    """The turn marker that ends the last answer, unless the model goes on after it elsewhere."""
    result_opener: str = ""
    """The turn marker that opens a tool's result."""


class Layout:
    def __init__(self, prober: Prober, tokens: Iterable[AddedToken]) -> None:
        self.adapter = Adapter(prober)
        self._prober = prober
        # A vocabulary may have thousands of added tokens, of which a template can write few.
        literals = [*prober.template.literals, *prober.named_tokens.values()]
        joined = "\0".join(literals)
        tags = [token.content for token in tokens if token.special or is_tag(token.content)]
        writable = {*completable(tags, literals), *(tag for tag in tags if tag in joined)}
        self._token = re.compile(any_of(writable))

    @cached_property
    def turn_markers(self) -> frozenset[str]:
        """The tokens that open or close any role's turn, and not markup within a turn."""
        talk = self._prober.text(self._talk)
        prompted = self._prober.text(self._talk[:3], add_generation_prompt=True)
        markers = {*self._between_turns(talk), *self._between_turns(prompted)}
        call = self._prober.text(self._tool_use[:2], tools=TOOLS).partition(QUESTION)[2]
        before, _, after = call.partition(ARGUMENT)
        within_calls = set(self._token.findall(call))
        # Gemma 4 has a token that quotes strings, in calls as in results.
        quotes = {
            token for token in within_calls if before.endswith(token) and after.startswith(token)
        }
        markers |= set(self._around_results(after)) - quotes
        if self._last_token(talk):
            markers |= set(self._call_terminators(within_calls)) - {""}
        # A default system prompt or a list of tools may also show the markup of a call.
        for text in (talk, *self._with_other_roles()):
            for gap in LABEL.split(text):
                markers |= set(self._not_in_prose(gap)) - within_calls
        if self._prober.has_given_up or ANSWER not in talk:
            literals = "\0".join(self._prober.template.literals)
            markers |= set(self._token.findall(literals))
        return frozenset(token for token in markers if not REASONING.search(token))

    @cached_property
    def framing(self) -> Framing:
        first, between, last = self._answer_turns
        closing = first.partition(ANSWER)[2]
        trailer = self._trailer(closing, between)
        closing = closing.removesuffix(trailer)
        stop = self._last_token(last.removesuffix(trailer))
        return Framing(
            header=self._header,
            trailer=trailer,
            closing=closing,
            is_closed=not first or bool(_WORD.search(closing) or self._token.search(closing)),
            stop=stop if stop in self.turn_markers and stop not in self._after_reasoning() else "",
            result_opener=self._result_opener(closing),
        )

    @cached_property
    def stop_tokens(self) -> frozenset[str]:
        """The turn markers with which the model ends an answer or a call."""
        call = self._prober.text(self._tool_use[:2], tools=TOOLS).partition(QUESTION)[2]
        terminators = self._call_terminators(set(self._token.findall(call)))
        return self.turn_markers.intersection([self.framing.stop, *terminators])

    @cached_property
    def before_called_name(self) -> str:
        """The last two words before the name of a tool in a call, such as `to=functions.`."""
        call = self._prober.text(self._tool_use[:2], tools=TOOLS).rpartition(QUESTION)[2]
        before, found, _ = call.partition(FUNCTION)
        words = re.findall(r"\w+\W*", before) if found else []
        return "".join(words[-2:])

    # The probes.

    @cached_property
    def _talk(self) -> list[Message]:
        return self.adapter.adapt([say("user", QUESTION), say("assistant", ANSWER)] * 2)

    @cached_property
    def _tool_use(self) -> list[Message]:
        call = [tool_call({"key": ARGUMENT}), say("tool", RESULT)]
        return [self._talk[0], *self.adapter.adapt(call), self._talk[1]]

    def _render(self, messages: list[Message], /, **variables: Any) -> Rendering:
        rendering = self._prober.render(messages, **variables)
        if rendering is None:
            raise InputError("the template fails on a probe")
        return rendering

    def _with_other_roles(self) -> Iterator[str]:
        question, answer = self._talk[:2]
        for role in sorted({*ROLES, *self._prober.template.roles} - {"user", "assistant"}):
            (other,) = self.adapter.adapt([say(role, OTHER)])
            for messages in ([other, question], [question, answer, other]):
                if OTHER in (text := self._prober.text(messages)):
                    yield text

    # Turn markers.

    def _between_turns(self, text: str) -> Iterator[str]:
        """The tokens after the first label."""
        for gap in LABEL.split(text)[1:]:
            yield from self._token.findall(self._before_reasoning(gap))

    def _call_terminators(self, within_calls: set[str]) -> Iterator[str]:
        """Such as gpt-oss's `<|call|>`. It is asked only of templates that close their answers."""
        question, call = self._tool_use[:2]
        # Each call may end with markup of its own, and the terminator may come only after several.
        twice = [question, {**call, "tool_calls": call["tool_calls"] * 2}]
        text = self._prober.text(twice, tools=TOOLS)
        yield self._last_token(text or self._prober.text([question, call], tools=TOOLS))
        if self._header:  # The calls may be turns of their own.
            for gap in text.split(ARGUMENT)[1:-1]:
                closing, found, _ = gap.partition(self._header)
                yield from self._token.findall(closing)[-1:] if found else ()
        for name in self._prober.options:  # Llama's `builtin_tools` brings another terminator.
            text = self._prober.text([question, call], tools=TOOLS, **{name: FUNCTION})
            yield from {self._last_token(text)} - within_calls

    def _around_results(self, after_call: str) -> Iterator[str]:
        """The tokens between a call, which ends with `after_call`, and the next answer."""
        # A second result shows what separates two.
        for messages in (self._tool_use, [*self._tool_use[:3], *self._tool_use[2:]]):
            start, found, rest = self._prober.text(messages, tools=TOOLS).partition(RESULT)
            if found:
                gap = LABEL.split(start)[-1]
                call_end = len(shared_start(gap, after_call))
                yield from (
                    token[0] for token in self._token.finditer(gap) if token.end() > call_end
                )
                yield from self._between_turns(RESULT + rest)

    def _not_in_prose(self, gap: str) -> Iterator[str]:
        """The tokens of a gap, apart from those that are part of a default system prompt."""
        gap = self._before_reasoning(gap)
        # A pair such as `<tools></tools>` with no label within it is markup.
        names = Counter(token.replace("/", "") for token in set(self._token.findall(gap)))
        for line in gap.split("\n"):
            has_prose = _SENTENCE.search(line)
            for found in self._token.finditer(line):
                is_mention = has_prose and line.endswith(_BEFORE_MENTION, 0, found.start())
                if not is_mention and names[found[0].replace("/", "")] == 1:
                    yield found[0]

    def _before_reasoning(self, gap: str) -> str:
        """Without the empty reasoning that many templates write after the assistant's header."""
        after_prose = max((found.end() for found in _SENTENCE.finditer(gap)), default=0)
        for found in self._token.finditer(gap, after_prose):
            if REASONING.search(found[0]) or REASONING.match(gap, found.end()):
                return gap[: found.start()]
        return gap

    def _last_token(self, text: str) -> str:
        """Of those after the last label, if that is the assistant's."""
        if LABEL.findall(text)[-1:] not in ([ANSWER], [ARGUMENT]):
            return ""
        return "".join(self._token.findall(LABEL.split(text)[-1])[-1:])

    # The framing of an answer.

    @cached_property
    def _answer_turns(self) -> tuple[str, str, str]:
        """The turns of two answers, with what lies between them. All are empty if not found."""
        with suppress(InputError):
            rendering = self._render(self._talk)
            first, last = assistant_turns(self._talk, rendering, self._render).values()
            bounds = first[0][0], first[-1][1], last[0][0], last[-1][1]
            one, between, two = (rendering.text[start:end] for start, end in pairwise(bounds))
            if ANSWER in one:
                return one, between, two
        return "", "", ""

    @cached_property
    def _header(self) -> str:
        """It leaves out any empty reasoning, for which the prompt depends on the variables."""
        opening = self._before_reasoning(self._answer_turns[0].partition(ANSWER)[0])
        shared = [""]
        for find_prompt in (generation_prompt, added_by_prompt):
            with suppress(InputError):
                shared.append(shared_start(opening, find_prompt(self._talk[:1], self._render)))
        header = max(shared, key=len)
        for found in self._token.finditer(opening):  # It must not end within a token.
            if found.start() < len(header) < found.end():
                header = header[: found.start()]
        # Without a generation prompt, all that comes before the answer is its header.
        return next(filter(_WORD.search, (header, opening)), "")

    def _after_reasoning(self) -> str:
        """What lies between reasoning and its answer."""
        answer = say("assistant", ANSWER) | dict.fromkeys(REASONING_FIELDS, OTHER)
        text = self._prober.text([self._talk[0], *self.adapter.adapt([answer])])
        return text.partition(OTHER)[2].partition(ANSWER)[0]

    def _trailer(self, closing: str, between: str) -> str:
        """`closing` ends an answer's turn, and `between` follows it."""
        if between.partition(QUESTION)[0].strip():  # The user's turn has its own header.
            return ""
        trailer = shared_end(closing, self._prober.text(self._talk).partition(QUESTION)[0])
        if eos := self._prober.named_tokens.get("eos_token"):  # It may close a system turn too.
            trailer = trailer.rpartition(eos)[2]
        return trailer if _WORD.search(trailer) else ""

    def _result_opener(self, closing: str) -> str:
        rendering = self._prober.render(self._tool_use, tools=TOOLS)
        if rendering is not None:
            for turn in rendering.trace.turns:
                found = self._token.match(rendering.text, turn.start)
                if turn.message["role"] == "tool" and found and found[0] not in closing:
                    return found[0]
        return ""
