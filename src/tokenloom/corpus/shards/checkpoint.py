"""The record from which a run resumes: its tasks, and what has come of them."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta, Struct

from tokenloom.corpus.shards.manifest import Count, Input, Manifest, Split, storable
from tokenloom.corpus.shards.parts import Part, Scratch
from tokenloom.documents.sources import Source
from tokenloom.documents.spans import Span

CHECKPOINT_VERSION = 2
"""Of version 1 only the manifest is read, which tells the files of its run."""


class Planned(Struct, frozen=True):
    """An input as the file system described it when the run began."""

    name: str
    size: Count | None
    stamp: str | None

    @classmethod
    def of(cls, source: Source) -> Planned:
        return cls(storable(source.name), source.size, source.stamp)


class Encoded(Struct, frozen=True, omit_defaults=True):
    """What a task has written."""

    parts: dict[Split, Part]
    skipped: Count = 0
    skipped_rows: Scratch | None = None
    lines: Count = 0
    """Of a byte range, whose skipped rows are numbered from its own start."""

    @property
    def files(self) -> list[Scratch]:
        files = [part.file for part in self.parts.values()]
        return [*files, self.skipped_rows] if self.skipped_rows else files


class Task(Struct, omit_defaults=True):
    """To encode the inputs from `first` up to `stop`, or a span of one."""

    first: Count
    stop: Count
    span: Span | None = None
    encoded: Encoded | None = None

    @property
    def inputs(self) -> range:
        return range(self.first, self.stop)


class ShardPlan(Struct):
    """A shard, as a range of its split's ids."""

    split: Split
    stem: Annotated[str, Meta(pattern=r"\A(train|val)(_\d{6,})?\Z")]
    start: Count
    stop: Count
    is_done: bool = False


class Checkpoint(Struct, kw_only=True):
    version: int = CHECKPOINT_VERSION
    manifest: Manifest
    """With the shards that are done."""
    planned: list[Planned] = []
    read: dict[Count, Input] = {}
    """The inputs that have been hashed, by their number."""
    tasks: list[Task] = []
    """In the order of their documents."""
    shuffled: dict[Split, list[Part]] | None = None
    """The parts that a shuffle has made from those of the tasks."""
    shard_plans: list[ShardPlan] = []
    stopped_at_bad_input: bool = False
    """If so, the user is expected to mend the inputs."""

    def parts(self, split: Split) -> list[Part]:
        """The split's documents as they go into the shards."""
        if self.shuffled is not None:
            return self.shuffled[split]
        done = (task.encoded.parts for task in self.tasks if task.encoded)
        return [parts[split] for parts in done if split in parts]
