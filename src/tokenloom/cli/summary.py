"""What `pack` and `verify` say about a packed folder."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tokenloom.corpus.shards.manifest import Manifest
    from tokenloom.corpus.storage.paths import StoragePath


def summarize(folder: StoragePath, manifest: Manifest) -> dict[str, str]:
    from tokenloom.corpus.shards import llmc

    recipe = manifest.recipe
    rows = {
        "folder": str(folder),
        "format": f"{recipe.format}, {recipe.dtype}",
        "inputs": f"{_some(len(manifest.inputs), 'file')}, "
        f"{_some(sum(read.size for read in manifest.inputs), 'byte')}",
        "separator": f"{recipe.separator_token} (id {recipe.separator})",
        "bos": ", ".join(f"id {id}" for id in recipe.opening) or "none",
    }
    if recipe.shuffle_seed is not None:
        rows["order"] = f"shuffled with seed {recipe.shuffle_seed}"
    if left_out := manifest.choice.left_out:
        counts = (f"{count:,} {reason.replace('_', ' ')}" for reason, count in left_out.items())
        rows["left out"] = ", ".join(counts)
    if recipe.format == "llmc":
        rows["loaders"] = llmc.describe_loaders(manifest)
    for split in ("train", "val") if recipe.validation else ("train",):
        shards = [shard for shard in manifest.shards if shard.split == split]
        documents = _some(sum(shard.documents for shard in shards), "document")
        tokens = _some(sum(shard.tokens for shard in shards), "token")
        rows[split] = f"{documents}, {tokens}, {_some(len(shards), 'shard')}"
    if manifest.skipped_file:
        listed_in = folder / manifest.skipped_file.name
        rows["skipped"] = f"{_some(manifest.skipped, 'row')}, listed in {listed_in}"
    return rows


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
