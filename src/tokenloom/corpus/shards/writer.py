"""Appends one split's documents to its shards."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash
from msgspec import Struct

from tokenloom.corpus.shards.layouts import END, Layout
from tokenloom.corpus.shards.manifest import Count, Shard, Split, describe, hash_of
from tokenloom.corpus.shards.views import Ends, Ids
from tokenloom.documents import streams
from tokenloom.errors import InputError


class OpenShard(Struct):
    """How far a split has been written."""

    number: Count = 0
    documents: Count = 0
    tokens: Count = 0
    last_end: Count = 0
    checksums: dict[str, str] = {}
    """Of its two files at the last checkpoint, by suffix."""

    def stem(self, split: Split, shard_size: int | None) -> str:
        return split if shard_size is None else f"{split}_{self.number:06}"

    def extents(self, layout: Layout) -> dict[str, Extent]:
        """What has been written of each of its two files, by suffix."""
        places = {
            ".bin": (layout.header_bytes, self.tokens * layout.dtype.itemsize),
            ".ends": (0, self.documents * END.itemsize),
        }
        return {
            suffix: Extent(start, size, self.checksums.get(suffix))
            for suffix, (start, size) in places.items()
        }


class Extent(NamedTuple):
    """The bytes that were appended to a file, after the room for a header that is written last."""

    start: int
    size: int
    checksum: str | None

    def hash_in(self, path: Path) -> xxhash.xxh3_128:
        with path.open("rb") as file:
            file.seek(self.start)
            return hash_of(streams.read_blocks(file), self.size)

    def is_intact_in(self, path: Path) -> bool:
        return not self.size or (path.exists() and self.hash_in(path).hexdigest() == self.checksum)


class GrowingFile:
    """A file that is only appended to, and is first cut back to its extent at the checkpoint."""

    def __init__(self, path: Path, extent: Extent) -> None:
        self._file = path.open("ab", buffering=0)
        self._file.truncate(extent.start + extent.size)
        self._hash = extent.hash_in(path)

    def append(self, data: bytes | memoryview) -> None:
        rest = memoryview(data)
        rest = rest.cast("B") if rest.nbytes else rest
        self._hash.update(rest)
        while rest:
            rest = rest[self._file.write(rest) :]

    def sync(self) -> str:
        """Returns the checksum of the extent that is now on disk."""
        os.fsync(self._file.fileno())
        return self._hash.hexdigest()

    def close(self) -> None:
        self._file.close()


class SplitWriter:
    """Where shards end depends on the ids alone, not on how they were handed to `append`."""

    def __init__(
        self, folder: Path, split: Split, layout: Layout, shard_size: int | None, state: OpenShard
    ) -> None:
        self._folder = folder
        self._split: Split = split
        self._layout = layout
        self._shard_size = shard_size
        self._state = state
        self._files: dict[str, GrowingFile] = {}

    def append(self, ids: Ids, ends: Ends) -> list[Shard]:
        """Adds ids, in which documents end at `ends`, and returns the shards that this fills."""
        filled = []
        while (cut := self._cut(len(ids), ends)) is not None:
            documents = np.searchsorted(ends, cut, "right")
            self._write(ids[:cut], ends[:documents])
            filled += self.finish_shard()
            ids, ends = ids[cut:], ends[documents:] - cut
        if len(ids) or len(ends):
            self._write(ids, ends)
        return filled

    def finish_shard(self) -> list[Shard]:
        """The shard that was open, unless it is empty."""
        state, stem = self._state, self._stem()
        if not state.tokens:
            return []
        self._open()  # just after a resume, the files may still be longer than the checkpoint
        self.close()
        self._layout.finish(stem, state.documents, state.tokens)
        files = [describe(stem.with_suffix(suffix)) for suffix in self._layout.suffixes]
        shard = Shard(self._split, state.documents, state.tokens, files)
        state.number += 1
        state.documents = state.tokens = state.last_end = 0
        state.checksums = {}
        return [shard]

    def sync(self) -> None:
        for suffix, file in self._files.items():
            self._state.checksums[suffix] = file.sync()

    def close(self) -> None:
        while self._files:
            self._files.popitem()[1].close()

    def _cut(self, count: int, ends: Ends) -> int | None:
        """After how many of the next `count` ids the open shard ends, if it does."""
        if self._shard_size is None:
            return None
        room = self._shard_size - self._state.tokens
        if self._layout.splits_documents:
            # A full shard waits for the next id: a document may yet turn out to end with it.
            return room if count > room else None
        document = np.searchsorted(ends, room)
        return int(ends[document]) if document < len(ends) else None

    def _write(self, ids: Ids, ends: Ends) -> None:
        state, longest = self._state, self._layout.longest_document
        bounds = np.concatenate([[state.last_end], ends + state.tokens, [state.tokens + len(ids)]])
        if bounds[-1] - bounds[0] > longest and np.diff(bounds).max() > longest:
            raise InputError(
                f"a document has over {longest:,} tokens, the most that this format takes; "
                "split it, with --lines for example, or choose another format"
            )
        files = self._open()
        files[".bin"].append(ids.data)
        files[".ends"].append(bounds[1:-1].astype(END).data)
        state.documents += len(ends)
        state.last_end, state.tokens = int(bounds[-2]), int(bounds[-1])

    def _open(self) -> dict[str, GrowingFile]:
        if not self._files:
            for suffix, extent in self._state.extents(self._layout).items():
                self._files[suffix] = GrowingFile(self._stem().with_suffix(suffix), extent)
        return self._files

    def _stem(self) -> Path:
        return self._folder / self._state.stem(self._split, self._shard_size)
