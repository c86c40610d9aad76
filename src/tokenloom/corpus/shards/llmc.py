"""Which of llm.c's loaders can read a folder in its format.

Each takes one of the two headers, and aborts unless every shard holds one token more than a batch
on all processes: processes × B × T. The C loader also seeks with an `int`.
"""

from __future__ import annotations

from collections.abc import Iterator

from tokenloom.corpus.shards.manifest import SPLITS, Manifest

_C_LOADER = "llm.c's C loader (train_gpt2.cu, train_gpt2.c)"
_LARGEST_FILE_IN_C = 2**31
# The batch of train_gpt2.cu by default, and in llm.c's script for GPT-2 on eight GPUs.
_DEFAULT_BATCH = 4 * 1024
_LARGE_BATCH = 8 * 64 * 1024


def describe_loaders(manifest: Manifest) -> str:
    if manifest.recipe.dtype != "uint16":
        loaders = "train_llama3.py"
    elif _is_too_large_for_c(manifest):
        loaders = "train_gpt2.py"
    else:
        loaders = "train_gpt2.cu, train_gpt2.c and train_gpt2.py"
    batch = min((shard.tokens for shard in manifest.shards), default=1) - 1
    return f"llm.c's {loaders}, with processes × B × T up to {batch:,}"


def obstacles(manifest: Manifest) -> Iterator[str]:
    """Why the C loader would abort on this folder, and what reads it instead."""
    if manifest.recipe.format != "llmc":
        return
    if manifest.recipe.dtype != "uint16":
        yield f"{_C_LOADER} cannot read this vocabulary's uint32 ids; its train_llama3.py can"
    elif _is_too_large_for_c(manifest):
        yield f"{_C_LOADER} cannot read a shard of over 2 GiB; its train_gpt2.py can"
    for split in SPLITS:
        shards = [shard for shard in manifest.shards if shard.split == split]
        # Nobody takes a large batch to a small corpus, but any corpus may end in a short shard.
        usual_batch = _LARGE_BATCH if len(shards) > 1 else _DEFAULT_BATCH
        if shards and (last := shards[-1]).tokens <= usual_batch:
            yield (
                f"{last.files[0].name} is short: llm.c's loaders abort on it if processes × B × T "
                f"is over {last.tokens - 1:,}; use a smaller batch, leave it out of the pattern, "
                "or read it with open_packed"
            )


def _is_too_large_for_c(manifest: Manifest) -> bool:
    return any(shard.files[0].size > _LARGEST_FILE_IN_C for shard in manifest.shards)
