"""Finding the field that holds the document, by name or by a path such as "doc.body"."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

Node = TypeVar("Node")
Children = Callable[[Node], list[tuple[str, Node]]]
"""Gives the fields of a record or of its type, by name. Other values have none."""

_LISTED_FIELDS = 20


def find_field(names: Sequence[str], field: str) -> int | None:
    """Where a field is: by its exact name, or else by the only one that differs just in case."""
    if field in names:
        return names.index(field)
    wanted = field.strip().casefold()
    alike = [index for index, name in enumerate(names) if name.strip().casefold() == wanted]
    return alike[0] if len(alike) == 1 else None


def find_nested(
    record: Node, field: str, children: Children[Node]
) -> list[tuple[str, Node]] | None:
    """The fields that lead to `field`. Its dots nest, unless a field has that very name."""
    if "." in field and all(name != field for name, _ in children(record)):
        return _follow(record, field.split("."), children) or _follow(record, [field], children)
    return _follow(record, [field], children)


def _follow(node: Node, keys: list[str], children: Children[Node]) -> list[tuple[str, Node]] | None:
    path = []
    for key in keys:
        fields = children(node)
        index = find_field([name for name, _ in fields], key)
        if index is None:
            return None
        path.append(fields[index])
        _, node = fields[index]
    return path


def missing_field(names: Sequence[str], field: str) -> str:
    listed = ", ".join(repr(name[:40]) for name in names[:_LISTED_FIELDS]) or "none"
    more = ", ..." if len(names) > _LISTED_FIELDS else ""
    return f"no field {field!r}; the fields are {listed}{more} (choose one with --field)"


def missing_nested(record: Node, field: str, children: Children[Node]) -> str:
    """Lists the record's own fields first, then those one level down."""
    fields = children(record)
    inner = [f"{name}.{key}" for name, value in fields for key, _ in children(value)]
    return missing_field([name for name, _ in fields] + inner, field)
