"""The last stage: the caller decides where shards end, and workers write them from the parts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import msgspec

from tokenloom.corpus.shards.checkpoint import ShardPlan, Task
from tokenloom.corpus.shards.checksums import HashingWriter
from tokenloom.corpus.shards.layouts import layout_of
from tokenloom.corpus.shards.manifest import SKIPPED, File, Recipe, Shard, Split
from tokenloom.corpus.shards.parts import PartChain, Scratch, Slice, Stretch
from tokenloom.corpus.storage.paths import StoragePath
from tokenloom.documents.rows import BadRow


def plan_shards(split: Split, chain: PartChain, recipe: Recipe) -> Iterator[ShardPlan]:
    size, splits_documents = recipe.shard_size, layout_of(recipe).splits_documents
    start = number = 0
    while start < chain.tokens:
        stop = start + (size or chain.tokens)
        if stop >= chain.tokens:
            stop = chain.tokens
        elif not splits_documents:
            stop = chain.next_end(stop)
        yield ShardPlan(split, split if size is None else f"{split}_{number:06}", start, stop)
        start, number = stop, number + 1


def skipped_rows(tasks: Sequence[Task]) -> list[tuple[Scratch, int]]:
    """The tasks' lists of skipped rows, each with how many lines of its input come before it."""
    found, lines = [], 0
    for task in tasks:
        assert task.encoded
        if not task.span or not task.span.start:
            lines = 0
        if task.encoded.skipped_rows:
            found.append((task.encoded.skipped_rows, lines))
        lines += task.encoded.lines
    return found


def read_skipped(scratch: StoragePath, lists: Sequence[tuple[Scratch, int]]) -> Iterator[BadRow]:
    decoder = msgspec.json.Decoder(BadRow)
    for listed, lines_before in lists:
        with (scratch / listed.name).open() as file:
            for row in map(decoder.decode, file):
                yield msgspec.structs.replace(row, line=row.line + lines_before)


@dataclass(frozen=True)
class Assembly:
    """What all of a run's assembling tasks share. A task that runs twice writes the same bytes."""

    recipe: Recipe
    scratch: StoragePath
    folder: StoragePath

    def of_shard(self, plan: ShardPlan, slices: list[Slice], spent: list[str]) -> Shard:
        """`spent` are parts that no shard needs any more. Removing them makes room for this one."""
        for name in spent:
            (self.scratch / name).remove()
        layout = layout_of(self.recipe)
        stretch = Stretch(self.scratch, slices, layout.dtype)
        files: list[File] = []
        extras = layout.write(stretch, lambda suffix: self._create(plan.stem + suffix, files))
        return Shard(plan.split, stretch.documents, stretch.tokens, files, **(extras or {}))

    def of_skipped(self, lists: list[tuple[Scratch, int]]) -> File:
        files: list[File] = []
        with self._create(SKIPPED, files) as file:
            rows = read_skipped(self.scratch, lists)
            file.writelines(msgspec.json.encode(row) + b"\n" for row in rows)
        return files[0]

    @contextmanager
    def _create(self, name: str, files: list[File]) -> Iterator[HashingWriter]:
        with (self.folder / name).publish(self.scratch) as file:
            writer = HashingWriter(file)
            yield writer
        files.append(File(name, writer.tell(), writer.checksum()))
