"""Which tokenizer class of transformers reads a folder, and what that class takes for granted.

The facts are in `transformers_classes.json`, which `tools/transformers_classes.py` writes.
"""

from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct


class TransformersClass(Struct, frozen=True):
    """The defaults describe the generic class, which only follows the files."""

    name: str = ""
    """Without "Tokenizer" at its end."""
    named_tokens: dict[str, str] = {}
    """The tokens of the roles that a config leaves out."""
    obeys: dict[str, list[bool]] = {}
    """For each setting, the values that act even beside a `tokenizer.json`."""
    languages: dict[str, list[str]] = {}
    """The codes of a translation model, by the setting `language_codes`, or without it."""
    pipeline: dict[str, Any] | None = None
    """If a model type can impose the class: the stages that it builds, whatever the file holds."""


class _Table(Struct):
    classes: dict[str, TransformersClass]
    model_types: dict[str, list[str]]
    overruling_model_types: frozenset[str]
    """For these, transformers distrusts the class that a folder declares."""


@cache
def _table() -> _Table:
    return msgspec.json.decode(Path(__file__).with_suffix(".json").read_bytes(), type=_Table)


def class_named(name: str) -> TransformersClass:
    name = name.removesuffix("Fast").removesuffix("Tokenizer")
    known = _table().classes.get(name)
    return TransformersClass() if known is None else msgspec.structs.replace(known, name=name)


def chosen_class(declared: str, model_type: str) -> TransformersClass:
    """The class that `AutoTokenizer` picks. Either argument may be empty."""
    table = _table()
    usual = next((name for name, types in table.model_types.items() if model_type in types), None)
    is_overruled = usual == "" or model_type in table.overruling_model_types
    return class_named((usual or "") if is_overruled or not declared else declared)
