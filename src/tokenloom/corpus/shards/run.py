"""One run of `pack`: workers encode pieces, and this process writes them in order."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from tokenloom.corpus.pieces import Piece, iter_pieces
from tokenloom.corpus.shards.checkpoint import Checkpoint
from tokenloom.corpus.shards.folder import Folder
from tokenloom.corpus.shards.framing import Framed, encode_framed
from tokenloom.corpus.shards.layouts import layout_of
from tokenloom.corpus.shards.manifest import (
    SKIPPED,
    File,
    Input,
    Manifest,
    Shard,
    Split,
    describe,
    storable,
)
from tokenloom.corpus.shards.views import Ends, Ids
from tokenloom.corpus.shards.writer import GrowingFile, OpenShard, SplitWriter
from tokenloom.corpus.workers import map_pieces
from tokenloom.documents.documents import FileReader
from tokenloom.documents.rows import BadRow
from tokenloom.documents.sources import Source
from tokenloom.errors import InputError
from tokenloom.tokenizer import Tokenizer

Report = Callable[[int, int], None]
"""Is told the bytes of input and the tokens that are done."""

_CHECKPOINT_SECONDS = 10
_SPLITS: tuple[Split, ...] = ("train", "val")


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
            for split in _SPLITS
        }
        self._skipped = GrowingFile(folder.work / SKIPPED, checkpoint.skipped_bytes)
        self._new_files: list[File] = []
        self._saved_at = time.monotonic()

    def complete(
        self,
        tok: Tokenizer,
        sources: Sequence[Source],
        workers: int,
        executor: Executor | None,
        report: Report,
    ) -> Manifest:
        encode = partial(encode_framed, recipe=self._recipe)
        pieces = self._remaining_pieces(tok, sources)
        results = map_pieces(encode, tok, pieces, workers=workers, executor=executor)
        with closing(results):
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
                    f"remove {self._folder.work} and pass --overwrite to start again"
                )
            yield _place(reader, None, bytes_before), Piece(source.name)
            bytes_before += reader.bytes_done
            written = 0

    def _write(self, encoded: Framed) -> None:
        for split, (ids, ends) in self._by_split(encoded.ids, encoded.ends).items():
            self._add(self._writers[split].append(ids, ends))
        self._manifest.documents += len(encoded.ends)
        self._manifest.tokens += len(encoded.ids)
        self._manifest.skipped += len(encoded.skipped)
        records = b"".join(_record(row) for row in encoded.skipped)
        self._skipped.append(records)
        self._checkpoint.skipped_bytes += len(records)

    def _by_split(self, ids: Ids, ends: Ends) -> dict[Split, tuple[Ids, Ends]]:
        if not self._recipe.validation:
            return {"train": (ids, ends)}
        # The last length is that of a document that goes on in the next piece, or 0.
        lengths = np.diff(ends, prepend=0, append=len(ids))
        held_out = _is_held_out(self._manifest.documents, len(lengths), self._recipe.validation)
        return {
            split: (ids[np.repeat(chosen, lengths)], np.cumsum(lengths[:-1][chosen[:-1]]))
            for split, chosen in zip(_SPLITS, (~held_out, held_out), strict=True)
        }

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
        self._skipped.sync()
        for writer in self._writers.values():
            writer.sync()
        self._folder.save(self._checkpoint, self._new_files, durable=True)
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
        # As after any copy of files, the system takes the last of them to the disk in its own time.
        self._folder.save(self._checkpoint, self._new_files, durable=False)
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


def _is_held_out(first: int, count: int, share: float) -> NDArray[np.bool_]:
    """Multiples of the golden ratio, modulo 1, spread evenly but follow no period of the data."""
    numbers = np.arange(first + 1, first + count + 1, dtype=np.uint64)
    return numbers * np.uint64(0x9E3779B97F4A7C15) < np.uint64(int(share * 2**64))
