"""The output folder, which is whole at every moment.

Files grow in a work folder inside it. A checkpoint names a full shard before the shard moves up,
and the manifest appears last. So a shard at the top is always complete and never written again.

A run that overwrites another packs into a folder of its own, the replacement, within the work
folder. Once that is finished a journal is written, and its files take the place of the old ones.
Whoever next holds the lock completes a swap that was cut short.
"""

from __future__ import annotations

import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from tokenloom.corpus.shards import disk
from tokenloom.corpus.shards.checkpoint import Checkpoint
from tokenloom.corpus.shards.manifest import (
    MANIFEST,
    SHARD_FILE,
    SKIPPED,
    VERSION,
    File,
    FileName,
    Manifest,
    read_record,
)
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

    def __init__(self, path: Path) -> None:
        self.path = path
        self.work = path / WORK
        self.manifest_path = path / MANIFEST
        self.checkpoint_path = self.work / "checkpoint.json"
        self._journal = self.work / "journal.json"

    @property
    def replacement(self) -> Folder:
        return Folder(self.work / "replacement")

    def manifest_text(self) -> bytes | None:
        """`None` unless the folder holds a finished run that is there to stay."""
        with suppress(FileNotFoundError):
            return None if self._journal.exists() else self.manifest_path.read_bytes()
        return None

    def own_files(self) -> Callable[[str], bool]:
        """The output may lie in a folder of inputs, and is not one of them on the next run."""
        names = {WORK, *self._written()}
        return lambda name: Path(name).name in names and self._holds(name)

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
        with disk.locked(self.work):
            self._complete_swap()
            self._tidy()
            try:
                yield
            finally:
                with suppress(OSError):
                    self._tidy()

    def save(self, checkpoint: Checkpoint, new_files: Sequence[File] = ()) -> None:
        """Records the checkpoint, then moves up the files that were finished since the last."""
        disk.make_folder(self.work)
        for file in new_files:
            disk.sync_file(self.work / file.name)
        self._write(self.checkpoint_path, msgspec.json.encode(checkpoint))
        self.publish(new_files)

    def publish(self, files: Sequence[File]) -> None:
        self._move_up(self.work, [file.name for file in files])
        for file in files:
            for plain in (".bin", ".ends"):
                (self.work / file.name).with_suffix(plain).unlink(missing_ok=True)

    def finish(self, manifest: Manifest) -> None:
        self.discard_replacement()
        text = msgspec.json.format(msgspec.json.encode(manifest), indent=2) + b"\n"
        self._write(self.manifest_path, text)

    def note_bad_input(self) -> None:
        """Lets the next run differ in whatever the last checkpoint does not yet depend on."""
        checkpoint = read_record(self.checkpoint_path, Checkpoint)
        if checkpoint.has_progress:
            checkpoint.stopped_at_bad_input = True
            self.save(checkpoint)
        else:
            self.checkpoint_path.unlink()

    def discard_replacement(self) -> None:
        replacement = self.replacement
        if replacement.path.exists():
            # The records go first, so that none ever names a file that is gone.
            replacement._remove_records()
            shutil.rmtree(replacement.path)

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
                (self.path / name).unlink(missing_ok=True)
            self._move_up(replacement.path, journal.new)
            self._move_up(replacement.path, [MANIFEST])
        self.discard_replacement()
        self._journal.unlink()
        disk.sync_folder(self.work)

    def _remove_records(self) -> None:
        for record in (self.checkpoint_path, self.manifest_path):
            if record.exists():
                record.unlink()
                disk.sync_folder(record.parent)

    def _move_up(self, source: Path, names: Iterable[str]) -> None:
        """A file that is no longer in `source` has been moved already."""
        waiting = [name for name in names if (source / name).exists()]
        for name in waiting:
            (source / name).replace(self.path / name)
        if waiting:
            disk.sync_folder(self.path)

    def _tidy(self) -> None:
        """Removes what no unfinished run will need."""
        if not self.work.exists() or self._journal.exists():
            return
        replacement = self.replacement
        if self.manifest_path.exists() or not self.checkpoint_path.exists():
            for path in list(self.work.iterdir()):
                if path != replacement.path and not path.name.startswith((".", *disk.LOCKS)):
                    path.unlink()
        replacement._tidy()
        for folder in (replacement.work, replacement.path):
            with suppress(OSError):  # it is not empty, or not there
                folder.rmdir()

    def _written(self) -> set[str]:
        """The names of the files at the top that a record shows to be the work of `pack`."""
        with suppress(*_UNREADABLE):
            journal = read_record(self._journal, _Journal)
            return {MANIFEST, *journal.obsolete, *journal.new}
        with suppress(*_UNREADABLE):
            manifest = read_record(self.manifest_path, Manifest)
            return {MANIFEST, *(file.name for file in manifest.files)}
        with suppress(*_UNREADABLE):
            manifest = read_record(self.checkpoint_path, Checkpoint).manifest
            return {file.name for file in manifest.files}
        return set()

    def _write(self, path: Path, data: bytes) -> None:
        disk.write_whole(path, data, draft=self.work / "draft")

    def _is_output(self, name: str) -> bool:
        return bool(_OUTPUT.fullmatch(Path(name).name)) and self._holds(name)

    def _holds(self, name: str) -> bool:
        return Path(name).parent.resolve() == self.path.resolve()


def output_files(folder: Path) -> list[Path]:
    """The files with names that `pack` uses."""
    paths = folder.iterdir() if folder.exists() else ()
    return sorted(path for path in paths if _OUTPUT.fullmatch(path.name))


def stray_files(folder: Path, manifest: Manifest) -> Iterator[str]:
    """Says which files a trainer's glob would wrongly take for this run's."""
    listed = {MANIFEST, *(file.name for file in manifest.files)}
    for path in output_files(folder):
        if path.name not in listed:
            yield f"{path} is named like a shard, but is not in the manifest"
