"""The first stage, on a worker: from inputs, or a span of one, to parts."""

from __future__ import annotations

import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from tokenloom.corpus.executors import SharedTokenizer, needing_access
from tokenloom.corpus.shards.checkpoint import Encoded
from tokenloom.corpus.shards.framing import Framed, frame_files
from tokenloom.corpus.shards.layouts import layout_of
from tokenloom.corpus.shards.manifest import Input, Recipe, Split, storable
from tokenloom.corpus.shards.parts import PartWriter, ScratchWriter
from tokenloom.corpus.storage.paths import StoragePath
from tokenloom.corpus.workers import PieceThreads
from tokenloom.documents.reader import FileReader
from tokenloom.documents.sources import Source
from tokenloom.documents.spans import Span, SpanReader
from tokenloom.errors import FormatError, InputError


class Nearby(NamedTuple):
    """What tasks can use only if they run in the caller's process."""

    threads: PieceThreads
    stopping: threading.Event
    advance: Callable[[int, int], None]
    """Takes the bytes and the tokens that were done since the last call."""


@dataclass(frozen=True)
class Encoding:
    """What all of a run's encoding tasks share."""

    tok: SharedTokenizer
    recipe: Recipe
    scratch: StoragePath
    nearby: Nearby | None

    def of_files(self, sources: Sequence[Source]) -> tuple[Encoded, list[Input]]:
        readers = [FileReader(source, self.recipe.reading, hash_all=True) for source in sources]
        return self._encode(readers), [
            Input(storable(reader.source.name), reader.bytes_hashed, reader.hash.hexdigest())
            for reader in readers
        ]

    def of_span(self, source: Source, span: Span) -> tuple[Encoded, list[Input]]:
        reader = SpanReader(source, self.recipe.reading, span)
        try:
            encoded = self._encode([reader])
        except FormatError:
            if span.kind != "parquet" and span.start:
                # It fails again, this time with the line's number in the whole file.
                self._encode([SpanReader(source, reader.options, span, reader.lines_before() + 1)])
            raise
        return msgspec.structs.replace(encoded, lines=reader.lines), []

    def _encode(self, readers: Sequence[FileReader]) -> Encoded:
        longest = layout_of(self.recipe).longest_document
        writers: dict[Split, PartWriter] = {}
        skipped, skipped_rows = 0, None
        with ExitStack() as stack:
            if not self.nearby:  # this worker may have joined after the check
                stack.enter_context(needing_access(FileNotFoundError, PermissionError))
            for name, framed in stack.enter_context(closing(self._framed(readers))):
                for split, (ids, ends) in framed.by_split().items():
                    if split not in writers:
                        writers[split] = PartWriter(self.scratch, stack)
                    writers[split].append(ids, ends)
                    if writers[split].longest_document > longest:
                        raise InputError(
                            f"{name}: a document has over {longest:,} tokens, the most that this "
                            "format takes; split it, with --lines for example, or choose another"
                        )
                for row in framed.skipped:
                    skipped_rows = skipped_rows or ScratchWriter(self.scratch, stack)
                    stored = msgspec.structs.replace(row, file=storable(row.file))
                    skipped_rows.write(msgspec.json.encode(stored) + b"\n")
                skipped += len(framed.skipped)
            parts = {split: writer.finish() for split, writer in writers.items()}
            return Encoded(parts, skipped, skipped_rows.describe() if skipped_rows else None)

    def _framed(self, readers: Sequence[FileReader]) -> Generator[tuple[str, Framed], None, None]:
        nearby, reported = self.nearby, 0
        threads = nearby.threads if nearby else PieceThreads(1)
        with closing(frame_files(self.tok.get(), self.recipe, readers, threads)) as results:
            for name, bytes_done, framed in results:
                if nearby:
                    if nearby.stopping.is_set():
                        raise CancelledError
                    nearby.advance(bytes_done - reported, len(framed.ids))
                    reported = bytes_done
                yield name, framed
