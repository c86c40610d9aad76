"""Parquet: one column of strings."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import IO, Any

from tokenloom.corpus.arrow import import_pyarrow
from tokenloom.corpus.readers import streams
from tokenloom.corpus.readers.rows import (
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


def read_parquet(
    file: IO[bytes], name: str, options: ReadOptions, report: Callable[[float], None]
) -> Iterator[Rows]:
    """`report` is told what share of the rows has been read."""
    arrow = import_pyarrow()
    try:
        # With a buffer, pages are read as they are needed, not a whole row group at once.
        table = arrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        column = _column(table.schema_arrow, name, options.field)
        yield from gather(_rows(table, column, name, report), options)
    except (arrow.ArrowException, OSError, UnicodeDecodeError) as error:
        if getattr(error, "errno", None):  # pyarrow also reports damage as an OSError, without one
            raise
        raise FormatError(f"{name}: not a valid Parquet file: {error}") from error


def _column(schema: Any, name: str, field: str) -> str:
    index = find_field(schema.names, field)
    if index is None:
        raise FormatError(f"{name}: {missing_field(schema.names, field)}")
    kind = schema.types[index]
    values = kind.value_type if import_pyarrow().types.is_dictionary(kind) else kind
    if str(values) not in ("string", "large_string", "string_view", "null"):
        raise FormatError(f"{name}: field {field!r} holds {kind}, not strings")
    return str(schema.names[index])


def _rows(table: Any, column: str, name: str, report: Callable[[float], None]) -> Iterator[Row]:
    number = 0
    for group in range(table.num_row_groups):
        facts = table.metadata.row_group(group)
        fitting = streams.BLOCK_BYTES * facts.num_rows // max(facts.total_byte_size, 1)
        rows_at_once = min(max(fitting, 1), _MOST_ROWS_AT_ONCE)
        for batch in table.iter_batches(rows_at_once, [group], [column], use_threads=False):
            report((number + len(batch)) / max(table.metadata.num_rows, 1))
            for text in batch.column(0).to_pylist():
                number += 1
                if text is None:
                    yield BadRow(name, number, f"field {column!r} is null, not a string", "row")
                else:
                    yield text
