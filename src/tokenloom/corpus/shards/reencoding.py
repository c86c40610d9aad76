"""Finds out whether a job would give a finished run's ids, by encoding again without writing.

This is for runs of other rules, whose fingerprints cannot be compared with today's. It looks at
the stored ids and not at checksums, so it stops at the first difference and can say where that is.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing

import numpy as np

from tokenloom.config import default_threads
from tokenloom.corpus.progress import progress_bar
from tokenloom.corpus.shards.framing import frame_files
from tokenloom.corpus.shards.job import Job
from tokenloom.corpus.shards.layouts import open_shard
from tokenloom.corpus.shards.manifest import SPLITS, Manifest, Split
from tokenloom.corpus.shards.views import Ends, Ids
from tokenloom.corpus.storage.paths import StoragePath
from tokenloom.corpus.workers import PieceThreads
from tokenloom.documents.reader import FileReader


def find_difference(folder: StoragePath, manifest: Manifest, job: Job) -> str | None:
    stored = {split: _StoredSplit(folder, manifest, split) for split in SPLITS}
    readers = (FileReader(source, job.recipe.reading) for source in job.sources)
    documents = tokens = 0
    with (
        progress_bar(job.sources, shown=job.progress) as progress,
        closing(PieceThreads(min(job.workers.count, default_threads()))) as threads,
        closing(frame_files(job.tok, job.recipe, readers, threads)) as results,
    ):
        for name, bytes_done, framed in results:
            for split, (ids, ends) in framed.by_split().items():
                if (document := stored[split].first_difference(ids, ends)) is not None:
                    return f"{split} document {document:,}, from {name}, now gets other ids"
            documents += len(framed.ends)
            tokens += len(framed.ids)
            progress.report(bytes_done, tokens)
    if documents != manifest.documents:
        return f"the inputs now give {documents:,} documents, not {manifest.documents:,}"
    return None


class _StoredSplit:
    """A split's ids and the ends of its documents, each read from the start across shards."""

    def __init__(self, folder: StoragePath, manifest: Manifest, split: Split) -> None:
        shards = [shard for shard in manifest.shards if shard.split == split]
        starts = np.cumsum([0, *(shard.tokens for shard in shards)])
        self._ids = _Cursor(
            ids for shard in shards for ids in open_shard(folder, manifest.recipe, shard).all_ids()
        )
        self._ends = _Cursor(
            start + ends
            for start, shard in zip(starts, shards, strict=False)
            for ends in open_shard(folder, manifest.recipe, shard).all_ends()
        )

    def first_difference(self, ids: Ids, ends: Ends) -> int | None:
        """The number of the first document in which these, the next ids, are not the stored."""
        first_document, start = self._ends.position, self._ids.position
        same_ids, same_ends = self._ids.match(ids), self._ends.match(start + ends)
        if (same_ids, same_ends) == (len(ids), len(ends)):
            return None
        return first_document + min(same_ends, int(np.searchsorted(ends, same_ids, "right")))


class _Cursor:
    """A place in a long array that comes in blocks."""

    def __init__(self, blocks: Iterator[Ids]) -> None:
        self.position = 0
        self._blocks = blocks
        self._block: Ids = np.empty(0, np.int64)

    def match(self, values: Ids) -> int:
        """How many of the values come next. It moves past those."""
        start = self.position
        while len(values):
            if not len(self._block):
                if (block := next(self._blocks, None)) is None:
                    break
                self._block = block
            count = min(len(values), len(self._block))
            differing = np.flatnonzero(values[:count] != self._block[:count])
            same = int(differing[0]) if len(differing) else count
            self.position += same
            values, self._block = values[same:], self._block[same:]
            if same < count:
                break
        return self.position - start
