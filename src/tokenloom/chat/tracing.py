"""Follows a template as it runs, to learn which message each part of its output belongs to.

Templates rewrite earlier turns as a conversation grows, so renderings of its prefixes do not show
where an answer lies. But nearly all loop over the messages, and what one round of that loop writes
is that message's turn. Hooks are added to the parsed template, and write nothing themselves.
"""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from jinja2 import nodes, pass_context
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.runtime import Context
from jinja2.visitor import NodeTransformer

from tokenloom.chat import limits

TRACE = "the trace"
"""Its key in the context. No template can spell a variable with a space."""


class Turn(NamedTuple):
    message: dict[str, Any]
    start: int
    end: int


class Trace:
    def __init__(self) -> None:
        self.started = time.monotonic()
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
        limits.check_time(self.started)
        if isinstance(item, dict) and "role" in item:
            self._turn_to(item)

    def end_loop(self, _: None) -> None:
        self._turn_to(self._outer.pop())

    def mark(self, _: None) -> None:
        self.marked.append(self.size)

    def allow(self, value: Any) -> Any:
        limits.check_time(self.started)
        return limits.bounded(value)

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


Hook = Callable[[Trace, Any], Any]


def _as_filter(hook: Hook) -> Callable[[Context, Any], Any]:
    return pass_context(lambda context, value: hook(context.parent[TRACE], value))


def _name_of(hook: Hook) -> str:
    return f"trace {hook.__name__}"


# A filter costs far less than a call, which the sandbox would inspect.
_HOOKS: list[Hook] = [Trace.begin_loop, Trace.begin_round, Trace.end_loop, Trace.mark, Trace.allow]
FILTERS = {_name_of(hook): _as_filter(hook) for hook in _HOOKS}


def _through(hook: Hook, value: nodes.Node) -> nodes.Filter:
    return nodes.Filter(value, _name_of(hook), [], [], None, None, lineno=value.lineno)


def _statement(hook: Hook, line: int, variable: str | None = None) -> nodes.Node:
    value = nodes.Name(variable, "load") if variable else nodes.Const(None)
    return nodes.ExprStmt(_through(hook, value)).set_lineno(line, override=True)


class AddHooks(NodeTransformer):
    def visit_For(self, loop: nodes.For) -> list[nodes.Node]:
        self.generic_visit(loop)
        # Of several variables, as in `for index, message in ...`, any may be the message.
        targets = [loop.target, *loop.target.find_all(nodes.Name)]
        names = [target.name for target in targets if isinstance(target, nodes.Name)]
        loop.body[:0] = [_statement(Trace.begin_round, loop.lineno, name) for name in names]
        if loop.test:
            loop.test = _through(Trace.allow, loop.test)
        begin, end = (_statement(hook, loop.lineno) for hook in (Trace.begin_loop, Trace.end_loop))
        return [begin, loop, end]

    def visit_Assign(self, assignment: nodes.Assign) -> nodes.Node:
        self.generic_visit(assignment)
        assignment.node = _through(Trace.allow, assignment.node)
        return assignment


class GenerationTags(Extension):
    """`{% generation %}`, with which a template marks the answers itself."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> list[nodes.Node]:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        block = nodes.Scope(body, lineno=line)
        return [_statement(Trace.mark, line), block, _statement(Trace.mark, line)]
