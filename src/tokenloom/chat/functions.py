"""The JSON schema of a Python function, from its type hints and its Google-style docstring.

It is the schema that transformers makes, key for key, as the order of keys shows in the prompt.
"""

import enum
import inspect
import json
import re
import types
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from tokenloom.errors import InputError

Schema = dict[str, Any]

_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
_TYPES = {**_SCALARS, list: "array", tuple: "array", dict: "object"}
_HEADING = re.compile(r"(Args|Returns|Raises):")
_ARGUMENT = re.compile(r"(\w+)\s*(?:\([^()]*\))?:(.*)")
_CHOICES = re.compile(r"(?i)\(choices:(.*)\)$")


def is_function(tool: object) -> bool:
    return inspect.isfunction(tool) or inspect.ismethod(tool)


def schema_of(function: Callable[..., Any], place: str) -> Schema:
    try:
        return {"type": "function", "function": _function(function)}
    except (ValueError, NameError) as error:  # The latter is for a hint that names nothing.
        raise InputError(f"{place}, the function {function.__name__}: {error}") from None


def _function(function: Callable[..., Any]) -> Schema:
    summary, *others = _HEADING.split(inspect.getdoc(function) or "")
    if not (summary or others):
        raise ValueError("it needs a docstring, which tells the model what it does")
    sections = dict(zip(others[::2], others[1::2], strict=True))
    descriptions = _descriptions(sections.get("Args", ""))
    hints = get_type_hints(function)
    properties, required = {}, []
    for name, parameter in inspect.signature(function).parameters.items():
        if name in ("self", "cls") and name not in hints:
            continue
        if name not in hints:
            raise ValueError(f"{name} needs a type hint")
        if name not in descriptions:
            raise ValueError(f"{name} needs a line under 'Args:' in the docstring")
        properties[name] = _type(hints[name]) | _described(descriptions[name])
        if parameter.default is parameter.empty:
            required.append(name)
    parameters: Schema = {"type": "object", "properties": properties}
    if required:
        parameters["required"] = required
    schema = {"name": function.__name__, "description": summary.strip(), "parameters": parameters}
    if "return" in hints:
        returns = {"description": sections["Returns"].strip()} if "Returns" in sections else {}
        with suppress(ValueError):  # The model never writes this value, so it may be of any type.
            schema["return"] = _type(hints["return"]) | returns
    return schema


def _descriptions(section: str) -> dict[str, str]:
    """A description goes on until the next name that is indented no further than its own."""
    lines: dict[str, list[str]] = {}
    current: list[str] = []
    depth = len(section)
    for line in filter(str.strip, section.splitlines()):
        indent, found = len(line) - len(line.lstrip()), _ARGUMENT.match(line.strip())
        if found and indent <= depth:
            current = lines[found[1]] = [found[2].strip()]
            depth = indent
        else:
            current.append(line.strip())
    return {name: " ".join(parts).strip() for name, parts in lines.items()}


def _described(description: str) -> Schema:
    """It may end with the values to choose from, as in `(choices: ["tea", "milk"])`."""
    found = _CHOICES.search(description)
    if found is None:
        return {"description": description}
    try:
        choices = [each.strip() if isinstance(each, str) else each for each in json.loads(found[1])]
    except (ValueError, TypeError):
        raise ValueError(f"{found[0]} must hold a JSON list") from None
    return {"enum": choices, "description": description[: found.start()].strip()}


def _type(hint: Any) -> Schema:
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if hint is Any:
        return {}
    if origin is Literal:
        return _one_of(list(arguments))
    if isinstance(origin, enum.EnumMeta):
        return _one_of([member.value for member in hint])
    if origin in (Union, types.UnionType):
        others = [_type(each) for each in arguments if each is not type(None)]
        return _union(others) | ({"nullable": True} if len(others) < len(arguments) else {})
    if origin not in _TYPES:
        raise ValueError(f"the type {hint!r} has no JSON schema; pass the tool as a dict")
    schema: Schema = {"type": _TYPES[origin]}
    if not arguments:
        return schema
    if origin is dict:
        return schema | {"additionalProperties": _type(arguments[-1])}
    if origin is list or arguments[-1] is ...:
        return schema | {"items": _type(arguments[0])}
    return schema | {"prefixItems": list(map(_type, arguments))}


def _union(schemas: list[Schema]) -> Schema:
    if len(schemas) == 1:
        return schemas[0]
    if all([*schema] == ["type"] for schema in schemas):
        return _of_types(sorted(schema["type"] for schema in schemas))
    return {"anyOf": schemas}


def _one_of(values: list[Any]) -> Schema:
    if not values or any(type(value) not in _SCALARS for value in values):
        raise ValueError(f"the choices {values!r} must be strings, numbers, booleans or None")
    return _of_types([_SCALARS[type(value)] for value in values]) | {"enum": values}


def _of_types(names: list[str]) -> Schema:
    first, *others = dict.fromkeys(names)
    return {"type": [first, *others] if others else first}
