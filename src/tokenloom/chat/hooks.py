"""Adds hooks to a parsed template. They write nothing, and tell the `Trace` what it does."""

from collections.abc import Callable
from typing import Any

from jinja2 import nodes, pass_context
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.runtime import Context, markup_join
from jinja2.visitor import NodeTransformer

from tokenloom.chat.limits import check_size
from tokenloom.chat.tracing import TRACE, Trace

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
_HOOKS += [Trace.lose_marks, Trace.look_up, Trace.allow, Trace.add]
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
        self._indices: list[str] = []
        """The variables of the loop around this node, if that loop writes anything."""

    def visit_Macro(self, block: nodes.Node) -> nodes.Node:
        self._keepers += 1
        self.generic_visit(block)
        self._keepers -= 1
        return block

    visit_AssignBlock = visit_Block = visit_CallBlock = visit_FilterBlock = visit_Macro

    def visit_Output(self, output: nodes.Output) -> nodes.Node:
        """Output that is kept is not counted as it is written, so it counts as made."""
        for index, node in enumerate(output.nodes if self._keepers else ()):
            if not isinstance(node, nodes.Const | nodes.TemplateData | nodes.Concat):
                output.nodes[index] = nodes.Concat([node], lineno=node.lineno)
        return self.generic_visit(output)

    def visit_ExprStmt(self, statement: nodes.ExprStmt) -> nodes.Node:
        """Output that is kept has no place yet, so a generation tag within it marks nothing."""
        if self._keepers and getattr(statement.node, "name", None) == _name_of(Trace.mark):
            return _statement(Trace.lose_marks, statement.lineno)
        return statement

    def visit_For(self, loop: nodes.For) -> list[nodes.Node]:
        # Of several variables, as in `for index, message in ...`, any may be the message.
        targets = [loop.target, *loop.target.find_all(nodes.Name)]
        names = [target.name for target in targets if isinstance(target, nodes.Name)]
        outer, self._indices = self._indices, names if loop.find(nodes.Output) else []
        (self.visit_Macro if loop.recursive else self.generic_visit)(loop)
        self._indices = outer
        loop.body[:0] = [_statement(Trace.begin_round, loop.lineno, name) for name in names]
        if loop.test:  # It may pass over every round.
            loop.test = _through(Trace.allow, loop.test)
        begin, end = (_statement(hook, loop.lineno) for hook in (Trace.begin_loop, Trace.end_loop))
        return [begin, loop, end]

    def visit_Getitem(self, node: nodes.Getitem) -> nodes.Node:
        """As in `for i in range(n)`, whose rounds read `messages[i]`."""
        self.generic_visit(node)
        is_index = isinstance(node.arg, nodes.Name) and node.arg.name in self._indices
        return _through(Trace.look_up, node) if is_index and not self._keepers else node

    def visit_Add(self, node: nodes.Add) -> nodes.Node:
        if isinstance(node.right, nodes.Const) and isinstance(node.right.value, int):
            # It can only be a sum of numbers, which needs no check.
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
