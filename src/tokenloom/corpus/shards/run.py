"""One run of `pack`: workers encode pieces, and this process writes them in order."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

import msgspec

from tokenloom.corpus.pieces import Piece, iter_pieces
from tokenloom.corpus.progress import progress_bar
from tokenloom.corpus.shards.checkpoint import Checkpoint
from tokenloom.corpus.shards.folder import Folder
from tokenloom.corpus.shards.framing import Framed, by_split
from tokenloom.corpus.shards.job import Job
from tokenloom.corpus.shards.layouts import layout_of
from tokenloom.corpus.shards.manifest import (
    SKIPPED,
    SPLITS,
    File,
    Input,
    Manifest,
    Shard,
    describe,
    storable,
)
from tokenloom.corpus.shards.writer import GrowingFile, OpenShard, SplitWriter
from tokenloom.documents.reader import FileReader
from tokenloom.documents.rows import BadRow
from tokenloom.documents.sources import Source
from tokenloom.errors import InputError
from tokenloom.tokenizer import Tokenizer

_CHECKPOINT_SECONDS = 10


class _Place(NamedTuple):
    """Where in the inputs a piece ends."""

    read: Input
    offset: int | None
    """`None` at the end of a file."""
    bytes_done: int


class Run:
    def __init__(self, folder: Folder, checkpoint: Checkpoint) -> None:
        self._folder = folder
        self._checkpoint = checkpoint
        self._manifest = checkpoint.manifest
        self._recipe = recipe = checkpoint.manifest.recipe
        self._writers = {
            split: SplitWriter(
                folder.work,
                split,
                layout_of(recipe),
                recipe.shard_size,
                checkpoint.open_shards.setdefault(split, OpenShard()),
            )
            for split in SPLITS
        }
        self._skipped = GrowingFile(folder.work / SKIPPED, checkpoint.skipped_extent)
        self._new_files: list[File] = []
        self._saved_at = time.monotonic()

    def complete(self, job: Job) -> Manifest:
        with (
            progress_bar(job.sources, shown=job.progress) as report,
            closing(job.encode(self._remaining_pieces(job.tok, job.sources))) as results,
        ):
            for place, encoded in results:
                self._write(encoded)
                self._advance(place)
                if self._new_files or time.monotonic() - self._saved_at > _CHECKPOINT_SECONDS:
                    self._save()
                report(place.bytes_done, self._manifest.tokens)
        return self._finish()

    def close(self) -> None:
        self._skipped.close()
        for writer in self._writers.values():
            writer.close()

    def _remaining_pieces(
        self, tok: Tokenizer, sources: Sequence[Source]
    ) -> Iterator[tuple[_Place, Piece]]:
        bytes_before = sum(read.size for read in self._manifest.inputs)
        written = self._checkpoint.offset
        for source in sources[len(self._manifest.inputs) :]:
            reader = FileReader(source, self._recipe.reading, hash_all=True)
            offset = 0
            for piece in iter_pieces(tok, reader):
                if offset < written < offset + piece.size:
                    break
                offset += piece.size
                if offset > written:
                    yield _place(reader, offset, bytes_before), piece
            if offset < written:
                raise InputError(
                    f"{source.name} no longer reads as it did when the run began; "
                    f"remove {self._folder.work} and the shards beside it to start again"
                )
            yield _place(reader, None, bytes_before), Piece(source.name)
            bytes_before += reader.bytes_done
            written = 0

    def _write(self, encoded: Framed) -> None:
        splits = by_split(encoded, self._manifest.documents, self._recipe.validation)
        for split, (ids, ends) in splits.items():
            self._add(self._writers[split].append(ids, ends))
        self._manifest.documents += len(encoded.ends)
        self._manifest.tokens += len(encoded.ids)
        self._manifest.skipped += len(encoded.skipped)
        records = b"".join(_record(row) for row in encoded.skipped)
        self._skipped.append(records)
        self._checkpoint.skipped_bytes += len(records)

    def _add(self, shards: list[Shard]) -> None:
        self._manifest.shards += shards
        self._new_files += [file for shard in shards for file in shard.files]

    def _advance(self, place: _Place) -> None:
        if place.offset is None:
            self._manifest.inputs.append(place.read)
            self._checkpoint.current, self._checkpoint.offset = None, 0
        else:
            self._checkpoint.current, self._checkpoint.offset = place.read, place.offset

    def _save(self) -> None:
        self._checkpoint.skipped_checksum = self._skipped.sync()
        for writer in self._writers.values():
            writer.sync()
        self._folder.save(self._checkpoint, self._new_files)
        self._new_files = []
        self._saved_at = time.monotonic()

    def _finish(self) -> Manifest:
        manifest = self._manifest
        if not manifest.documents:
            raise InputError(f"the inputs hold no documents{self._why_empty()}")
        for writer in self._writers.values():
            self._add(writer.finish_shard())
        self.close()
        manifest.shards.sort(key=lambda shard: shard.split)
        if manifest.skipped and not manifest.skipped_file:
            manifest.skipped_file = describe(self._folder.work / SKIPPED)
            self._new_files.append(manifest.skipped_file)
        self._folder.save(self._checkpoint, self._new_files)
        self._folder.finish(manifest)
        return manifest

    def _why_empty(self) -> str:
        with (self._folder.work / SKIPPED).open("rb") as file:
            first = file.readline()
        return (
            f"; all rows were skipped, first {msgspec.json.decode(first, type=BadRow)}"
            if first
            else ""
        )


def _place(reader: FileReader, offset: int | None, bytes_before: int) -> _Place:
    read = Input(storable(reader.source.name), reader.bytes_hashed, reader.hash.hexdigest())
    return _Place(read, offset, bytes_before + reader.bytes_done)


def _record(row: BadRow) -> bytes:
    return msgspec.json.encode(msgspec.structs.replace(row, file=storable(row.file))) + b"\n"
