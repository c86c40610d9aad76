"""Follows a template as it runs, to learn which message each part of its output belongs to.

Templates rewrite earlier turns as a conversation grows, so renderings of its prefixes do not show
where an answer lies. But nearly all loop over the messages, and what one round of that loop writes
is that message's turn.
"""

from typing import Any, NamedTuple

from tokenloom.chat.limits import Budget

TRACE = "the trace"
"""Its key in the context. No template can spell a variable with a space."""


class Turn(NamedTuple):
    message: dict[str, Any]
    start: int
    end: int


class Trace(Budget):
    def __init__(self) -> None:
        super().__init__()
        self.size = 0
        """Of the output so far."""
        self.turns: list[Turn] = []
        """In order. A loop within a turn that writes other messages splits it into several."""
        self.marked: list[int] = []
        """Where generation blocks start and end, by turns."""
        self.message: dict[str, Any] | None = None
        self._since = 0
        self._outer: list[dict[str, Any] | None] = []

    def begin_loop(self, _: None) -> None:
        self._outer.append(self.message)

    def begin_round(self, item: Any) -> None:
        self.check_time()
        if isinstance(item, dict) and "role" in item:
            self._turn_to(item)

    def end_loop(self, _: None) -> None:
        self._turn_to(self._outer.pop())

    def mark(self, _: None) -> None:
        self.marked.append(self.size)

    def _turn_to(self, message: dict[str, Any] | None) -> None:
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
