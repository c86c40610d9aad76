"""The record from which a run resumes, and the test of whether it may."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import msgspec
from msgspec import Struct

from tokenloom.corpus.shards.layouts import layout_of
from tokenloom.corpus.shards.manifest import (
    SKIPPED,
    VERSION,
    Count,
    Input,
    Manifest,
    Recipe,
    Split,
    hash_of,
    storable,
)
from tokenloom.corpus.shards.writer import Extent, OpenShard
from tokenloom.documents.omissions import some_of
from tokenloom.documents.sources import Source, read_stored


class Planned(Struct, frozen=True):
    """An input as the file system described it when the run began."""

    name: str
    size: Count | None
    stamp: str | None

    @classmethod
    def of(cls, source: Source) -> Planned:
        return cls(storable(source.name), source.size, source.stamp)


class Checkpoint(Struct, kw_only=True):
    version: int = VERSION
    manifest: Manifest
    """Of all that is done: the shards that are full, and the inputs that were read to the end."""
    planned: list[Planned]
    current: Input | None = None
    """The part of the next input that has been read."""
    offset: Count = 0
    """The sum of the sizes of that input's pieces that are written."""
    open_shards: dict[Split, OpenShard] = {}
    skipped_bytes: Count = 0
    skipped_checksum: str | None = None
    stopped_at_bad_input: bool = False
    """If so, the user is expected to mend what has not been read yet."""

    @property
    def has_progress(self) -> bool:
        return bool(self.manifest.inputs or self.current)

    @property
    def skipped_extent(self) -> Extent:
        return Extent(0, self.skipped_bytes, self.skipped_checksum)

    def open_files(self) -> dict[str, Extent]:
        """What has been written of each file that is still growing, by name."""
        recipe = self.manifest.recipe
        extents = {} if self.manifest.skipped_file else {SKIPPED: self.skipped_extent}
        for split, shard in self.open_shards.items():
            for suffix, extent in shard.extents(layout_of(recipe)).items():
                extents[shard.stem(split, recipe.shard_size) + suffix] = extent
        return extents


def changed_inputs(earlier: Manifest | Checkpoint, sources: Sequence[Source]) -> str | None:
    """In what an earlier run's inputs are not the ones that are asked for now, if they are not."""
    if isinstance(earlier, Manifest):
        return _changed_count([read.name for read in earlier.inputs], sources) or _changed_input(
            sources, map(_is_whole_file, earlier.inputs, sources)
        )
    names = [planned.name for planned in earlier.planned]
    begun = len(earlier.manifest.inputs) + bool(earlier.current)
    if earlier.stopped_at_bad_input and len(sources) >= begun:  # the rest may have been mended
        names, sources = names[:begun], sources[:begun]
    unchanged = (_is_unchanged(earlier, index, source) for index, source in enumerate(sources))
    return _changed_count(names, sources) or _changed_input(sources, unchanged)


def changed_option(earlier: Manifest, recipe: Recipe) -> str | None:
    before, now = _options(earlier.recipe), _options(recipe)
    if not earlier.skipped:  # so far, skipping and failing have given the same
        del before["on_error"]
    if earlier.recipe.rules != recipe.rules:  # only encoding again can judge the tokenizer
        for described in ("rules", "tokenizer", "vocab_size", "separator_token"):
            del before[described]
    name = next((name for name in before if before[name] != now[name]), None)
    if name == "tokenizer":
        return "another tokenizer"
    if name == "bos" and before[name] is None:
        return f"bos None, not {now[name]} (--no-add-bos leaves it out)"
    return name and f"{name} {before[name]!r}, not {now[name]!r}"


def _options(recipe: Recipe) -> dict[str, object]:
    options = msgspec.structs.asdict(recipe)
    return options | msgspec.structs.asdict(options.pop("reading"))


def _changed_count(before: Sequence[str], sources: Sequence[Source]) -> str | None:
    if len(before) == len(sources):
        return None
    now = [storable(source.name) for source in sources]
    more, fewer = (before, set(now)) if len(before) > len(now) else (now, set(before))
    odd = [name for name in more if name not in fewer]
    which = "no longer read" if more is before else "new"
    named = f" ({which}: {some_of(odd, len(odd))})" if odd else ""
    return f"other inputs: {len(before):,} files, not {len(now):,}{named}"


def _changed_input(sources: Sequence[Source], unchanged: Iterable[bool]) -> str | None:
    for source, is_unchanged in zip(sources, unchanged, strict=True):
        if not is_unchanged:
            return f"other inputs: {source.name} is new or has changed"
    return None


def _is_unchanged(checkpoint: Checkpoint, index: int, source: Source) -> bool:
    planned, now = checkpoint.planned[index], Planned.of(source)
    if planned == now and now.stamp is not None:
        return True
    finished = checkpoint.manifest.inputs
    if index < len(finished):
        return _is_whole_file(finished[index], source)
    # A copy of a file has another stamp, so what was not read yet is judged by name and size.
    is_alike = (planned.name, planned.size) == (now.name, now.size)
    if not is_alike and not checkpoint.stopped_at_bad_input:
        return False
    read = checkpoint.current if index == len(finished) else None
    return read is None or _checksum(source, read.size) == read.xxh128


def _is_whole_file(read: Input, source: Source) -> bool:
    return source.size in (None, read.size) and _checksum(source, read.size + 1) == read.xxh128


def _checksum(source: Source, limit: int) -> str:
    return hash_of(read_stored(source), limit).hexdigest()
