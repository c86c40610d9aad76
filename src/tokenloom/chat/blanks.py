"""Proves that a template only copies some texts, so that its rendering holds for other texts too.

The template runs on blanks, which stand for those texts. Every value that it uses passes a watcher
first, which knows from the syntax what it is used for. A blank may be joined, stored, written,
trimmed, and searched for a literal. Any other use, and any syntax not named here, ends the proof.
"""

import re
from collections.abc import Iterable
from typing import Any, Literal

from jinja2 import Undefined, nodes, pass_context
from jinja2.runtime import Context

from tokenloom.chat.token_text import SECRET

WATCH = "the watch"
"""The name of the filter, and the key of the `Watch` in the context."""

# Quoting and escaping change the characters in the middle, so they cannot go unnoticed.
BLANK = re.compile(rf"""{SECRET}<'"\\(\d+)>0""")

Use = tuple[Literal["any", "container", "search", "other"], str]
"""What is done with a value, and for a search, the literal."""
_ANY: Use = ("any", "")
_CONTAINER: Use = ("container", "")
_OTHER: Use = ("other", "")

_TESTING_FOR_EMPTY = (nodes.If, nodes.CondExpr, nodes.And, nodes.Or, nodes.Not)
_STORING = (nodes.Assign, nodes.List, nodes.Tuple, nodes.Getattr)
_PASSING_ON = (nodes.Output, nodes.Add, nodes.Concat, *_TESTING_FOR_EMPTY, *_STORING)
_TYPE_TESTS = {"defined", "undefined", "none", "string", "mapping", "iterable", "sequence"}
_ON_CONTAINERS = {"length", "count", "first", "last", "list", "reverse", "items", "join", "get"}
_STRIPPING = {"trim", "strip", "lstrip", "rstrip"}
_SEARCHING = {"startswith", "endswith", "split", "replace"}


def blank(number: int) -> str:
    """It stands for a text that is not empty, and has no white space at either end."""
    return f"""{SECRET}<'"\\{number}>0"""


class NotCopiedError(Exception):
    pass


class Watch:
    """What one rendering has shown."""

    def __init__(self, texts: Iterable[str]) -> None:
        """`texts` are those of the messages, with their blanks."""
        self._texts = list(texts)
        self.sought: set[str] = set()
        """The rendering holds only for texts that have none of these in place of a blank."""

    def see(self, value: Any, use: str, literal: str) -> None:
        if use == "container" and not isinstance(value, str):
            return
        if use == "search" and isinstance(value, dict):  # It is a search among the keys.
            return
        if not _may_hold_blank(value):
            return
        # In a text that the template has put together, a match could lie across a blank's end.
        is_given = isinstance(value, str) and any(value in text for text in self._texts)
        if use != "search" or not is_given or literal in blank(0):
            raise NotCopiedError
        self.sought.add(literal)


@pass_context
def watch_filter(context: Context, value: Any, use: str, literal: str) -> Any:
    context.parent[WATCH].see(value, use, literal)
    return value


def add_watchers(tree: nodes.Template) -> None:
    assigned = {name.name for name in tree.find_all(nodes.Name) if name.ctx != "load"}
    keeping = ({macro.name for macro in tree.find_all(nodes.Macro)} | {"namespace"}) - assigned
    _Watchers(keeping, assigned).visit(tree)


class _Watchers:
    def __init__(self, keeping: set[str], assigned: set[str]) -> None:
        self._keeping = keeping
        """The functions that do nothing with an argument that is not watched in its turn."""
        self._assigned = assigned

    def visit(self, node: nodes.Node, parent: nodes.Node | None = None) -> None:
        if isinstance(node, nodes.Filter) and node.node is None:  # It filters a whole block.
            raise NotCopiedError
        children = [(child, self._use(child, node, parent)) for child in node.iter_child_nodes()]
        for child, _ in children:
            self.visit(child, node)
        uses = {id(child): use for child, use in children if _is_value(child) and use != _ANY}
        for field, value in node.iter_fields():
            if isinstance(value, list):
                value[:] = (_watched(each, uses.get(id(each))) for each in value)
            else:
                setattr(node, field, _watched(value, uses.get(id(value))))

    def _use(self, child: nodes.Node, node: nodes.Node, parent: nodes.Node | None) -> Use:
        """What `node` does with the value of `child`."""
        match node:
            case nodes.Getattr() if isinstance(parent, nodes.Call) and parent.node is node:
                return _use_by(node.attr, parent.args, parent.kwargs)
            case nodes.Call() if child is node.node:
                is_alias = isinstance(child, nodes.Name) and child.name in self._assigned
                is_known = isinstance(child, nodes.Name | nodes.Getattr) and not is_alias
                return _ANY if is_known else _OTHER
            case nodes.Call():
                is_listed = any(child is each for each in node.args)
                return _ANY if is_listed and self._keeps(node) else _OTHER
            case nodes.Keyword():
                return _ANY if isinstance(parent, nodes.Call) and self._keeps(parent) else _OTHER
            case nodes.Filter() if child is node.node:
                if node.name == "length" and _literal_beside(node, parent) == 0:
                    return _ANY
                return _use_by(node.name, node.args, node.kwargs)
            case nodes.Test() if node.name in _TYPE_TESTS:
                return _ANY
            case nodes.Compare() | nodes.Operand():
                return _use_in_comparison(
                    child, node if isinstance(node, nodes.Compare) else parent
                )
            case nodes.Getitem() if child is node.node:
                return _CONTAINER
            case nodes.For():
                return _CONTAINER if child is node.iter else _ANY
            case nodes.Pair() if child is node.value:
                return _ANY
        return _ANY if isinstance(node, _PASSING_ON) else _OTHER

    def _keeps(self, call: nodes.Call) -> bool:
        return isinstance(call.node, nodes.Name) and call.node.name in self._keeping


def _use_by(name: str, arguments: list[nodes.Expr], options: list[Any]) -> Use:
    """What a filter or method does with its subject. Its arguments are watched apart."""
    first = getattr(arguments[0], "value", None) if arguments else " "
    if options or not isinstance(first, str):
        return _OTHER
    if name in ("default", "string") or (name in _STRIPPING and first.isspace()):
        return _ANY
    if name in _SEARCHING and arguments and first:
        return ("search", first)
    selects = name in ("selectattr", "rejectattr") and first in ("role", "type")
    return _CONTAINER if selects or name in _ON_CONTAINERS else _OTHER


def _use_in_comparison(child: nodes.Node, test: nodes.Node | None) -> Use:
    assert isinstance(test, nodes.Compare)
    operator, literal = test.ops[0].op, _literal_beside(child, test)
    is_search = operator in ("eq", "ne") or (operator in ("in", "notin") and child is not test.expr)
    if literal is NotImplemented or not is_search:
        return _OTHER
    return ("search", literal) if isinstance(literal, str) and literal else _ANY


def _literal_beside(side: nodes.Node, test: nodes.Node | None) -> Any:
    """The other side of a comparison of two, if that is a literal. Else `NotImplemented`."""
    if not isinstance(test, nodes.Compare) or len(test.ops) != 1:
        return NotImplemented
    other = test.ops[0].expr if side is test.expr else test.expr
    return other.value if isinstance(other, nodes.Const) else NotImplemented


def _is_value(node: nodes.Node) -> bool:
    """Not a literal, a slice, or a name that is assigned to."""
    is_inert = isinstance(node, nodes.Const | nodes.TemplateData | nodes.Slice | nodes.NSRef)
    return isinstance(node, nodes.Expr) and not is_inert and getattr(node, "ctx", "load") == "load"


def _watched(node: Any, use: Use | None) -> Any:
    if use is None:
        return node
    return nodes.Filter(node, WATCH, list(map(nodes.Const, use)), [], None, None).set_lineno(
        node.lineno
    )


def _may_hold_blank(value: Any) -> bool:
    if isinstance(value, str):
        return SECRET in value
    if isinstance(value, dict | list | tuple):
        return any(map(_may_hold_blank, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, int | float | range | Undefined | None)
