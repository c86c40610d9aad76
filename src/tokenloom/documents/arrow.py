"""What Parquet and Arrow files share: pyarrow, which is optional, and a column of strings."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tokenloom._kernel import first_invalid_utf8
from tokenloom.documents import streams
from tokenloom.documents.fields import find_nested, missing_nested
from tokenloom.documents.rows import BadRow, ReadOptions, Row, Rows, gather
from tokenloom.errors import FormatError, TokenloomError, needing

# A file's mean row size says little about its longest rows, or about repeated ones.
_MOST_ROWS_AT_ONCE = 256
# Some writers, such as Impala, do not mark their strings as text.
_TEXT_TYPES = re.compile(r"(large_)?(string|binary)(_view)?|null")


def import_pyarrow(purpose: str = "Parquet") -> Any:
    """The package, with `pyarrow.parquet` loaded."""
    with needing("parquet", purpose):
        import pyarrow
        import pyarrow.parquet
    return pyarrow


@contextmanager
def reporting_damage(name: str, kind: str) -> Iterator[None]:
    arrow = import_pyarrow(kind)
    try:
        yield
    except (arrow.ArrowException, OSError, UnicodeDecodeError) as error:
        # pyarrow also reports damage as an OSError, but one without a number.
        if isinstance(error, TokenloomError) or getattr(error, "errno", None):
            raise
        raise FormatError(f"{name}: not a valid {kind} file: {error}") from error


def find_column(schema: Any, name: str, field: str) -> list[str]:
    """The names that lead to the field: that of a column, then those within it."""
    kind = import_pyarrow().struct(list(schema))
    path = find_nested(kind, field, _children)
    if path is None:
        raise FormatError(f"{name}: {missing_nested(kind, field, _children)}")
    for key, child in path:
        if len(kind.get_all_field_indices(key)) > 1:
            raise FormatError(f"{name}: two columns are named {field!r}")
        kind = child
    values = kind.value_type if import_pyarrow().types.is_dictionary(kind) else kind
    if not _TEXT_TYPES.fullmatch(str(values)):
        raise FormatError(f"{name}: field {field!r} holds {kind}, not strings")
    return [key for key, _ in path]


def _children(kind: Any) -> list[tuple[str, Any]]:
    is_struct = import_pyarrow().types.is_struct(kind)
    return [(child.name, child.type) for child in kind] if is_struct else []


def rows_at_once(rows: int, size: int) -> int:
    """How many of some rows, which take `size` bytes in all, to expand in one step."""
    return max(min(streams.BLOCK_BYTES * rows // max(size, 1), _MOST_ROWS_AT_ONCE), 1)


def column_at(batch: Any, path: list[str]) -> Any:
    column = batch.column(path[0])
    for key in path[1:]:
        # Unlike `field`, `flatten` makes the fields of a null struct null.
        column = column.flatten()[column.type.get_field_index(key)]
    return column


def as_bytes(array: Any) -> Any:
    return array.cast(import_pyarrow().large_binary())


def read_column(
    arrays: Iterator[Any], name: str, options: ReadOptions, first_row: int = 1
) -> Iterator[Rows]:
    """The documents in a file's arrays of bytes."""
    done = first_row - 1
    for block in _blocks(arrays):
        if texts := _as_strings(block):
            yield Rows(texts, [], block.nbytes)
        else:
            yield from gather(_one_by_one(block, name, options.field, done + 1), options)
        done += len(block)


class _Strings(Sequence[str]):
    """The tokenizer reads these through Arrow's C interface, with no Python object for a row."""

    def __init__(self, array: Any) -> None:
        self._array = array

    def __arrow_c_array__(self, requested_schema: object = None) -> Any:
        return self._array.__arrow_c_array__(requested_schema)

    def __len__(self) -> int:
        return len(self._array)

    def __getitem__(self, index: Any) -> Any:
        return self._array[index].as_py()

    def __iter__(self) -> Iterator[str]:
        yield from self._array.to_pylist()


def _blocks(arrays: Iterator[Any]) -> Iterator[Any]:
    arrow = import_pyarrow()
    held, size = [], 0
    for array in arrays:
        held.append(array)
        size += array.nbytes
        if size >= streams.BLOCK_BYTES:
            yield arrow.concat_arrays(held)
            held, size = [], 0
    if held:
        yield arrow.concat_arrays(held)


def _as_strings(block: Any) -> _Strings | None:
    """None if a row is bad. Reading a file does not check that its strings are UTF-8."""
    arrow = import_pyarrow()
    try:
        return None if block.null_count else _Strings(block.cast(arrow.large_string()))
    except arrow.ArrowInvalid:
        return None


def _one_by_one(block: Any, name: str, field: str, first_row: int) -> Iterator[Row]:
    for number, text in enumerate(block.to_pylist(), first_row):
        if text is None:
            yield BadRow(name, number, f"field {field!r} is null, not a string", "row")
        elif first_invalid_utf8(text) is not None:
            yield BadRow(name, number, f"field {field!r} is not valid UTF-8", "row")
        else:
            yield text
