"""Finds what a template writes after a reply, without rendering the conversation so far.

The new messages are rendered after a short made-up conversation, which ends with a stand-in for the
reply. All that follows the stand-in is new. For each kind of history and of new messages, it is
checked once that the stand-ins cannot show in that text.
"""

import re
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, NoReturn

from tokenloom._util.lazy import cached_property
from tokenloom.chat.chat_format import ChatFormat, Options
from tokenloom.chat.escaping import Guarded
from tokenloom.chat.history import History, leading_results
from tokenloom.chat.losses import check_losses
from tokenloom.chat.memo import Memo
from tokenloom.chat.messages import Message
from tokenloom.chat.outline import Outline, message_shapes
from tokenloom.chat.probing import LABEL, QUESTION, say
from tokenloom.chat.token_text import SECRET, any_of, shared_end
from tokenloom.errors import InputError

_UNNAMED = f"unnamed{SECRET[::-1]}"
_PLACE = re.compile(r"messages\[(\d+)\]")


class Continuation(NamedTuple):
    """The text after a reply that was cut off. It starts with the terminator."""

    text: str
    escaped: str
    terminator: str


class _Plan(NamedTuple):
    earlier: list[Message]
    """The fewest made-up messages that give the right text."""
    needs_tools: bool
    filler: str
    """What lies between the stand-in's label and its terminator, such as the end of a call."""
    terminator: str


class Continuer:
    """Continues conversations in one format."""

    def __init__(self, format: ChatFormat) -> None:
        self.format = format
        self._template = format.template
        self._adapt = format.layout.adapter.adapt
        self._plans: Memo[_Plan] = Memo()
        marker = any_of({*format.layout.turn_markers, *format.eos_tokens})
        self._next_marker = re.compile(rf"\s*{marker}")
        self._last_markers = re.compile(rf"(?:{marker}\s*)*\Z")

    def after_reply(
        self,
        reply_text: Callable[[], str],
        given: list[Message],
        history: History,
        options: Options,
    ) -> Continuation:
        context = self.format.context(given, options._replace(tools=None), True)
        results = leading_results(given)
        names = self._names(results, reply_text)
        new = [*self._adapt([_stand_in(results, names)]), *context["messages"]]
        switches = tuple(map(self._template.switches_in, given))
        settings = options.verbatim, bool(options.tools), repr(options.variables)
        key: Hashable = (history, names, *message_shapes(new), switches, settings)
        plan = self._plans.get(key, lambda: self._plan(history, new, context, options))

        tools = self.format.tools(options) if plan.needs_tools else None
        context |= {"messages": plan.earlier + new, "tools": tools}
        with _renumbering(len(plan.earlier)):
            roles = [*plan.earlier, new[0], *given]
            (text, _), escaped, _ = self.format.guarded(context, roles, options)
        start = len(escaped) - len(_tail(escaped)) + len(plan.filler)
        if not escaped.startswith(plan.filler + plan.terminator, start - len(plan.filler)):
            _refuse("how it ends a reply depends on the text of the next message")
        if _UNNAMED in text[start:]:
            raise InputError(
                "the chat template writes which tool a result is from, and the reply does not "
                "show that; give each message of the role 'tool' a \"name\""
            )
        return Continuation(text[start:], escaped[start:], plan.terminator)

    def _names(self, results: list[Message], reply_text: Callable[[], str]) -> tuple[str, ...]:
        """The tools that the reply has called. It is read only if a result does not say."""
        names = [result.get("name") for result in results]
        if all(isinstance(name, str) for name in names):
            return tuple(map(str, names))
        called = set(self._called_name.findall(self.format.layout.framing.header + reply_text()))
        only = called.pop() if len(called) == 1 else _UNNAMED
        return tuple(name if isinstance(name, str) else only for name in names)

    @cached_property
    def _called_name(self) -> re.Pattern[str]:
        before = re.escape(self.format.layout.before_called_name) or "(?!)"
        return re.compile(rf"{before}([\w.-]+)")

    # What is worked out once.

    def _plan(
        self, history: History, new: list[Message], context: dict[str, Any], options: Options
    ) -> _Plan:
        """`new` starts with the reply's stand-in."""
        tools = self.format.tools(options)

        def tail(earlier: list[Message], needs_tools: bool) -> str:
            given = {"messages": earlier + new, "tools": tools if needs_tools else None}
            with _renumbering(len(earlier)):
                return _tail(self._template.render(context | given).text)

        whole, twice = (self._adapt(history.messages(repeats)) for repeats in (1, 2))
        with _renumbering(len(whole)):
            given = {"messages": whole + new, "tools": tools}
            self._template.render(context | given)  # Its own refusal says more than ours would.
            ending = self._checked_ending(context | given, len(whole), options.verbatim)
        right = tail(whole, True)
        if len(twice) > len(whole) and tail(twice, True) != right:
            _refuse("what it writes depends on how many messages came before")
        short = self._adapt([say("user", QUESTION)])
        for earlier, needs_tools in ((short, False), (whole, False), (short, True)):
            with suppress(InputError):
                if tail(earlier, needs_tools) == right:
                    return _Plan(earlier, needs_tools, *ending)
        return _Plan(whole, True, *ending)

    def _checked_ending(
        self, context: dict[str, Any], reply_index: int, verbatim: bool
    ) -> tuple[str, str]:
        """The filler and the terminator. It refuses unless just the new messages follow them."""
        messages = context["messages"]
        outline = Outline(context, range(len(messages)))
        if not verbatim:
            check_losses(self._template, outline)
        outline.context["messages"][reply_index] = messages[reply_index]
        rendering = self._template.render(outline.context)
        text = rendering.text
        start = len(text) - len(_tail(text))
        for found in LABEL.finditer(text):
            if (item := outline.items.get(found[0])) is None:
                continue
            index = _PLACE.match(item.place)
            is_new = index is not None and int(index[1]) > reply_index
            if is_new and found.start() < start:
                _refuse(f"it writes {item.place} before the reply")
            if not is_new and found.start() >= start:
                what = "the tools" if index is None else f"an earlier {item.role} message"
                _refuse(f"it moves {what} to the latest turn")

        answers = self.format.masker.answers(Guarded(rendering, text, outline.context), {})
        end = next((end for first, end in answers if first < start <= end), None)
        if end is None:
            _refuse("it does not write the reply as a turn of its own")
        markers = self._last_markers.search(text, start, end)
        assert markers is not None
        middle = markers.start()
        if middle == end and (opener := self._next_marker.match(text, end)):
            end = opener.end()  # The model may stop by writing what opens the next turn.
        elif middle == end:
            # No marker ends the turn, so plain text does, as after an answer, or else markup.
            plain = shared_end(text[start:end], self.format.layout.framing.closing)
            markup = "".join(self.format.controls.pattern.findall(text, start, end)[-1:])
            middle -= len(plain or markup * text.endswith(markup, start, end))
        # The end of a call is the model's own to write. Only the turn is closed for it.
        middle = middle if "tool_calls" in messages[reply_index] else start
        return text[start:middle], text[middle:end]


@contextmanager
def _renumbering(reply_index: int) -> Iterator[None]:
    """Makes an error count from the first new message, which follows the reply's stand-in."""

    def place(found: re.Match[str]) -> str:
        index = int(found[1]) - reply_index - 1
        return f"messages[{index}]" if index >= 0 else "reply" if index == -1 else "history"

    try:
        yield
    except InputError as error:
        raise InputError(_PLACE.sub(place, str(error))) from error.__cause__


def _stand_in(results: list[Message], names: tuple[str, ...]) -> Message:
    """For the reply: an answer, or the calls that these are the results of."""
    if not results:
        return say("assistant", SECRET)
    calls = [
        {
            "id": result.get("tool_call_id"),
            "type": "function",
            "function": {"name": name, "arguments": {"key": SECRET}},
        }
        for result, name in zip(results, names, strict=True)
    ]
    return {"role": "assistant", "tool_calls": calls}


def _tail(text: str) -> str:
    _, found, tail = text.rpartition(SECRET)
    if not found:
        _refuse("it leaves out the reply")
    return tail


def _refuse(reason: str) -> NoReturn:
    raise InputError(
        f"the chat template cannot be continued from ids, since {reason}; "
        "render the whole conversation with tok.chat"
    )
