"""What `pack` and `verify` say about a packed folder."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tokenloom.corpus.shards.manifest import Manifest, Shard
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
    if recipe.chat:
        del rows["separator"], rows["bos"]
    if recipe.shuffle_seed is not None:
        rows["order"] = f"shuffled with seed {recipe.shuffle_seed}"
    if left_out := manifest.choice.left_out:
        counts = (f"{count:,} {reason.replace('_', ' ')}" for reason, count in left_out.items())
        rows["left out"] = ", ".join(counts)
    if recipe.format == "llmc":
        rows["loaders"] = llmc.describe_loaders(manifest)
    for split in ("train", "val") if recipe.validation else ("train",):
        shards = [shard for shard in manifest.shards if shard.split == split]
        noun = "conversation" if recipe.chat else "document"
        documents = _some(sum(shard.documents for shard in shards), noun)
        tokens = _some(sum(shard.tokens for shard in shards), "token")
        rows[split] = f"{documents}, {tokens}, {_some(len(shards), 'shard')}"
        if recipe.chat and shards:
            rows[f"{split} rows"] = _describe_rows(shards, recipe.chat.seq_len)
    if manifest.skipped_file:
        listed_in = folder / manifest.skipped_file.name
        rows["skipped"] = f"{_some(manifest.skipped, 'row')}, listed in {listed_in}"
    return rows


def _describe_rows(shards: list[Shard], seq_len: int | None) -> str:
    tokens = sum(shard.tokens for shard in shards)
    rows = sum(shard.rows or 0 for shard in shards)
    learnt = sum(shard.learnt or 0 for shard in shards)
    room = rows * (seq_len or 0)
    full = f" of {seq_len:,} tokens, {tokens / room:.1%} full" if room else ""
    return f"{rows:,}{full}, {learnt / max(tokens, 1):.1%} of the tokens learnt"


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
