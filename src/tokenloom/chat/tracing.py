"""Follows a template as it runs, to learn which message each part of its output belongs to.

Templates rewrite earlier turns as a conversation grows, so renderings of its prefixes do not show
where an answer lies. But nearly all loop over the messages, and what one round of that loop writes
is that message's turn.
"""

from typing import Any, NamedTuple

from tokenloom.chat.limits import Budget
from tokenloom.chat.messages import Message

TRACE = "the trace"
"""Its key in the context. No template can spell a variable with a space."""


class Turn(NamedTuple):
    message: Message
    start: int
    end: int


class Trace(Budget):
    def __init__(self, messages: list[Message], seconds: float | None = None) -> None:
        super().__init__(seconds)
        self.size = 0
        """Of the output so far."""
        self.turns: list[Turn] = []
        """In order. A loop within a turn that writes other messages splits it into several."""
        self.marked: list[int] | None = []
        """Where generation blocks start and end, alternately. `None` if one's place is unknown."""
        self.saw_placeholder = False
        """Whether a step may have treated a placeholder in another way than its character."""
        self.message: Message | None = None
        self._since = 0
        self._outer: list[Message | None] = []
        self._given = set(map(id, messages))

    def begin_loop(self, _: None) -> None:
        self._outer.append(self.message)

    def begin_round(self, item: Any) -> None:
        self.check_time()
        outer = self._outer[-1]
        if type(item) is int:
            # It may be a message's index, which `look_up` will tell.
            if self.message is not outer or self.size > self._since:
                self._turn_to(outer)
        elif not isinstance(item, dict):
            return
        # A template may loop over copies of the messages. Within a turn, though, another dict with
        # a "role" is only data, such as an argument of a tool call.
        elif id(item) in self._given or (outer is None and "role" in item):
            self._turn_to(item)
        elif outer is not None and _is_embedded_result(item, outer):
            self._turn_to({"role": "tool"})

    def look_up(self, item: Any) -> Any:
        """The whole round belongs to a message that it looks up by the loop's variable."""
        if id(item) in self._given:
            self.message = item
        return item

    def end_loop(self, _: None) -> None:
        self._turn_to(self._outer.pop())

    def mark(self, _: None) -> None:
        if self.marked is not None:
            self.marked.append(self.size)

    def lose_marks(self, _: None) -> None:
        self.marked = None

    def _turn_to(self, message: Message | None) -> None:
        if self.message is not None and self.size > self._since:
            start = self._since
            if (
                self.turns
                and self.turns[-1].message is self.message
                and self.turns[-1].end == start
            ):
                start = self.turns.pop().start
            self.turns.append(Turn(self.message, start, self.size))
        self.message, self._since = message, self.size


def _is_embedded_result(item: dict[str, Any], message: Message) -> bool:
    """Some models take the results of tools as a field of the message that calls them."""
    results = message.get("tool_responses")
    return isinstance(results, list) and any(item is result for result in results)
