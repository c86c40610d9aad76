"""In what a job differs from the run that is already in its folder."""

from __future__ import annotations

from collections.abc import Sequence

import msgspec

from tokenloom.corpus.conversations import ChatOptions
from tokenloom.corpus.shards.checkpoint import Checkpoint, Planned
from tokenloom.corpus.shards.checksums import describe_input
from tokenloom.corpus.shards.job import Job
from tokenloom.corpus.shards.manifest import Input, Manifest, Recipe, storable
from tokenloom.documents.omissions import some_of
from tokenloom.documents.sources import Source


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
    if name == "template":
        return "another chat template, or other named tokens"
    if name == "bos" and before[name] is None:
        return f"bos None, not {now[name]} (--no-add-bos leaves it out)"
    if name == "shuffle_seed":
        return f"{_order(earlier.recipe)}, not {_order(recipe)}"
    if name is None and recipe.validation and not earlier.recipe.rules:
        return "a validation split by position, and it now goes by a hash of the text"
    return name and f"{name} {before[name]!r}, not {now[name]!r}"


def changed_inputs(earlier: Manifest, job: Job) -> str | None:
    """Those of a finished run are judged by their content."""
    if change := _changed_count([read.name for read in earlier.inputs], job.sources):
        return change
    pairs = list(zip(earlier.inputs, job.sources, strict=True))
    odd = [source for read, source in pairs if source.size not in (None, read.size)]
    if not odd:
        same = job.workers.map(_has_content, pairs)
        odd = [source for source, is_same in zip(job.sources, same, strict=True) if not is_same]
    return _changed(odd[0]) if odd else None


def compare_inputs(earlier: Checkpoint, job: Job) -> tuple[set[int], str | None]:
    """The numbers of the inputs whose parts are still good, and a change that forbids resuming."""
    may_differ = earlier.stopped_at_bad_input
    names = [planned.name for planned in earlier.planned]
    if not may_differ and (change := _changed_count(names, job.sources)):
        return set(), change
    good, unsure, changed = set(), [], []
    for number, (before, source) in enumerate(zip(earlier.planned, job.sources, strict=False)):
        now = Planned.of(source)
        if before == now and now.stamp is not None:
            good.add(number)
        elif before.size != now.size or (before.name != now.name and number not in earlier.read):
            changed.append(number)
        elif number in earlier.read:  # a copy has another stamp, and an edit may keep the size
            unsure.append(number)
    pairs = [(earlier.read[number], job.sources[number]) for number in unsure]
    for number, is_same in zip(unsure, job.workers.map(_has_content, pairs), strict=True):
        if is_same:
            good.add(number)
        else:
            changed.append(number)
    return good, _changed(job.sources[min(changed)]) if changed and not may_differ else None


def _options(recipe: Recipe) -> dict[str, object]:
    options = msgspec.structs.asdict(recipe)
    chat = msgspec.structs.asdict(options.pop("chat") or ChatOptions())
    reading = msgspec.structs.asdict(options.pop("reading"))
    return {"chat": reading["chat"]} | options | reading | chat


def _order(recipe: Recipe) -> str:
    seed = recipe.shuffle_seed
    return "no shuffle" if seed is None else f"a shuffle with seed {seed}"


def _changed_count(before: Sequence[str], sources: Sequence[Source]) -> str | None:
    if len(before) == len(sources):
        return None
    now = [storable(source.name) for source in sources]
    more, fewer = (before, set(now)) if len(before) > len(now) else (now, set(before))
    odd = [name for name in more if name not in fewer]
    which = "no longer read" if more is before else "new"
    named = f" ({which}: {some_of(odd, len(odd))})" if odd else ""
    return f"other inputs: {len(before):,} files, not {len(now):,}{named}"


def _changed(source: Source) -> str:
    return f"other inputs: {source.name} is new or has changed"


def _has_content(pair: tuple[Input, Source]) -> bool:
    read, source = pair
    return describe_input(source).xxh128 == read.xxh128
