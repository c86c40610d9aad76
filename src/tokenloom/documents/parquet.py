"""Parquet: one column of strings."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import IO, Any

from tokenloom.documents import arrow, streams
from tokenloom.documents.rows import ReadOptions, Rows


def read_parquet(
    file: IO[bytes], name: str, options: ReadOptions, report: Callable[[float], None]
) -> Iterator[Rows]:
    """`report` is told what share of the rows has been read."""
    with arrow.reporting_damage(name, "Parquet"):
        # With a buffer, pages are read as they are needed, not a whole row group at once.
        table = arrow.import_pyarrow().parquet.ParquetFile(
            file, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
        )
        path = arrow.find_column(table.schema_arrow, name, options.field)
        yield from arrow.read_column(_arrays(table, path, report), name, options)


def _arrays(table: Any, path: list[str], report: Callable[[float], None]) -> Iterator[Any]:
    column = ".".join(path)
    leaf = [each.path for each in table.schema].index(column)
    done, total = 0, max(table.metadata.num_rows, 1)
    for group in range(table.num_row_groups):
        rows = _rows_at_once(table.metadata.row_group(group).column(leaf))
        for batch in table.iter_batches(rows, [group], [column], use_threads=False):
            done += len(batch)
            report(done / total)
            yield arrow.as_bytes(arrow.column_at(batch, path))


def _rows_at_once(chunk: Any) -> int:
    size = chunk.total_uncompressed_size
    rows = arrow.rows_at_once(chunk.num_values, size)
    if chunk.has_dictionary_page:
        # A value is stored once, however often it occurs: each row may be nearly the dictionary.
        stored = chunk.data_page_offset - chunk.dictionary_page_offset
        dictionary = size * stored // max(chunk.total_compressed_size, 1)
        rows = min(rows, streams.MOST_BYTES_HELD // 4 // max(dictionary, 1))
    return max(rows, 1)
