"""Follows a template as it runs, to learn which message each part of its output belongs to.

Templates rewrite earlier turns as a conversation grows, so renderings of its prefixes do not show
where an answer lies. But nearly all loop over the messages, and what one round of that loop writes
is that message's turn. Hooks are added to the parsed template, and write nothing themselves.
They also hold each value that it makes to the limits.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from jinja2 import nodes, pass_context
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.runtime import Context, markup_join
from jinja2.visitor import NodeTransformer

from tokenloom.chat.limits import Budget, check_size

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


Hook = Callable[[Trace, Any], Any]


def _as_filter(hook: Hook) -> Callable[[Context, Any], Any]:
    return pass_context(lambda context, value: hook(context.parent[TRACE], value))


def _name_of(hook: Hook) -> str:
    return f"trace {hook.__name__}"


@pass_context
def _concatenate(context: Context, terms: tuple[Any, ...]) -> Any:
    """A whole chain of `~`."""
    trace = context.parent[TRACE]
    texts = [term if isinstance(term, str) else trace.allow(str(term)) for term in terms]
    check_size(sum(map(len, texts)))
    return trace.allow(markup_join(texts) if context.eval_ctx.autoescape else "".join(texts))


# A filter costs far less than a call, which the sandbox would inspect.
_HOOKS: list[Hook] = [Trace.begin_loop, Trace.begin_round, Trace.end_loop, Trace.mark]
_HOOKS += [Trace.allow, Trace.add]
_CONCATENATE = "trace ~"
FILTERS = {_name_of(hook): _as_filter(hook) for hook in _HOOKS} | {_CONCATENATE: _concatenate}


def _through(hook: Hook | str, value: nodes.Node) -> nodes.Filter:
    name = hook if isinstance(hook, str) else _name_of(hook)
    return nodes.Filter(value, name, [], [], None, None, lineno=value.lineno)


def _statement(hook: Hook, line: int, variable: str | None = None) -> nodes.Node:
    value = nodes.Name(variable, "load") if variable else nodes.Const(None)
    return nodes.ExprStmt(_through(hook, value)).set_lineno(line, override=True)


class AddHooks(NodeTransformer):
    def __init__(self) -> None:
        self._keepers = 0
        """How many of the blocks around this node keep their output until they end."""

    def visit_Macro(self, block: nodes.Node) -> nodes.Node:
        self._keepers += 1
        self.generic_visit(block)
        self._keepers -= 1
        return block

    visit_AssignBlock = visit_Block = visit_CallBlock = visit_FilterBlock = visit_Macro

    def visit_Output(self, output: nodes.Output) -> nodes.Node:
        """Output that is kept is not counted as it is written, so it counts as made."""
        for index, node in enumerate(output.nodes):
            if self._keepers and not isinstance(
                node, nodes.Const | nodes.TemplateData | nodes.Concat
            ):
                output.nodes[index] = nodes.Concat([node], lineno=node.lineno)
        return self.generic_visit(output)

    def visit_For(self, loop: nodes.For) -> list[nodes.Node]:
        (self.visit_Macro if loop.recursive else self.generic_visit)(loop)
        # Of several variables, as in `for index, message in ...`, any may be the message.
        targets = [loop.target, *loop.target.find_all(nodes.Name)]
        names = [target.name for target in targets if isinstance(target, nodes.Name)]
        loop.body[:0] = [_statement(Trace.begin_round, loop.lineno, name) for name in names]
        if loop.test:  # It may pass over every round.
            loop.test = _through(Trace.allow, loop.test)
        begin, end = (_statement(hook, loop.lineno) for hook in (Trace.begin_loop, Trace.end_loop))
        return [begin, loop, end]

    def visit_Add(self, node: nodes.Add) -> nodes.Node:
        if isinstance(node.right, nodes.Const) and isinstance(node.right.value, int):
            return self.generic_visit(node)
        terms, first = [node.right], node.left
        while isinstance(first, nodes.Add):
            terms.append(first.right)
            first = first.left
        return _through(Trace.add, self._tuple_of([first, *reversed(terms)], node.lineno))

    def visit_Concat(self, node: nodes.Concat) -> nodes.Node:
        return _through(_CONCATENATE, self._tuple_of(node.nodes, node.lineno))

    def visit_List(self, node: nodes.Node) -> nodes.Node:
        self.generic_visit(node)
        spelled_out = all(isinstance(item, nodes.Const) for item in node.iter_child_nodes())
        is_target = getattr(node, "ctx", "load") != "load"
        return node if spelled_out or is_target else _through(Trace.allow, node)

    visit_Tuple = visit_Dict = visit_List

    def _tuple_of(self, terms: list[nodes.Expr], line: int) -> nodes.Node:
        return nodes.Tuple(list(map(self.visit, terms)), "load", lineno=line)


class GenerationTags(Extension):
    """`{% generation %}`, with which a template marks the answers itself."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> list[nodes.Node]:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        block = nodes.Scope(body, lineno=line)
        return [_statement(Trace.mark, line), block, _statement(Trace.mark, line)]
