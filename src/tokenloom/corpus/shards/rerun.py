"""What a job does about an earlier run in its folder: keep it, resume it, replace it or stop."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from tokenloom.corpus.progress import progress_bar
from tokenloom.corpus.shards.changes import changed_inputs, changed_option, compare_inputs
from tokenloom.corpus.shards.checkpoint import CHECKPOINT_VERSION, Checkpoint, Planned
from tokenloom.corpus.shards.checksums import find_damage
from tokenloom.corpus.shards.folder import Folder, output_files
from tokenloom.corpus.shards.job import Job
from tokenloom.corpus.shards.manifest import RULES, Manifest, read_record
from tokenloom.corpus.shards.reencoding import find_difference
from tokenloom.corpus.shards.run import Run
from tokenloom.errors import FormatError, InputError, UnsupportedError

_OBJECTIONS = (FormatError, InputError, UnsupportedError)


def pack_into(folder: Folder, job: Job, *, overwrite: bool) -> Manifest:
    # A finished run is recognised without the lock: its folder may be read-only, and every
    # process of a training job may ask at once.
    checked = folder.manifest_text()
    if checked is not None:
        with _unless(overwrite):
            manifest = _finished(folder, job)
            if folder.work.exists():
                with suppress(OSError), folder.locked():
                    pass  # that removes what a kill after the manifest left behind
            return manifest
    with folder.locked():
        start = None
        if checked is None or folder.manifest_text() != checked:
            with _unless(overwrite):
                start = _starting_point(folder, job)
        return _replace(folder, job) if start is None else _complete(folder, job, start)


@contextmanager
def _unless(overwrite: bool) -> Iterator[None]:
    """An objection to what is in the folder stops the run, unless it may be overwritten."""
    try:
        yield
    except _OBJECTIONS as error:
        if not overwrite:
            advice = "choose another folder, or pass --overwrite to start again"
            raise type(error)(f"{error}; {advice}") from error


def _replace(folder: Folder, job: Job) -> Manifest:
    try:
        start = _starting_point(folder.replacement, job)
    except _OBJECTIONS:
        folder.discard_replacement()
        start = _starting_point(folder.replacement, job)
    manifest = _complete(folder.replacement, job, start)
    folder.adopt_replacement(manifest)
    return manifest


def _starting_point(folder: Folder, job: Job) -> Manifest | Checkpoint:
    """How far this job has come in the folder. Anything else that is there is objected to."""
    if folder.manifest_path.exists():
        return _finished(folder, job)
    if folder.checkpoint_path.exists():
        return _unfinished(folder, job)
    if outputs := output_files(folder.path):
        raise InputError(f"{outputs[0]} exists already")
    return Checkpoint(manifest=Manifest(recipe=job.recipe, choice=job.choice))


def _complete(folder: Folder, job: Job, start: Manifest | Checkpoint) -> Manifest:
    if isinstance(start, Manifest):
        return start
    start.manifest.recipe = job.recipe
    if start.stopped_at_bad_input:
        start.manifest.choice = job.choice
    start.planned = [Planned.of(source) for source in job.sources]
    start.stopped_at_bad_input = False
    with progress_bar(job.sources, shown=job.progress) as progress:
        return Run(folder, start, job, progress).complete()


def _finished(folder: Folder, job: Job) -> Manifest:
    manifest = read_record(folder.manifest_path, Manifest)
    _object_to(folder, changed_option(manifest, job.recipe))
    if manifest.recipe.rules == RULES:
        _object_to(folder, changed_inputs(manifest, job))
        _check_files(folder, manifest, job)
        return manifest
    _check_files(folder, manifest, job)
    # Other rules may choose other files for the same documents: they skipped a binary, say.
    if change := find_difference(folder.path, manifest, job):
        rules = f"another tokenizer, or by the rules of another version of tokenloom: {change}"
        _object_to(folder, changed_inputs(manifest, job) or rules)
    return manifest


def _unfinished(folder: Folder, job: Job) -> Checkpoint:
    """Without the tasks whose inputs may have changed."""
    checkpoint = folder.read_checkpoint()
    if (checkpoint.version, checkpoint.manifest.recipe.rules) != (CHECKPOINT_VERSION, RULES):
        raise InputError(
            f"{folder.path} holds an unfinished run of another version of tokenloom, "
            "which only that version can resume"
        )
    _object_to(folder, changed_option(checkpoint.manifest, job.recipe))
    good, change = compare_inputs(checkpoint, job)
    _object_to(folder, change)
    _check_files(folder, checkpoint.manifest, job)
    checkpoint.tasks = [task for task in checkpoint.tasks if good.issuperset(task.inputs)]
    checkpoint.read = {number: read for number, read in checkpoint.read.items() if number in good}
    return checkpoint


def _object_to(folder: Folder, change: str | None) -> None:
    if change:
        raise InputError(f"{folder.path} was packed with {change}")


def _check_files(folder: Folder, manifest: Manifest, job: Job) -> None:
    for damage in job.workers.map(partial(find_damage, folder.path), manifest.files):
        if damage:
            raise FormatError(damage)
