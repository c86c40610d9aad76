"""What a job does about an earlier run in its folder: keep it, resume it, replace it or stop."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress

from tokenloom.corpus.shards.checkpoint import Checkpoint, Planned, changed_inputs, changed_option
from tokenloom.corpus.shards.folder import Folder, output_files
from tokenloom.corpus.shards.job import Job
from tokenloom.corpus.shards.manifest import RULES, File, Manifest, find_damage, read_record
from tokenloom.corpus.shards.reencoding import find_difference
from tokenloom.corpus.shards.run import Run
from tokenloom.errors import FormatError, InputError, TokenloomError, UnsupportedError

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
    return Checkpoint(manifest=Manifest(recipe=job.recipe, choice=job.choice), planned=[])


def _complete(folder: Folder, job: Job, start: Manifest | Checkpoint) -> Manifest:
    if isinstance(start, Manifest):
        return start
    start.manifest.recipe = job.recipe
    if start.stopped_at_bad_input:
        start.manifest.choice = job.choice
    start.planned = [Planned.of(source) for source in job.sources]
    start.stopped_at_bad_input = False
    folder.save(start)
    with closing(Run(folder, start)) as run:
        try:
            return run.complete(job)
        except TokenloomError:
            with suppress(OSError):
                folder.note_bad_input()
            raise


def _finished(folder: Folder, job: Job) -> Manifest:
    manifest = read_record(folder.manifest_path, Manifest)
    if manifest.recipe.rules == RULES:
        _check_same(folder, manifest, job)
        _check_files(folder, manifest.files)
        return manifest
    _object_to(folder, changed_option(manifest, job.recipe))
    _check_files(folder, manifest.files)
    # Other rules may choose other files for the same documents: they skipped a binary, say.
    if change := find_difference(folder.path, manifest, job):
        rules = f"another tokenizer, or by the rules of another version of tokenloom: {change}"
        _object_to(folder, changed_inputs(manifest, job.sources) or rules)
    return manifest


def _unfinished(folder: Folder, job: Job) -> Checkpoint:
    checkpoint = read_record(folder.checkpoint_path, Checkpoint)
    if checkpoint.manifest.recipe.rules != RULES:
        raise InputError(
            f"{folder.path} holds an unfinished run of another version of tokenloom, "
            "which only that version can resume"
        )
    _check_same(folder, checkpoint, job)
    files = checkpoint.manifest.files
    folder.publish([file for file in files if not (folder.path / file.name).exists()])
    _check_files(folder, files)
    for name, extent in checkpoint.open_files().items():
        if not extent.is_intact_in(folder.work / name):
            raise FormatError(f"{folder.work / name} has lost data or is damaged")
    return checkpoint


def _check_same(folder: Folder, earlier: Manifest | Checkpoint, job: Job) -> None:
    manifest = earlier if isinstance(earlier, Manifest) else earlier.manifest
    _object_to(folder, changed_option(manifest, job.recipe) or changed_inputs(earlier, job.sources))


def _object_to(folder: Folder, change: str | None) -> None:
    if change:
        raise InputError(f"{folder.path} was packed with {change}")


def _check_files(folder: Folder, files: Iterable[File]) -> None:
    for file in files:
        if damage := find_damage(folder.path, file, read=True):
            raise FormatError(damage)
