"""Conversations in Parquet and Arrow files, whose columns hold nested values."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tokenloom.documents.arrow import import_pyarrow
from tokenloom.documents.conversations import OTHER_FIELDS, conversation_of
from tokenloom.documents.fields import find_field, missing_field
from tokenloom.documents.rows import ReadOptions, Row, Rows, gather
from tokenloom.errors import FormatError

ROWS_AT_ONCE = 64


def chat_columns(schema: Any, name: str, options: ReadOptions) -> list[str]:
    """The names of those to read. Others, such as images, may be far larger."""
    names: list[str] = schema.names
    wanted = [each for field in options.fields for each in (field, field.partition(".")[0])]
    found = {find_field(names, field) for field in wanted} - {None}
    if not found:
        raise FormatError(f"{name}: {missing_field(names, options.fields[0])}")
    return [each for index, each in enumerate(names) if index in found or each in OTHER_FIELDS]


def read_conversations(
    batches: Iterable[Any], name: str, options: ReadOptions, first_row: int = 1
) -> Iterator[Rows]:
    def rows() -> Iterator[Row]:
        number = first_row
        for batch in batches:
            as_json = _converter(import_pyarrow().struct(list(batch.schema)))
            for record in batch.to_pylist():
                nulls = dict.fromkeys(record)
                yield conversation_of(nulls | as_json(record), options, name, number, "row")
                number += 1

    return gather(rows(), options)


def _converter(kind: Any) -> Callable[[Any], Any]:
    """From a value of this type to the JSON that it was made of.

    A struct has the fields of every row, so that one tool would get all others' parameters as null.
    """
    types = import_pyarrow().types
    if types.is_struct(kind):
        fields = {field.name: _converter(field.type) for field in kind}
        return lambda value: {k: fields[k](v) for k, v in value.items() if v is not None}
    if types.is_map(kind):
        item = _converter(kind.item_type)
        return lambda pairs: {k: None if v is None else item(v) for k, v in pairs}
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        item = _converter(kind.value_type)
        return lambda values: [None if value is None else item(value) for value in values]
    # `datasets` stores values of mixed types like this.
    return _from_json if getattr(kind, "extension_name", "") == "arrow.json" else lambda v: v


def _from_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
