"""Stores the kernel's stages as the calls that made them, in values that `marshal` can hold.

A stage is small, and takes under a millisecond to make from its tables. Only finding those tables
is slow. The kernel notes each call in the `recipe` of its result (kernel/python/image.cpp).
"""

from enum import Enum
from typing import Any

from tokenloom import _kernel

Recipe = tuple[Any, ...]
"""Starts with a word that says how the rest is to be read."""


def recipe_of(value: Any) -> Recipe:
    if isinstance(value, Enum):
        return "enum", type(value).__name__, value.value
    if value is None or type(value) in (bool, int, float, str, bytes):
        return "plain", value
    if isinstance(value, _kernel.Strings):
        return "strings", [value[index] for index in range(len(value))]
    if isinstance(value, list | tuple):
        if all(type(item) is int for item in value):
            return "plain", list(value)
        return "items", [recipe_of(item) for item in value]
    if isinstance(value, _kernel.Automaton | _kernel.Rule | _kernel.Stage):
        maker, given, named = value.recipe
        return "call", *maker, recipe_of(given), {name: recipe_of(named[name]) for name in named}
    return "array", value.dtype.char, value.tobytes()


def made_from(recipe: Recipe) -> Any:
    match recipe:
        case "enum", type_, number:
            return getattr(_kernel, type_)(number)
        case "strings", strings:
            return _kernel.Strings(strings)
        case "items", items:
            return tuple(map(made_from, items))
        case "call", type_, method, given, named:
            make = getattr(getattr(_kernel, type_), method)
            return make(*made_from(given), **{name: made_from(named[name]) for name in named})
        case "array", code, data:
            return memoryview(data).cast(code)
    return recipe[1]
