"""Tells whether a template can have noticed that its input was escaped.

Where it cannot, the escaped rendering is the plain one with placeholders in it, and no second
rendering is needed. A template notices in two ways: it looks for a string that escaping changes,
or it gives a placeholder to a step, such as `escape` or `sort`, that tells characters apart.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from jinja2 import nodes

_BLIND = {"join", "lower", "replace", "upper"}
BLIND_FILTERS = _BLIND | {"default", "indent", "list", "map", "reject", "rejectattr", "reverse"}
BLIND_FILTERS |= {"select", "selectattr", "string", "tojson", "trim"}
BLIND_METHODS = _BLIND | {"endswith", "get", "items", "keys", "lstrip", "rstrip", "split"}
BLIND_METHODS |= {"startswith", "strip", "values"}
"""These treat a placeholder like any symbol, unless they are told to look for that symbol."""
AFFIX_TESTS = ("startswith", "endswith")
_COMMAND = re.compile(r"[^\W\d]{3}")
_STRIPPING = ("strip", "lstrip", "rstrip", "trim")


def sought_by(tree: nodes.Template) -> frozenset[str]:
    """The strings that a template may look for in a text.

    They are its literals, apart from those that it only writes, white space, and names of fields.
    """
    sought = set(_not_written(tree))
    calls: list[nodes.Call | nodes.Filter]
    calls = [*tree.find_all(nodes.Call), *tree.find_all(nodes.Filter)]
    for call in calls:
        name = call.name if isinstance(call, nodes.Filter) else getattr(call.node, "attr", "")
        if name in _STRIPPING:
            sought.update("".join(text for each in call.args for text in _not_written(each)))
    if tree.find(nodes.ScopedEvalContextModifier):  # It may escape all that it writes for HTML.
        sought.update("<>&")
    return frozenset(text for text in sought if text.strip() and not text.isidentifier())


def switches_of(tree: nodes.Template) -> set[str]:
    """What it looks for that could be a command in a message, as in `'/no_think' in content`."""
    tests: list[nodes.Node] = [*tree.find_all(nodes.Compare)]
    calls = tree.find_all(nodes.Call)
    tests += [call for call in calls if getattr(call.node, "attr", "") in AFFIX_TESTS]
    texts = {text for test in tests for text in _not_written(test)}
    return {text for text in texts if _COMMAND.search(text) and not text.isidentifier()}


def holds_placeholder(value: Any, placeholders: Mapping[str, str]) -> bool:
    """An iterator may hold one, as its items cannot be seen without using them up."""
    text = str(value)
    return isinstance(value, Iterator) or any(char in text for char in placeholders.values())


def _not_written(node: nodes.Node, is_written: bool = False) -> Iterator[str]:
    if isinstance(node, nodes.Const) and isinstance(node.value, str) and not is_written:
        yield node.value
    elif isinstance(node, nodes.AssignBlock):
        yield from (data.data for data in node.find_all(nodes.TemplateData))
    joins = isinstance(node, nodes.Add | nodes.Concat | nodes.CondExpr)
    for child in node.iter_child_nodes():
        yield from _not_written(child, isinstance(node, nodes.Output) or (is_written and joins))
