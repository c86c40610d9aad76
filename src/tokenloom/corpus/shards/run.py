"""One run of `pack`, as the caller sees it: it hands out tasks and records their results.

Workers encode the inputs into parts, shuffle those if that is asked for, and assemble the shards.
The ids never pass through the caller.
"""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import partial

from tokenloom.corpus.executors import SharedTokenizer
from tokenloom.corpus.progress import Progress
from tokenloom.corpus.shards.assembly import Assembly, plan_shards, read_skipped, skipped_rows
from tokenloom.corpus.shards.checkpoint import Checkpoint, Encoded, ShardPlan, Task
from tokenloom.corpus.shards.checksums import describe_input, find_damage
from tokenloom.corpus.shards.encoding import Encoding, Nearby
from tokenloom.corpus.shards.folder import Folder
from tokenloom.corpus.shards.job import Job
from tokenloom.corpus.shards.layouts import layout_of
from tokenloom.corpus.shards.manifest import SPLITS, Input, Manifest, Shard, Split
from tokenloom.corpus.shards.parts import PartChain, Scratch, Slice
from tokenloom.corpus.shards.planning import check_access, plan_tasks
from tokenloom.corpus.shards.shuffling import shuffle
from tokenloom.corpus.storage.paths import remove
from tokenloom.corpus.workers import PieceThreads
from tokenloom.documents.sources import Source
from tokenloom.errors import InputError, TokenloomError

_CHECKPOINT_SECONDS = 10
# A checkpoint grows with the corpus. This is the most of the caller's time that they may take.
_SHARE_FOR_CHECKPOINTS = 0.02


class Run:
    def __init__(
        self, folder: Folder, checkpoint: Checkpoint, job: Job, progress: Progress
    ) -> None:
        self._folder = folder
        self._scratch = folder.scratch
        self._checkpoint = checkpoint
        self._manifest = checkpoint.manifest
        self._job = job
        self._workers = job.workers
        self._progress = progress
        self._dtype = layout_of(job.recipe).dtype
        self._next_save = 0.0
        self._has_saved_work = False

    def complete(self) -> Manifest:
        checkpoint, seed = self._checkpoint, self._job.recipe.shuffle_seed
        self._save()
        self._scratch.make_folder()
        try:
            if self._workers.executor is not None:
                check_access(self._job, self._scratch)
            self._forget_what_is_lost()
            checkpoint.tasks = plan_tasks(self._job, checkpoint.tasks)
            self._encode()
            self._count()
            if seed is not None and checkpoint.shuffled is None:
                self._shuffle(seed)
            self._assemble()
        except TokenloomError:
            with suppress(OSError):
                self._note_bad_input()
            raise
        except BaseException:
            with suppress(OSError):
                self._save()
            raise
        self._folder.finish(self._manifest)
        return self._manifest

    def _forget_what_is_lost(self) -> None:
        """A task whose files are needed, but are missing or damaged, is done again."""
        checkpoint = self._checkpoint
        needed = self._needed_files()
        unlisted = [name for name in self._scratch.names() if name not in needed]
        self._workers.map(remove, [self._scratch / name for name in unlisted])
        damage = self._workers.map(partial(find_damage, self._scratch), list(needed.values()))
        lost = {name for name, fault in zip(needed, damage, strict=True) if fault}
        shuffled = [part for parts in (checkpoint.shuffled or {}).values() for part in parts]
        if any(part.file.name in lost for part in shuffled):
            checkpoint.shuffled = None
            self._forget_what_is_lost()
            return
        for task in checkpoint.tasks:
            if task.encoded and any(file.name in lost for file in task.encoded.files):
                task.encoded = None

    def _needed_files(self) -> dict[str, Scratch]:
        checkpoint = self._checkpoint
        done = [task.encoded for task in checkpoint.tasks if task.encoded]
        files = [encoded.skipped_rows for encoded in done if encoded.skipped_rows]
        is_shuffled = checkpoint.shuffled is not None or self._job.recipe.shuffle_seed is None
        if checkpoint.shard_plans and is_shuffled and len(done) == len(checkpoint.tasks):
            files += [each.part.file for _, slices in self._shards_to_do() for each in slices]
        else:
            files += [part.file for split in SPLITS for part in checkpoint.parts(split)]
        return {file.name: file for file in files}

    def _encode(self) -> None:
        checkpoint, workers = self._checkpoint, self._workers
        done = [(task, task.encoded) for task in checkpoint.tasks if task.encoded]
        self._progress.report(
            sum(self._size_of(task) for task, _ in done),
            sum(_tokens_of(encoded) for _, encoded in done),
        )
        with ExitStack() as stack:
            tok, nearby = SharedTokenizer(self._job.tok), None
            if workers.executor is None:
                threads = stack.enter_context(closing(PieceThreads(workers.count)))
                nearby = Nearby(threads, workers.stopping, self._progress.advance)
            elif not all(task.encoded for task in checkpoint.tasks):
                tok.store_in(self._scratch)
            tasks = self._encoding_tasks(Encoding(tok, self._job.recipe, self._scratch, nearby))
            for task, (encoded, inputs) in stack.enter_context(closing(workers.run(tasks))):
                checkpoint.read.update(zip(task.inputs, inputs, strict=False))
                if encoded:
                    task.encoded = encoded
                    if not nearby:
                        self._progress.advance(self._size_of(task), _tokens_of(encoded))
                self._save_if_due()

    def _encoding_tasks(
        self, encoding: Encoding
    ) -> Iterator[tuple[Task, Callable[[], tuple[Encoded | None, list[Input]]]]]:
        for task in self._checkpoint.tasks:
            sources = self._job.sources[task.first : task.stop]
            if task.span is None:
                if not task.encoded:
                    yield task, partial(encoding.of_files, sources)
                continue
            if not task.span.start and task.first not in self._checkpoint.read:
                yield task, partial(_hash_only, sources[0])
            if not task.encoded:
                yield task, partial(encoding.of_span, sources[0], task.span)

    def _count(self) -> None:
        checkpoint, manifest = self._checkpoint, self._manifest
        parts = [part for split in SPLITS for part in checkpoint.parts(split)]
        if not parts:
            first = next(read_skipped(self._scratch, skipped_rows(checkpoint.tasks)), None)
            why = f"; all rows were skipped, first {first}" if first else ""
            raise InputError(f"the inputs hold no documents{why}")
        manifest.documents = sum(part.documents for part in parts)
        manifest.tokens = sum(part.tokens for part in parts)

    def _shuffle(self, seed: int) -> None:
        self._save()
        self._progress.stage("shuffling", None)
        parts = {split: self._checkpoint.parts(split) for split in SPLITS}
        self._checkpoint.shuffled = shuffle(parts, seed, self._scratch, self._dtype, self._workers)
        self._save()
        spent = [self._scratch / part.file.name for split in SPLITS for part in parts[split]]
        self._workers.map(remove, spent)

    def _assemble(self) -> None:
        checkpoint, manifest, recipe = self._checkpoint, self._manifest, self._job.recipe
        checkpoint.shard_plans = checkpoint.shard_plans or [
            plan for split in SPLITS for plan in plan_shards(split, self._chain(split), recipe)
        ]
        self._save()  # from now on, files with the shards' names are known to be this run's
        assembly = Assembly(recipe, self._scratch, self._folder.path)
        if lists := skipped_rows(checkpoint.tasks):
            [manifest.skipped_file] = self._workers.map(assembly.of_skipped, [lists])
        to_do = self._shards_to_do()
        users = Counter(each.part.file.name for _, slices in to_do for each in slices)
        # A part is spent once a checkpoint has all its shards. The next task then removes it.
        spent: list[str] = []

        def tasks() -> Iterator[tuple[tuple[ShardPlan, list[Slice]], Callable[[], Shard]]]:
            for plan, slices in to_do:
                names, spent[:] = spent[:], []
                yield (plan, slices), partial(assembly.of_shard, plan, slices, names)

        tokens = sum(plan.stop - plan.start for plan, _ in to_do)
        self._progress.stage("writing shards", tokens * self._dtype.itemsize)
        unrecorded: list[str] = []
        with closing(self._workers.run(tasks())) as results:
            for (plan, slices), shard in results:
                plan.is_done = True
                manifest.shards.append(shard)
                users.subtract(names := [each.part.file.name for each in slices])
                unrecorded += [name for name in names if not users[name]]
                if self._save_if_due(at_once=True):
                    spent += unrecorded
                    unrecorded = []
                self._progress.advance(self._dtype.itemsize * shard.tokens, 0)
        self._save()
        self._workers.map(remove, [self._scratch / name for name in spent + unrecorded])
        order = {plan.stem: number for number, plan in enumerate(checkpoint.shard_plans)}
        manifest.shards.sort(key=lambda shard: order[shard.files[0].name.partition(".")[0]])
        manifest.inputs = [read for _, read in sorted(checkpoint.read.items())]

    def _shards_to_do(self) -> list[tuple[ShardPlan, list[Slice]]]:
        chains = {split: self._chain(split) for split in SPLITS}
        plans = (plan for plan in self._checkpoint.shard_plans if not plan.is_done)
        return [(plan, chains[plan.split].slices(plan.start, plan.stop)) for plan in plans]

    def _chain(self, split: Split) -> PartChain:
        return PartChain(self._scratch, self._checkpoint.parts(split), self._dtype)

    def _size_of(self, task: Task) -> int:
        sources = self._job.sources[task.first : task.stop]
        return task.span.size if task.span else sum(source.size or 0 for source in sources)

    def _note_bad_input(self) -> None:
        """The next run may have other inputs. If little was done, it may differ in anything."""
        checkpoint = self._checkpoint
        if self._has_saved_work and any(map(checkpoint.parts, SPLITS)):
            # A shuffle and a plan of shards hold for these inputs only.
            is_final = checkpoint.shard_plans or checkpoint.shuffled is not None
            checkpoint.stopped_at_bad_input = not is_final
            self._save()
        elif not checkpoint.shard_plans:
            self._folder.abandon()

    def _save_if_due(self, *, at_once: bool = False) -> bool:
        """`at_once` waits only as long as the checkpoint's size demands."""
        is_due = time.monotonic() >= self._next_save + (0 if at_once else _CHECKPOINT_SECONDS)
        if is_due:
            self._save()
        return is_due

    def _save(self) -> None:
        start = time.thread_time()
        done = [task.encoded for task in self._checkpoint.tasks if task.encoded]
        self._manifest.skipped = sum(encoded.skipped for encoded in done)
        self._folder.save(self._checkpoint)
        self._has_saved_work = bool(done)
        self._next_save = time.monotonic() + (time.thread_time() - start) / _SHARE_FOR_CHECKPOINTS


def _hash_only(source: Source) -> tuple[None, list[Input]]:
    """The checksum of an input covers all of it, so it cannot come from its spans' tasks."""
    read = describe_input(source)
    if read.size != source.size:  # its spans would leave out the rest
        raise InputError(f"{source.name} has changed while it was being read")
    return None, [read]


def _tokens_of(encoded: Encoded) -> int:
    return sum(part.tokens for part in encoded.parts.values())
