"""Parquet: one column of strings."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import IO, Any

from tokenloom.documents import arrow, streams
from tokenloom.documents.arrow_conversations import ROWS_AT_ONCE, chat_columns, read_conversations
from tokenloom.documents.rows import ReadOptions, Rows


def read_parquet(
    file: IO[bytes],
    name: str,
    options: ReadOptions,
    report: Callable[[float], None],
    groups: range | None = None,
) -> Iterator[Rows]:
    """Reads these row groups, or all. `report` is told what share of their rows has been read."""
    with arrow.reporting_damage(name, "Parquet"):
        # With a buffer, pages are read as they are needed, not a whole row group at once.
        table = arrow.import_pyarrow().parquet.ParquetFile(
            file, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
        )
        groups = groups or range(table.num_row_groups)
        first_row = 1 + sum(_rows_in(table.metadata, range(groups.start)))
        if options.chat:
            columns = chat_columns(table.schema_arrow, name, options)
            batches = _batches(table, groups, columns, report)
            yield from read_conversations(batches, name, options, first_row)
            return
        path = arrow.find_column(table.schema_arrow, name, options.field)
        yield from arrow.read_column(_arrays(table, groups, path, report), name, options, first_row)


def rows_in_groups(file: IO[bytes], name: str) -> list[int]:
    with arrow.reporting_damage(name, "Parquet"):
        metadata = arrow.import_pyarrow().parquet.read_metadata(file)
        return _rows_in(metadata, range(metadata.num_row_groups))


def _rows_in(metadata: Any, groups: range) -> list[int]:
    return [metadata.row_group(group).num_rows for group in groups]


def _batches(
    table: Any, groups: range, columns: list[str], report: Callable[[float], None]
) -> Iterator[Any]:
    done, total = 0, max(sum(_rows_in(table.metadata, groups)), 1)
    for group in groups:
        for batch in table.iter_batches(ROWS_AT_ONCE, [group], columns, use_threads=False):
            done += len(batch)
            report(done / total)
            yield batch


def _arrays(
    table: Any, groups: range, path: list[str], report: Callable[[float], None]
) -> Iterator[Any]:
    column = ".".join(path)
    leaf = [each.path for each in table.schema].index(column)
    done, total = 0, max(sum(_rows_in(table.metadata, groups)), 1)
    for group in groups:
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
