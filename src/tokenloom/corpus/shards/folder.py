"""The output folder, which is whole at every moment.

A run keeps its checkpoint and its scratch files in a work folder inside it. A checkpoint names
each shard before it is written, a shard gets its name only when it is complete, and the manifest
appears last.

A run that overwrites another packs into a folder of its own, the replacement, within the work
folder. Once that is finished a journal is written, and its files take the place of the old ones.
Whoever next holds the lock completes a swap that was cut short.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from tokenloom.corpus.shards.checkpoint import CHECKPOINT_VERSION, Checkpoint
from tokenloom.corpus.shards.layouts import layout_of
from tokenloom.corpus.shards.manifest import (
    MANIFEST,
    SHARD_FILE,
    SKIPPED,
    VERSION,
    FileName,
    Manifest,
    read_record,
)
from tokenloom.corpus.storage.disk import LOCKS
from tokenloom.corpus.storage.paths import StoragePath
from tokenloom.documents.sources import Source
from tokenloom.errors import FormatError, InputError, NotFoundError, UnsupportedError

WORK = ".tokenloom-unfinished"

_OUTPUT = re.compile(f"{SHARD_FILE}|{re.escape(MANIFEST)}|{re.escape(SKIPPED)}")
_UNREADABLE = (FormatError, NotFoundError, UnsupportedError)


class _Journal(msgspec.Struct, kw_only=True):
    version: int = VERSION
    obsolete: list[FileName]
    """The old run's files that the new one has no use for."""
    new: list[FileName]


class Folder:
    """Methods that change it need its lock, or that of the folder which it will replace."""

    def __init__(self, path: StoragePath, confirm_lock: Callable[[], None] = lambda: None) -> None:
        self.path = path
        self.work = path / WORK
        self.scratch = self.work / "parts"
        self.manifest_path = path / MANIFEST
        self.checkpoint_path = self.work / "checkpoint.json"
        self._journal = self.work / "journal.json"
        self._confirm_lock = confirm_lock

    @property
    def replacement(self) -> Folder:
        return Folder(self.work / "replacement", self._confirm_lock)

    def manifest_text(self) -> bytes | None:
        """`None` unless the folder holds a finished run that is there to stay."""
        with suppress(FileNotFoundError):
            return None if self._journal.exists() else self.manifest_path.read()
        return None

    def read_checkpoint(self) -> Checkpoint:
        return read_record(self.checkpoint_path, Checkpoint, CHECKPOINT_VERSION)

    def own_files(self) -> Callable[[str], bool]:
        """The output may lie in a folder of inputs, and is not one of them on the next run."""
        names = {WORK, *self._written()}
        return lambda name: Path(name).name in names and self.path.holds(name)

    def without_outputs(self, sources: Sequence[Source]) -> list[Source]:
        """For files that were named, as they are when a shell expands a glob."""
        outputs = [source.name for source in sources if self._is_output(source.name)]
        written = self._written() if outputs and len(outputs) < len(sources) else set()
        for name in outputs:
            if Path(name).name not in written:
                raise InputError(f"{name} is an input, and pack would write over it")
        names = set(outputs)
        return [source for source in sources if source.name not in names]

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other runs out. Afterwards the work folder stays only if a run needs it."""
        with self.work.locked() as self._confirm_lock:
            self._complete_swap()
            self._tidy()
            try:
                yield
            finally:
                with suppress(OSError):
                    self._confirm_lock()
                    self._tidy()

    def save(self, checkpoint: Checkpoint) -> None:
        self.work.make_folder()
        self._write(self.checkpoint_path, msgspec.json.encode(checkpoint))

    def abandon(self) -> None:
        """Forgets an unfinished run that has written no shard."""
        self._confirm_lock()
        self.checkpoint_path.remove()

    def finish(self, manifest: Manifest) -> None:
        self.discard_replacement()
        text = msgspec.json.format(msgspec.json.encode(manifest), indent=2) + b"\n"
        self._write(self.manifest_path, text)

    def discard_replacement(self) -> None:
        self._confirm_lock()
        replacement = self.replacement
        if replacement.path.exists():
            # The records go first, so that none ever names a file that is gone.
            replacement._remove_records()
            replacement.path.remove_all()

    def adopt_replacement(self, manifest: Manifest) -> None:
        """Puts the finished replacement, which has this manifest, in the place of the old run."""
        new = [file.name for file in manifest.files]
        journal = _Journal(obsolete=sorted(self._written() - {MANIFEST, *new}), new=new)
        self._write(self._journal, msgspec.json.encode(journal))
        self._complete_swap()

    def _complete_swap(self) -> None:
        if not self._journal.exists():
            return
        replacement = self.replacement
        if replacement.manifest_path.exists():
            journal = read_record(self._journal, _Journal)
            self._remove_records()
            for name in journal.obsolete:
                (self.path / name).remove()
            self._move_up(replacement.path, journal.new)
            self._move_up(replacement.path, [MANIFEST])
        self.discard_replacement()
        self._journal.remove()
        self.work.sync_folder()

    def _remove_records(self) -> None:
        for record, folder in ((self.checkpoint_path, self.work), (self.manifest_path, self.path)):
            if record.exists():
                record.remove()
                folder.sync_folder()

    def _move_up(self, source: StoragePath, names: Iterable[str]) -> None:
        """A file that is no longer in `source` has been moved already."""
        present = set(source.names())
        waiting = [name for name in names if name in present]
        for name in waiting:
            (source / name).move_into(self.path)
        if waiting:
            self.path.sync_folder()

    def _tidy(self) -> None:
        """Removes what no unfinished run will need."""
        if not self.work.exists() or self._journal.exists():
            return
        replacement = self.replacement
        if self.manifest_path.exists() or not self.checkpoint_path.exists():
            for name in self.work.names():
                if name != replacement.path.name and not name.startswith((".", *LOCKS)):
                    (self.work / name).remove_all()
        replacement._tidy()
        replacement.work.remove_if_empty()
        replacement.path.remove_if_empty()

    def _written(self) -> set[str]:
        """The names of the files at the top that a record shows to be the work of `pack`."""
        with suppress(*_UNREADABLE):
            journal = read_record(self._journal, _Journal)
            return {MANIFEST, *journal.obsolete, *journal.new}
        with suppress(*_UNREADABLE):
            manifest = read_record(self.manifest_path, Manifest)
            return {MANIFEST, *(file.name for file in manifest.files)}
        with suppress(*_UNREADABLE):
            checkpoint = self.read_checkpoint()
            manifest = checkpoint.manifest
            names = {file.name for file in manifest.files}
            for plan in checkpoint.shard_plans:
                names.update(plan.stem + suffix for suffix in layout_of(manifest.recipe).suffixes)
                names.update([SKIPPED] if manifest.skipped else [])
            return names
        return set()

    def _write(self, path: StoragePath, data: bytes) -> None:
        self._confirm_lock()
        with path.publish(self.work) as file:
            file.write(data)

    def _is_output(self, name: str) -> bool:
        return bool(_OUTPUT.fullmatch(Path(name).name)) and self.path.holds(name)


def output_files(folder: StoragePath) -> list[StoragePath]:
    """The files with names that `pack` uses."""
    return [folder / name for name in folder.names() if _OUTPUT.fullmatch(name)]


def stray_files(folder: StoragePath, manifest: Manifest) -> Iterator[str]:
    """Says which files a trainer's glob would wrongly take for this run's."""
    listed = {MANIFEST, *(file.name for file in manifest.files)}
    for path in output_files(folder):
        if path.name not in listed:
            yield f"{path} is named like a shard, but is not in the manifest"
