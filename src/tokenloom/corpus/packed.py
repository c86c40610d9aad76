"""Reads back, and checks, a folder that `pack` wrote."""

from __future__ import annotations

import bisect
import itertools
import operator
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import Any, get_args, overload

import numpy as np
from numpy.typing import NDArray

from tokenloom._util.arguments import check_choice, checked_count
from tokenloom._util.files import accessing
from tokenloom.config import default_threads
from tokenloom.corpus.executors import Workers
from tokenloom.corpus.shards.checksums import find_damage, wrong_size
from tokenloom.corpus.shards.folder import WORK, stray_files
from tokenloom.corpus.shards.layouts import layout_of, open_shard
from tokenloom.corpus.shards.manifest import MANIFEST, Manifest, Recipe, Shard, Split, read_record
from tokenloom.corpus.shards.views import Ids, ShardView
from tokenloom.corpus.storage import storage_path
from tokenloom.corpus.storage.paths import StoragePath
from tokenloom.documents.sources import PathName
from tokenloom.errors import FormatError, NotFoundError

# Each memory map keeps a file descriptor.
_SHARDS_KEPT_OPEN = 64


def open_packed(out: PathName, *, split: Split = "train") -> Packed:
    """The documents of a packed folder, each a read-only array of ids without the separator.

    A BOS that `pack` added is part of its document. `split` is "train" or "val". `out` may be an
    fsspec URL.
    """
    check_choice(split, "split", get_args(Split))
    folder = storage_path(out)
    manifest = read_manifest(folder)
    with accessing(str(folder)):
        sizes = folder.sizes([file.name for file in manifest.files])
    for file, size in zip(manifest.files, sizes, strict=True):
        if damage := wrong_size(folder, file, size):
            raise FormatError(damage)
    return Packed(folder.location, manifest, split)


class Packed(Sequence[Ids]):
    """Documents by memory map. It pickles without its data, so it suits a loader's workers."""

    def __init__(self, folder: PathName, manifest: Manifest, split: Split) -> None:
        self.manifest = manifest
        self._folder = storage_path(folder)
        self._split = split
        self._layout = layout_of(manifest.recipe)
        self._shards = [shard for shard in manifest.shards if shard.split == split]
        self._first_documents = [0, *itertools.accumulate(s.documents for s in self._shards)]
        self._first_tokens = [0, *itertools.accumulate(s.tokens for s in self._shards)]
        self._view = lru_cache(_SHARDS_KEPT_OPEN)(self._open)

    def __len__(self) -> int:
        return self._first_documents[-1]

    @overload
    def __getitem__(self, index: int) -> Ids: ...
    @overload
    def __getitem__(self, index: slice) -> list[Ids]: ...
    def __getitem__(self, index: int | slice) -> Ids | list[Ids]:
        if isinstance(index, slice):
            return [self[number] for number in range(len(self))[index]]
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"no document {index}: there are {len(self):,}")
        number = operator.index(index) % len(self)
        start, end = self._end(number - 1) if number else 0, self._end(number)
        if not 0 <= start < end <= self._first_tokens[-1]:
            raise FormatError(f"{self._folder}: the bounds of document {number} are damaged")
        ids = self._ids(start, end)
        if not self._layout.has_separator:
            return ids
        return ids[1:] if self._layout.separator_first else ids[:-1]

    def windows(self, length: int) -> Sequence[NDArray[np.int64]]:
        """The split's tokens, separators included, in consecutive int64 arrays of this length.

        A short last one is left out. A `DataLoader` takes it as it is, with workers and shuffling.
        """
        return _Windows(self, checked_count(length, "length", lowest=1))

    def __reduce__(self) -> tuple[Any, ...]:
        return Packed, (self._folder.location, self.manifest, self._split)

    def __repr__(self) -> str:
        return f"<{len(self):,} {self._split} documents in {self._folder}>"

    def _end(self, document: int) -> int:
        shard = bisect.bisect_right(self._first_documents, document) - 1
        end = self._view(shard).end(document - self._first_documents[shard])
        return self._first_tokens[shard] + end

    def _ids(self, start: int, end: int) -> Ids:
        first = bisect.bisect_right(self._first_tokens, start) - 1
        last = bisect.bisect_left(self._first_tokens, end) - 1
        parts = []
        for shard in range(first, last + 1):
            offset = self._first_tokens[shard]
            part = self._view(shard).ids(max(start - offset, 0), end - offset)
            parts.append(part if first == last else part.copy())
        if first == last:
            return parts[0]
        joined = np.concatenate(parts)
        joined.flags.writeable = False
        return joined

    def _open(self, number: int) -> ShardView:
        return open_shard(self._folder, self.manifest.recipe, self._shards[number])


class _Windows(Sequence[NDArray[np.int64]]):
    def __init__(self, packed: Packed, length: int) -> None:
        self._packed = packed
        self._length = length

    def __len__(self) -> int:
        return self._packed._first_tokens[-1] // self._length

    @overload
    def __getitem__(self, index: int) -> NDArray[np.int64]: ...
    @overload
    def __getitem__(self, index: slice) -> list[NDArray[np.int64]]: ...
    def __getitem__(self, index: int | slice) -> NDArray[np.int64] | list[NDArray[np.int64]]:
        if isinstance(index, slice):
            return [self[number] for number in range(len(self))[index]]
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"no window {index}: there are {len(self):,}")
        start = operator.index(index) % len(self) * self._length
        return self._packed._ids(start, start + self._length).astype(np.int64)

    def __repr__(self) -> str:
        return f"<{len(self):,} windows of {self._length:,} tokens in {self._packed._folder}>"


def read_manifest(folder: StoragePath) -> Manifest:
    if (folder / MANIFEST).exists():
        return read_record(folder / MANIFEST, Manifest)
    if (folder / WORK).exists():
        raise FormatError(f"{folder} is unfinished; run the same pack command again to resume")
    if folder.exists():
        raise NotFoundError(f"{folder} has no {MANIFEST}, so pack did not write it")
    raise NotFoundError(f"{folder}: no such folder")


def find_faults(folder: StoragePath, manifest: Manifest) -> Iterator[str]:
    """Reads every file, and says in what it differs from the manifest."""
    check = partial(_shard_faults, folder, manifest.recipe)
    for faults in Workers(default_threads()).map(check, manifest.shards):
        yield from faults
    if manifest.skipped_file and (fault := find_damage(folder, manifest.skipped_file)):
        yield fault
    yield from stray_files(folder, manifest)
    documents = sum(shard.documents for shard in manifest.shards)
    tokens = sum(shard.tokens for shard in manifest.shards)
    if (documents, tokens) != (manifest.documents, manifest.tokens):
        yield f"the totals in {folder / MANIFEST} are not the sums over its shards"


def _shard_faults(folder: StoragePath, recipe: Recipe, shard: Shard) -> list[str]:
    faults = [fault for file in shard.files if (fault := find_damage(folder, file))]
    if not faults:
        try:
            open_shard(folder, recipe, shard)
        except FormatError as error:
            faults.append(str(error))
    return faults
