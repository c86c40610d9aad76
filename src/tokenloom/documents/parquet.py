"""Parquet: one column of strings."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any

from tokenloom._kernel import first_invalid_utf8
from tokenloom.documents import streams
from tokenloom.documents.arrow import import_pyarrow
from tokenloom.documents.rows import (
    BadRow,
    ReadOptions,
    Row,
    Rows,
    find_field,
    gather,
    missing_field,
)
from tokenloom.errors import FormatError

# A file's mean row size says little about its longest rows, or about repeated ones.
_MOST_ROWS_AT_ONCE = 256
# Some writers, such as Impala, do not mark their strings as text.
_TEXT_TYPES = re.compile(r"(large_)?(string|binary)(_view)?|null")


def read_parquet(
    file: IO[bytes], name: str, options: ReadOptions, report: Callable[[float], None]
) -> Iterator[Rows]:
    """`report` is told what share of the rows has been read."""
    arrow = import_pyarrow()
    try:
        # With a buffer, pages are read as they are needed, not a whole row group at once.
        table = arrow.parquet.ParquetFile(
            file, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
        )
        column = _column(table.schema_arrow, name, options.field)
        done = 0
        for block in _blocks(_batches(table, column)):
            if texts := _as_strings(block):
                yield Rows(texts, [], block.nbytes)
            else:
                yield from gather(_one_by_one(block, name, column, done + 1), options)
            done += len(block)
            report(done / max(table.metadata.num_rows, 1))
    except (arrow.ArrowException, OSError, UnicodeDecodeError) as error:
        if getattr(error, "errno", None):  # pyarrow also reports damage as an OSError, without one
            raise
        raise FormatError(f"{name}: not a valid Parquet file: {error}") from error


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

    def __reduce__(self) -> tuple[Any, ...]:
        """As a list, since a worker in another process need not have pyarrow."""
        return list, (self._array.to_pylist(),)


def _column(schema: Any, name: str, field: str) -> str:
    index = find_field(schema.names, field)
    if index is None:
        raise FormatError(f"{name}: {missing_field(schema.names, field)}")
    if schema.names.count(schema.names[index]) > 1:
        raise FormatError(f"{name}: two columns are named {field!r}")
    kind = schema.types[index]
    values = kind.value_type if import_pyarrow().types.is_dictionary(kind) else kind
    if not _TEXT_TYPES.fullmatch(str(values)):
        raise FormatError(f"{name}: field {field!r} holds {kind}, not strings")
    return str(schema.names[index])


def _batches(table: Any, column: str) -> Iterator[Any]:
    """The column in short arrays of bytes."""
    binary = import_pyarrow().large_binary()
    leaf = [each.path for each in table.schema].index(column)
    for group in range(table.num_row_groups):
        rows = _rows_at_once(table.metadata.row_group(group).column(leaf))
        for batch in table.iter_batches(rows, [group], [column], use_threads=False):
            yield batch.column(column).cast(binary)


def _rows_at_once(chunk: Any) -> int:
    size = max(chunk.total_uncompressed_size, 1)
    rows = min(streams.BLOCK_BYTES * chunk.num_values // size, _MOST_ROWS_AT_ONCE)
    if chunk.has_dictionary_page:
        # A value is stored once, however often it occurs: each row may be nearly the dictionary.
        stored = chunk.data_page_offset - chunk.dictionary_page_offset
        dictionary = size * stored // max(chunk.total_compressed_size, 1)
        rows = min(rows, streams.MOST_BYTES_HELD // 4 // max(dictionary, 1))
    return max(int(rows), 1)


def _blocks(batches: Iterator[Any]) -> Iterator[Any]:
    arrow = import_pyarrow()
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        size += batch.nbytes
        if size >= streams.BLOCK_BYTES:
            yield arrow.concat_arrays(held)
            held, size = [], 0
    if held:
        yield arrow.concat_arrays(held)


def _as_strings(block: Any) -> _Strings | None:
    """None if a row is bad. Reading Parquet does not check that its strings are UTF-8."""
    arrow = import_pyarrow()
    try:
        return None if block.null_count else _Strings(block.cast(arrow.large_string()))
    except arrow.ArrowInvalid:
        return None


def _one_by_one(block: Any, name: str, column: str, first_row: int) -> Iterator[Row]:
    for number, text in enumerate(block.to_pylist(), first_row):
        if text is None:
            yield BadRow(name, number, f"field {column!r} is null, not a string", "row")
        elif first_invalid_utf8(text) is not None:
            yield BadRow(name, number, f"field {column!r} is not valid UTF-8", "row")
        else:
            yield text
