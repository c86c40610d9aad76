"""Arrow's own files: the streams that `datasets` saves, and Feather."""

from __future__ import annotations

import mmap
import os
from collections.abc import Callable, Iterator
from typing import IO, Any

from tokenloom.documents import arrow
from tokenloom.documents.arrow_conversations import ROWS_AT_ONCE, chat_columns, read_conversations
from tokenloom.documents.rows import ReadOptions, Rows
from tokenloom.errors import FormatError

Report = Callable[[float], None]


def read_arrow(file: IO[bytes], name: str, options: ReadOptions, report: Report) -> Iterator[Rows]:
    """`report` is told what share of the file has been read.

    One record batch may be the whole file, so the file is mapped rather than read.
    """
    if not os.fstat(file.fileno()).st_size:
        raise FormatError(f"{name}: not a valid Arrow file: it is empty")
    mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    with arrow.reporting_damage(name, "Arrow"):
        if options.chat:
            blocks = read_conversations(_batches(mapped, name, options, report), name, options)
        else:
            blocks = arrow.read_column(_arrays(mapped, name, options.field, report), name, options)
        for rows in blocks:
            # Pages that have been read would count as this process's memory until the end.
            if hasattr(mapped, "madvise"):
                mapped.madvise(mmap.MADV_DONTNEED)
            yield rows


def _batches(mapped: mmap.mmap, name: str, options: ReadOptions, report: Report) -> Iterator[Any]:
    """A few rows at a time, of the columns that make up a conversation."""
    pyarrow = arrow.import_pyarrow()
    is_stream = mapped[:6] != b"ARROW1"
    data = pyarrow.BufferReader(mapped)
    reader = (pyarrow.ipc.open_stream if is_stream else pyarrow.ipc.open_file)(data)
    columns = chat_columns(reader.schema, name, options)
    batches = reader if is_stream else map(reader.get_batch, range(reader.num_record_batches))
    for count, batch in enumerate(batches, 1):
        batch = batch.select(columns)
        batch.validate(full=True)  # pyarrow trusts a file's offsets unless it is asked to check.
        yield from (batch.slice(at, ROWS_AT_ONCE) for at in range(0, len(batch), ROWS_AT_ONCE))
        report(data.tell() / len(mapped) if is_stream else count / reader.num_record_batches)


def _arrays(mapped: mmap.mmap, name: str, field: str, report: Report) -> Iterator[Any]:
    pyarrow = arrow.import_pyarrow()
    is_stream = mapped[:6] != b"ARROW1"
    open_reader = pyarrow.ipc.open_stream if is_stream else pyarrow.ipc.open_file
    schema = open_reader(pyarrow.BufferReader(mapped)).schema
    path = arrow.find_column(schema, name, field)
    # In the file format, pyarrow copies the columns that are picked, but maps them if all are read.
    picked = [schema.get_field_index(path[0])] if is_stream else None
    read_options = pyarrow.ipc.IpcReadOptions(included_fields=picked, use_threads=False)
    data = pyarrow.BufferReader(mapped)
    reader = open_reader(data, options=read_options)
    batches = reader if is_stream else map(reader.get_batch, range(reader.num_record_batches))
    begin = 0.0
    for count, batch in enumerate(batches, 1):
        end = data.tell() / len(mapped) if is_stream else count / reader.num_record_batches
        # pyarrow trusts the sizes and offsets in a file unless it is asked to check them.
        batch.validate()
        done = 0
        for array in _slices(arrow.column_at(batch, path)):
            done += len(array)
            report(begin + (end - begin) * done / len(batch))
            yield array
        begin = end


def _slices(column: Any) -> Iterator[Any]:
    """Checked copies of a few rows at a time, so that only their pages are touched."""
    pyarrow = arrow.import_pyarrow()
    if pyarrow.types.is_dictionary(column.type):
        from pyarrow import compute

        column.dictionary.validate(full=True)
        values = arrow.as_bytes(column.dictionary)
        step = arrow.rows_at_once(1, compute.max(compute.binary_length(values)).as_py() or 1)
        for start in range(0, len(column), step):
            yield values.take(column.indices.slice(start, step))
    else:
        step = arrow.rows_at_once(len(column), column.get_total_buffer_size())
        for start in range(0, len(column), step):
            rows = column.slice(start, step)
            rows.validate(full=True)
            yield arrow.as_bytes(pyarrow.concat_arrays([rows]))
