"""Parts: the scratch files in which encoded documents wait for their shards.

A part holds whole documents of one split, as three arrays: their ids as the shards store them,
then where in those each document ends, and, during a shuffle, each document's sort key. Every
document has at least one id, so the ends rise strictly.
"""

from __future__ import annotations

import bisect
import itertools
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from tokenloom.corpus.shards.checksums import HashingWriter
from tokenloom.corpus.shards.manifest import Count
from tokenloom.corpus.shards.views import END, Ends, Ids
from tokenloom.corpus.storage.paths import StoragePath, unique_name
from tokenloom.documents import streams
from tokenloom.errors import FormatError

KEY = np.dtype("<u8")

# A Parquet shard starts a row group after each run of ends, so this is part of the format.
_ENDS_IN_A_RUN = 1 << 20
# Reading so many ends takes about as long as one more request would.
_ENDS_SEARCHED_AT_ONCE = 1 << 16
_END_BYTES_IN_MEMORY = 1 << 23


class Scratch(Struct, frozen=True):
    """A file in a run's scratch folder. It is not synced, so a run that resumes checks it."""

    name: Annotated[str, Meta(pattern=r"\A[0-9a-f]{32}\Z")]
    size: Count
    xxh128: str


class Part(Struct, frozen=True):
    file: Scratch
    documents: Count
    tokens: Count


class Slice(NamedTuple):
    """Some of a part's ids. Its documents are those that end in it."""

    part: Part
    start: int
    stop: int


class ScratchWriter(HashingWriter):
    """`stack` closes the file."""

    def __init__(self, folder: StoragePath, stack: ExitStack) -> None:
        self._name = unique_name()
        super().__init__(stack.enter_context((folder / self._name).create()))

    def describe(self) -> Scratch:
        return Scratch(self._name, self.tell(), self.checksum())


class PartWriter:
    """`stack` closes the file."""

    def __init__(self, folder: StoragePath, stack: ExitStack) -> None:
        self._file = ScratchWriter(folder, stack)
        self._ends = stack.enter_context(tempfile.SpooledTemporaryFile(_END_BYTES_IN_MEMORY))  # noqa: SIM115
        self._documents = self._tokens = self._last_end = 0
        self.longest_document = 0
        """Of those so far, one that has not ended included."""

    def append(self, ids: Ids, ends: Ends) -> None:
        """Adds ids in which documents end at `ends`."""
        bounds = np.concatenate([[self._last_end - self._tokens], ends, [len(ids)]]) + self._tokens
        self.longest_document = max(self.longest_document, int(np.diff(bounds).max()))
        self._file.write(ids.data)
        self._ends.write(bounds[1:-1].astype(END).tobytes())
        self._documents += len(ends)
        self._last_end, self._tokens = int(bounds[-2]), int(bounds[-1])

    def finish(self, keys: NDArray[np.uint64] | None = None) -> Part:
        self._ends.seek(0)
        self._file.writelines(streams.read_blocks(self._ends))
        if keys is not None:
            self._file.write(keys.astype(KEY).data)
        return Part(self._file.describe(), self._documents, self._tokens)


class PartReader:
    def __init__(self, folder: StoragePath, part: Part, dtype: np.dtype[Any]) -> None:
        self._path = folder / part.file.name
        self._part = part
        self._dtype = dtype
        self._ends_at = part.tokens * dtype.itemsize
        self._held = range(0), np.empty(0, END)

    def ids(self, start: int, stop: int) -> Ids:
        return self._read(self._dtype, 0, range(start, stop))

    def id_blocks(self, start: int, stop: int) -> Iterator[Ids]:
        step = max(self._path.bytes_at_once // self._dtype.itemsize, 1)
        return (self.ids(at, min(at + step, stop)) for at in range(start, stop, step))

    def ends(self, documents: range) -> Ends:
        held, ends = self._held
        if not held.start <= documents.start <= documents.stop <= held.stop:
            held, ends = self._held = documents, self._read(END, self._ends_at, documents)
        return ends[documents.start - held.start : documents.stop - held.start]

    def keys(self, documents: range) -> NDArray[np.uint64]:
        return self._read(KEY, self._ends_at + self._part.documents * END.itemsize, documents)

    def start_of(self, document: int) -> int:
        """Which is where the one before it ends."""
        return int(self.ends(range(document - 1, document))[0]) if document else 0

    def ended_by(self, token: int) -> int:
        """How many documents end within the first so many ids."""
        if not 0 < token < self._part.tokens:
            return self._part.documents if token > 0 else 0
        low, high = 0, self._part.documents
        while high - low > _ENDS_SEARCHED_AT_ONCE:
            middle = (low + high) // 2
            low, high = (middle, high) if self.start_of(middle) <= token else (low, middle)
        return low + int(np.searchsorted(self.ends(range(low, high)), token, "right"))

    def documents_in(self, start: int, stop: int) -> range:
        return range(self.ended_by(start), self.ended_by(stop))

    def _read(self, dtype: np.dtype[Any], offset: int, items: range) -> NDArray[Any]:
        start = offset + items.start * dtype.itemsize
        data = self._path.read(start, start + len(items) * dtype.itemsize)
        if len(data) != len(items) * dtype.itemsize:
            raise FormatError(f"{self._path} is cut off; the same command writes it again")
        return np.frombuffer(data, dtype)


class PartChain:
    """The parts of one split, in order, as one long array of ids."""

    def __init__(self, folder: StoragePath, parts: Sequence[Part], dtype: np.dtype[Any]) -> None:
        self._folder = folder
        self._parts = parts
        self._dtype = dtype
        self._starts = [0, *itertools.accumulate(part.tokens for part in parts)]
        self.tokens = self._starts[-1]

    def slices(self, start: int, stop: int) -> list[Slice]:
        first = bisect.bisect_right(self._starts, start) - 1
        found = []
        for number in range(first, bisect.bisect_left(self._starts, stop)):
            part, offset = self._parts[number], self._starts[number]
            found.append(Slice(part, max(start - offset, 0), min(stop - offset, part.tokens)))
        return found

    def next_end(self, token: int) -> int:
        """The first end of a document at or after so many ids."""
        number = bisect.bisect_left(self._starts, token) - 1
        reader = PartReader(self._folder, self._parts[number], self._dtype)
        offset = self._starts[number]
        return offset + reader.start_of(reader.ended_by(token - offset - 1) + 1)


class Stretch:
    """What goes into one shard. Nothing that it gives depends on where its parts begin and end."""

    def __init__(self, folder: StoragePath, slices: Sequence[Slice], dtype: np.dtype[Any]) -> None:
        self._folder = folder
        self._slices = slices
        self._dtype = dtype
        self._documents = [self._reader(each).documents_in(*each[1:]) for each in slices]
        self.documents = sum(map(len, self._documents))
        """Those that end in it."""
        self.tokens = sum(each.stop - each.start for each in slices)

    def id_blocks(self) -> Iterator[Ids]:
        for each in self._slices:
            yield from self._reader(each).id_blocks(each.start, each.stop)

    def bounds(self) -> Iterator[Ends]:
        """The documents in runs: where the one before the first ends, then where each does."""
        ends, last = _Queue(self._end_blocks()), np.zeros(1, np.int64)
        for start in range(0, self.documents, _ENDS_IN_A_RUN):
            run = np.concatenate([last, ends.take(min(_ENDS_IN_A_RUN, self.documents - start))])
            yield run
            last = run[-1:].copy()

    def batches(self, tokens: int) -> Iterator[tuple[Ids, Ends]]:
        """As many whole documents as fit in so many ids, or one: their ids, and bounds from 0."""
        ids = _Queue(self.id_blocks())
        for bounds in self.bounds():
            while len(bounds) > 1:
                count = max(int(np.searchsorted(bounds, bounds[0] + tokens, "right")) - 1, 1)
                yield ids.take(int(bounds[count] - bounds[0])), bounds[: count + 1] - bounds[0]
                bounds = bounds[count:]

    def _end_blocks(self) -> Iterator[Ends]:
        offset = 0
        for each, documents in zip(self._slices, self._documents, strict=True):
            reader = self._reader(each)
            for start in range(0, len(documents), _ENDS_IN_A_RUN):
                yield reader.ends(documents[start : start + _ENDS_IN_A_RUN]) + (offset - each.start)
            offset += each.stop - each.start

    def _reader(self, of: Slice) -> PartReader:
        return PartReader(self._folder, of.part, self._dtype)


class _Queue:
    """A long array that comes in blocks of one size, and is taken in others."""

    def __init__(self, blocks: Iterator[NDArray[Any]]) -> None:
        self._blocks = blocks
        self._rest: NDArray[Any] = np.empty(0)

    def take(self, count: int) -> NDArray[Any]:
        taken = []
        while count:
            block = self._rest if len(self._rest) else next(self._blocks)
            taken.append(block[:count])
            self._rest = block[count:]
            count -= len(taken[-1])
        return np.concatenate(taken)
