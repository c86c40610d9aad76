"""Shuffles a corpus of any size, by sorting its documents by random keys.

A document's key is a hash of the seed and of its number in its split, and no two are equal. So
the order depends on nothing else: not on the tasks, the workers or the memory in use.

The sort is a distribution sort. A bucket is all the documents with keys in some range, and the
first has them all. In each round, workers sort a bucket in chunks that fit in memory, and say where
in each sorted chunk the keys pass 64 marks. A bucket that took one chunk is done. Any other is
divided at the marks, into buckets made of a slice from each chunk.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from tokenloom.corpus.executors import Workers
from tokenloom.corpus.shards.manifest import Split
from tokenloom.corpus.shards.parts import Part, PartReader, PartWriter, Slice
from tokenloom.corpus.shards.views import Ends
from tokenloom.corpus.storage.paths import StoragePath, remove

_CHUNK_BYTES = 1 << 26
# For its key, its bounds and its place in the order, while a chunk is sorted.
_BYTES_FOR_A_DOCUMENT = 64
_FAN_OUT = 64
_DOCUMENTS_WRITTEN_AT_ONCE = 1024


class _Sorted(NamedTuple):
    part: Part
    marks: Ends
    """Where among its ids each of the bucket's finer ranges of keys starts, and the last ends."""


@dataclass
class _Bucket:
    split: Split
    keys: range
    slices: Iterable[Slice]
    """Read once. Those of all buckets would not fit in memory together."""
    chunks: dict[int, _Sorted] = field(default_factory=dict)
    is_done: bool = False


def shuffle(
    parts: dict[Split, list[Part]],
    seed: int,
    scratch: StoragePath,
    dtype: np.dtype[Any],
    workers: Workers,
) -> dict[Split, list[Part]]:
    """New parts with the same documents. The given ones stay."""
    sorter = _Sorter(scratch, dtype, seed)
    numbers = {
        part.file.name: before
        for of_split in parts.values()
        for part, before in zip(of_split, _documents_before(of_split), strict=False)
    }
    buckets = [
        _Bucket(split, range(2**64), [Slice(part, 0, part.tokens) for part in of_split])
        for split, of_split in parts.items()
    ]
    spent: list[StoragePath] = []
    while not all(bucket.is_done for bucket in buckets):
        tasks = (
            (
                (bucket, number),
                partial(
                    sorter.sort, chunk, [numbers.get(s.part.file.name) for s in chunk], bucket.keys
                ),
            )
            for bucket in buckets
            if not bucket.is_done
            for number, chunk in enumerate(_chunks(bucket.slices, dtype))
        )
        with closing(workers.run(tasks)) as results:
            for (bucket, number), result in results:
                if result:
                    bucket.chunks[number] = result
        workers.map(remove, spent)
        large = [bucket for bucket in buckets if len(bucket.chunks) > 1]
        spent = [scratch / part.file.name for bucket in large for part, _ in bucket.chunks.values()]
        buckets = [finer for bucket in buckets for finer in _divide(bucket, dtype)]
    shuffled: dict[Split, list[Part]] = {split: [] for split in parts}
    for bucket in buckets:
        shuffled[bucket.split] += [part for part, _ in bucket.chunks.values()]
    return shuffled


def _documents_before(parts: Sequence[Part]) -> Iterator[int]:
    return itertools.accumulate((part.documents for part in parts), initial=0)


def _bytes_for_a_token(part: Part, dtype: np.dtype[Any]) -> float:
    return dtype.itemsize + _BYTES_FOR_A_DOCUMENT * part.documents / part.tokens


def _chunks(slices: Iterable[Slice], dtype: np.dtype[Any]) -> Iterator[list[Slice]]:
    """A document that a cut falls in goes with the later chunk, whose first it then is."""
    chunk: list[Slice] = []
    room = float(_CHUNK_BYTES)
    for part, start, stop in slices:
        cost = _bytes_for_a_token(part, dtype)
        while (stop - start) * cost > room:
            cut = start + max(int(room / cost), 1)
            yield [*chunk, Slice(part, start, cut)]
            chunk, room, start = [], _CHUNK_BYTES, cut
        if start < stop:
            chunk.append(Slice(part, start, stop))
            room -= (stop - start) * cost
    if chunk:
        yield chunk


def _marks(keys: range) -> list[int]:
    return [keys.start + (keys.stop - keys.start) * n // _FAN_OUT for n in range(_FAN_OUT + 1)]


def _divide(bucket: _Bucket, dtype: np.dtype[Any]) -> Iterator[_Bucket]:
    if len(bucket.chunks) < 2:
        bucket.is_done = True
        yield bucket
        return
    chunks, marks = list(bucket.chunks.values()), _marks(bucket.keys)
    bytes_before = sum(at * _bytes_for_a_token(part, dtype) for part, at in chunks)
    assert isinstance(bytes_before, np.ndarray)
    first = 0
    while first < _FAN_OUT:
        # Neighbouring ranges stay together while they fit in a chunk, but never all of them.
        fitting = int(np.searchsorted(bytes_before, bytes_before[first] + _CHUNK_BYTES)) - 1
        stop = min(max(fitting, first + 1), first + _FAN_OUT - 1)
        yield _Bucket(bucket.split, range(marks[first], marks[stop]), _slices(chunks, first, stop))
        first = stop


def _slices(chunks: list[_Sorted], first: int, stop: int) -> Iterator[Slice]:
    for part, marks in chunks:
        yield Slice(part, int(marks[first]), int(marks[stop]))


@dataclass(frozen=True)
class _Sorter:
    scratch: StoragePath
    dtype: np.dtype[Any]
    seed: int

    def sort(self, chunk: list[Slice], numbers: list[int | None], bucket: range) -> _Sorted | None:
        """`numbers` has that of each part's first document, for parts that have no keys yet."""
        ids = np.empty(sum(stop - start for _, start, stop in chunk), self.dtype)
        all_ends, all_keys, filled = [], [], 0
        head = range(0)
        for (part, start, stop), number in zip(chunk, numbers, strict=True):
            reader = PartReader(self.scratch, part, self.dtype)
            if not (documents := reader.documents_in(start, stop)):
                continue
            ends = reader.ends(documents)
            all_ends.append(ends + (filled - start))
            all_keys.append(
                reader.keys(documents) if number is None else self._keys(number, documents)
            )
            for block in reader.id_blocks(start, int(ends[-1])):
                ids[filled : filled + len(block)] = block
                filled += len(block)
            if len(all_ends) == 1:  # what lies before the chunk may be too long to hold
                head, head_reader = range(reader.start_of(documents.start), start), reader
        if not all_ends:
            return None
        bounds, keys = np.concatenate([[0], *all_ends]), np.concatenate(all_keys)
        order = np.argsort(keys)
        keys, place = keys[order], int(order.argmin())
        with ExitStack() as stack:
            writer = PartWriter(self.scratch, stack)
            _write(writer, ids, bounds, order[:place])
            for block in head_reader.id_blocks(head.start, head.stop):
                writer.append(block, bounds[:0])
            _write(writer, ids, bounds, order[place:])
            part = writer.finish(keys)
        bounds[0] = -len(head)
        starts = np.concatenate([[0], np.cumsum(np.diff(bounds)[order])])
        passed = np.searchsorted(keys, np.array(_marks(bucket)[:-1], np.uint64))
        return _Sorted(part, np.append(starts[passed], part.tokens))

    def _keys(self, first: int, documents: range) -> NDArray[np.uint64]:
        """The outputs of SplitMix64, each step of which is one to one."""
        keys = np.arange(first + documents.start, first + documents.stop, dtype=np.uint64)
        keys *= np.uint64(0x9E3779B97F4A7C15)
        keys += np.uint64(xxhash.xxh3_64_intdigest(self.seed.to_bytes(8, "little")))
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            keys ^= keys >> np.uint64(shift)
            keys *= np.uint64(factor)
        return keys


def _write(writer: PartWriter, ids: NDArray[Any], bounds: Ends, order: NDArray[np.intp]) -> None:
    view = ids.data
    for first in range(0, len(order), _DOCUMENTS_WRITTEN_AT_ONCE):
        chosen = order[first : first + _DOCUMENTS_WRITTEN_AT_ONCE]
        starts, ends = bounds[chosen], bounds[chosen + 1]
        spans = zip(starts.tolist(), ends.tolist(), strict=True)
        joined = b"".join([view[start:end] for start, end in spans])
        writer.append(np.frombuffer(joined, ids.dtype), np.cumsum(ends - starts))
