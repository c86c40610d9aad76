"""Finished shards, opened for reading."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenloom.corpus.storage.paths import Array, StoragePath
from tokenloom.documents.arrow import import_pyarrow
from tokenloom.errors import FormatError

Ids = NDArray[np.integer[Any]]
Ends = NDArray[np.int64]
END = np.dtype("<i8")

_NUMBERS_AT_ONCE = 1 << 22


class ShardView(ABC):
    @abstractmethod
    def end(self, document: int) -> int:
        """Where in this shard's ids the nth document that ends here ends."""

    @abstractmethod
    def ids(self, start: int, end: int) -> Ids:
        """At least one. `end` may lie past the shard's."""

    @abstractmethod
    def all_ids(self) -> Iterator[Ids]:
        """In blocks."""

    @abstractmethod
    def all_ends(self) -> Iterator[Ends]:
        """`end` of each document, in blocks."""


@dataclass
class _MappedView(ShardView):
    mapped_ids: Array

    def ids(self, start: int, end: int) -> Ids:
        return self.mapped_ids[start:end]

    def all_ids(self) -> Iterator[Ids]:
        return _blocks(self.mapped_ids, 0, len(self.mapped_ids))


@dataclass
class FlatView(_MappedView):
    ends: Array

    def end(self, document: int) -> int:
        return int(self.ends[document : document + 1][0])

    def all_ends(self) -> Iterator[Ends]:
        return _blocks(self.ends, 0, len(self.ends))


@dataclass
class MegatronView(_MappedView):
    byte_starts: Array
    documents: int
    id_bytes: int

    def end(self, document: int) -> int:
        if document + 1 == self.documents:
            return len(self.mapped_ids)
        return int(self.byte_starts[document + 1 : document + 2][0]) // self.id_bytes

    def all_ends(self) -> Iterator[Ends]:
        for starts in _blocks(self.byte_starts, 1, self.documents):
            yield starts // self.id_bytes
        yield np.array([len(self.mapped_ids)])


def _blocks(array: Array, start: int, stop: int) -> Iterator[NDArray[Any]]:
    for at in range(start, stop, _NUMBERS_AT_ONCE):
        yield array[at : min(at + _NUMBERS_AT_ONCE, stop)]


class ParquetView(ShardView):
    """Parquet cannot be mapped, so the row group that was last asked for is kept."""

    def __init__(self, path: StoragePath, documents: int, tokens: int) -> None:
        self._path = path
        metadata = self._read(lambda file: file.metadata)
        groups = [metadata.row_group(n) for n in range(metadata.num_row_groups)]
        self._first_rows = np.cumsum([0, *map(self._documents_in, groups)])
        self._first_ids = np.cumsum([0, *(group.column(0).num_values for group in groups)])
        if (self._first_rows[-1], self._first_ids[-1]) != (documents, tokens):
            raise FormatError(f"the counts in {path} do not agree with the manifest")
        self._kept: tuple[int, Any] = (-1, None)

    def end(self, document: int) -> int:
        group = int(np.searchsorted(self._first_rows, document, "right")) - 1
        row = document - int(self._first_rows[group])
        if document + 1 == self._first_rows[group + 1]:
            return int(self._first_ids[group + 1])
        return int(self._first_ids[group]) + int(self._rows(group).offsets[row + 1].as_py())

    def ids(self, start: int, end: int) -> Ids:
        blocks: list[Ids] = []
        while start < min(end, self._first_ids[-1]):
            group = int(np.searchsorted(self._first_ids, start, "right")) - 1
            first = int(self._first_ids[group])
            blocks.append(self._rows(group).values.to_numpy()[start - first : end - first])
            start = int(self._first_ids[group + 1])
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)

    def all_ids(self) -> Iterator[Ids]:
        for group in range(len(self._first_ids) - 1):
            yield self._rows(group).values.to_numpy()

    def all_ends(self) -> Iterator[Ends]:
        for group, first in enumerate(self._first_ids[:-1]):
            yield first + self._rows(group).offsets.to_numpy()[1:].astype(np.int64)

    def _rows(self, group: int) -> Any:
        kept, rows = self._kept
        if kept != group:
            rows = self._read(lambda file: self._documents_of(file, group))
            self._kept = group, rows
        return rows

    def _documents_in(self, metadata: Any) -> int:
        return int(metadata.num_rows)

    def _documents_of(self, file: Any, group: int) -> Any:
        return file.read_row_group(group)[0].combine_chunks()

    def _read(self, read: Callable[[Any], Any]) -> Any:
        arrow = import_pyarrow()
        with self._path.open() as file:
            try:
                return read(arrow.parquet.ParquetFile(file))
            except (arrow.ArrowException, OSError) as error:
                raise FormatError(f"{self._path} is damaged: {error}") from error


class ChatView(ParquetView):
    """Its documents are the conversations, of which a row may hold several."""

    def _documents_in(self, metadata: Any) -> int:
        return int(metadata.column(metadata.num_columns - 1).num_values)

    def _documents_of(self, file: Any, group: int) -> Any:
        table = file.read_row_group(group, ["input_ids", "seq_lengths"])
        ids, lengths = (column.combine_chunks().values for column in table)
        bounds = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
        return import_pyarrow().ListArray.from_arrays(bounds, ids)


def mapped(path: StoragePath, dtype: np.dtype[Any], offset: int, count: int) -> Array:
    """`count` numbers from `offset` on, which must reach to the end of the file."""
    if path.size() != offset + count * dtype.itemsize:
        raise FormatError(f"the size of {path} does not agree with the counts in the manifest")
    return path.array(dtype, offset, count)


def check_header(path: StoragePath, expected: bytes) -> None:
    if path.read(0, len(expected)) != expected:
        raise FormatError(f"the header of {path} does not agree with the manifest")
