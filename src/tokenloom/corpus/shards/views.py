"""Finished shards, opened for reading."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenloom.documents.arrow import import_pyarrow
from tokenloom.errors import FormatError

Ids = NDArray[np.integer[Any]]
Ends = NDArray[np.int64]


class ShardView(ABC):
    @abstractmethod
    def end(self, document: int) -> int:
        """Where in this shard's ids the nth document that ends here ends."""

    @abstractmethod
    def ids(self, start: int, end: int) -> Ids:
        """Ids that belong to one document."""

    @abstractmethod
    def all_ids(self) -> Iterator[Ids]:
        """In blocks."""

    @abstractmethod
    def all_ends(self) -> Iterator[Ends]:
        """`end` of each document, in blocks."""


@dataclass
class _MappedView(ShardView):
    mapped_ids: Ids

    def ids(self, start: int, end: int) -> Ids:
        return self.mapped_ids[start:end]

    def all_ids(self) -> Iterator[Ids]:
        yield self.mapped_ids


@dataclass
class FlatView(_MappedView):
    ends: Ends

    def end(self, document: int) -> int:
        return int(self.ends[document])

    def all_ends(self) -> Iterator[Ends]:
        yield self.ends


@dataclass
class MegatronView(_MappedView):
    byte_starts: Ends

    def end(self, document: int) -> int:
        if document + 1 == len(self.byte_starts):
            return len(self.mapped_ids)
        return int(self.byte_starts[document + 1]) // self.mapped_ids.itemsize

    def all_ends(self) -> Iterator[Ends]:
        yield np.append(self.byte_starts[1:] // self.mapped_ids.itemsize, len(self.mapped_ids))


class ParquetView(ShardView):
    """Parquet cannot be mapped, so the row group that was last asked for is kept."""

    def __init__(self, path: Path, documents: int, tokens: int) -> None:
        self._path = path
        metadata = self._read(lambda file: file.metadata)
        groups = [metadata.row_group(n) for n in range(metadata.num_row_groups)]
        self._first_rows = np.cumsum([0, *(group.num_rows for group in groups)])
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
        group = int(np.searchsorted(self._first_ids, start, "right")) - 1
        ids: Ids = self._rows(group).values.to_numpy()
        return ids[start - self._first_ids[group] : end - self._first_ids[group]]

    def all_ids(self) -> Iterator[Ids]:
        for group in range(len(self._first_ids) - 1):
            yield self._rows(group).values.to_numpy()

    def all_ends(self) -> Iterator[Ends]:
        for group, first in enumerate(self._first_ids[:-1]):
            yield first + self._rows(group).offsets.to_numpy()[1:].astype(np.int64)

    def _rows(self, group: int) -> Any:
        kept, rows = self._kept
        if kept != group:
            rows = self._read(lambda file: file.read_row_group(group)[0].combine_chunks())
            self._kept = group, rows
        return rows

    def _read(self, read: Callable[[Any], Any]) -> Any:
        arrow = import_pyarrow()
        with self._path.open("rb") as file:
            try:
                return read(arrow.parquet.ParquetFile(file))
            except (arrow.ArrowException, OSError) as error:
                raise FormatError(f"{self._path} is damaged: {error}") from error


def mapped(path: Path, dtype: np.dtype[Any], offset: int, count: int) -> NDArray[Any]:
    """`count` numbers from `offset` on, which must reach to the end of the file."""
    if path.stat().st_size != offset + count * dtype.itemsize:
        raise FormatError(f"the size of {path} does not agree with the counts in the manifest")
    if count == 0:
        return np.empty(0, dtype)
    return np.asarray(np.memmap(path, dtype, "r", offset, (count,)))


def check_header(path: Path, expected: bytes) -> None:
    with path.open("rb") as file:
        if file.read(len(expected)) != expected:
            raise FormatError(f"the header of {path} does not agree with the manifest")
