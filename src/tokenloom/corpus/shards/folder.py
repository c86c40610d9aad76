"""The output folder, which is whole at every moment.

Files grow in a work folder inside it. A checkpoint names a full shard before the shard moves up,
and the manifest appears last. So a shard at the top is always complete and never written again.
"""

from __future__ import annotations

import errno
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from tokenloom.corpus.shards.checkpoint import Checkpoint, Planned, change_since
from tokenloom.corpus.shards.manifest import (
    MANIFEST,
    SHARD_FILE,
    SKIPPED,
    File,
    Manifest,
    Recipe,
    find_damage,
    read_record,
)
from tokenloom.documents.sources import Source
from tokenloom.errors import AccessError, FormatError, InputError, UnsupportedError

WORK = ".tokenloom-unfinished"

_OUTPUT = re.compile(f"{SHARD_FILE}|{re.escape(MANIFEST)}|{re.escape(SKIPPED)}")


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.work = path / WORK
        self._manifest = path / MANIFEST
        self._checkpoint = self.work / "checkpoint.json"
        self._lock = self.work / "lock"

    def without_outputs(self, sources: Sequence[Source]) -> list[Source]:
        """The output may lie in a folder of inputs, and is not one of them on the next run."""
        outputs = [source for source in sources if self._is_output(Path(source.name))]
        if outputs and (len(outputs) == len(sources) or not self._has_record()):
            raise InputError(f"{outputs[0].name} is an input, and pack would write over it")
        names = {source.name for source in outputs}
        return [source for source in sources if source.name not in names]

    def finished(
        self, recipe: Recipe, sources: Sequence[Source], *, overwrite: bool
    ) -> Manifest | None:
        """The manifest, if this very run has been made before."""
        if not self._manifest.exists():
            return None
        with self._unless(overwrite):
            manifest = read_record(self._manifest, Manifest)
            self._check_same(manifest, recipe, sources)
            self._check_files(manifest.files, read=overwrite)
            shutil.rmtree(self.work, ignore_errors=True)
            return manifest
        return None

    def start(self, recipe: Recipe, sources: Sequence[Source], *, overwrite: bool) -> Checkpoint:
        """Where to go on from. The folder must be locked."""
        checkpoint = self._resumable(recipe, sources, overwrite=overwrite)
        if checkpoint is None:
            self._clear(overwrite=overwrite)
            checkpoint = Checkpoint(manifest=Manifest(recipe=recipe), planned=[])
        checkpoint.manifest.recipe = recipe
        checkpoint.planned = [Planned.of(source) for source in sources]
        checkpoint.stopped_at_bad_input = False
        self.save(checkpoint, [], durable=checkpoint.has_progress)
        return checkpoint

    def save(self, checkpoint: Checkpoint, new_files: Sequence[File], *, durable: bool) -> None:
        """Records the checkpoint, then moves up the files that were finished since the last."""
        if durable:
            for file in new_files:
                _sync(self.work / file.name)
        self._replace(self._checkpoint, msgspec.json.encode(checkpoint), durable=durable)
        self._publish(new_files)

    def finish(self, manifest: Manifest) -> None:
        text = msgspec.json.format(msgspec.json.encode(manifest), indent=2) + b"\n"
        self._replace(self._manifest, text, durable=False)

    def note_bad_input(self) -> None:
        """Lets the next run differ in whatever the last checkpoint does not yet depend on."""
        checkpoint = read_record(self._checkpoint, Checkpoint)
        if checkpoint.has_progress:
            checkpoint.stopped_at_bad_input = True
            self.save(checkpoint, [], durable=True)
        else:
            self._checkpoint.unlink()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other processes out. Afterwards the work folder stays only if it is needed."""
        self.work.mkdir(parents=True, exist_ok=True)
        with self._lock.open("ab") as lock:
            if not _try_lock(lock.fileno()):
                raise AccessError(f"another process is packing into {self.path}")
            try:
                yield
            finally:
                if self._manifest.exists() or not self._checkpoint.exists():
                    lock.close()  # Windows removes no open file
                    shutil.rmtree(self.work, ignore_errors=True)

    def _resumable(
        self, recipe: Recipe, sources: Sequence[Source], *, overwrite: bool
    ) -> Checkpoint | None:
        if self._manifest.exists() or not self._checkpoint.exists():
            return None
        with self._unless(overwrite):
            checkpoint = read_record(self._checkpoint, Checkpoint)
            self._check_same(checkpoint, recipe, sources)
            files = checkpoint.manifest.files
            self._publish([file for file in files if not (self.path / file.name).exists()])
            self._check_files(files, read=False)
            self._check_open_files(checkpoint)
            return checkpoint
        return None

    @contextmanager
    def _unless(self, overwrite: bool) -> Iterator[None]:
        """An objection to what is in the folder stops the run, unless it may be overwritten."""
        try:
            yield
        except (FormatError, InputError, UnsupportedError) as error:
            if not overwrite:
                advice = "choose another folder, or pass --overwrite to start again"
                raise type(error)(f"{error}; {advice}") from error

    def _check_same(
        self, earlier: Manifest | Checkpoint, recipe: Recipe, sources: Sequence[Source]
    ) -> None:
        if change := change_since(earlier, recipe, sources):
            raise InputError(f"{self.path} was packed with {change}")

    def _check_files(self, files: Iterable[File], *, read: bool) -> None:
        for file in files:
            if damage := find_damage(self.path, file, read=read):
                raise FormatError(damage)

    def _check_open_files(self, checkpoint: Checkpoint) -> None:
        for name, size in checkpoint.open_files().items():
            path = self.work / name
            if size and (not path.exists() or path.stat().st_size < size):
                raise FormatError(f"{path} has lost data")

    def _clear(self, *, overwrite: bool) -> None:
        outputs = output_files(self.path)
        with self._unless(overwrite):
            if outputs:
                raise InputError(f"{outputs[0]} exists already")
        # The records go first, so that none ever names a file that is gone.
        self._checkpoint.unlink(missing_ok=True)
        for path in [self._manifest, *outputs, *self.work.iterdir()]:
            if path != self._lock:
                path.unlink(missing_ok=True)

    def _publish(self, files: Sequence[File]) -> None:
        for file in files:
            if (self.work / file.name).exists():
                (self.work / file.name).replace(self.path / file.name)
        for file in files:
            for plain in (".bin", ".ends"):
                (self.work / file.name).with_suffix(plain).unlink(missing_ok=True)

    def _replace(self, path: Path, data: bytes, *, durable: bool) -> None:
        draft = self.work / "draft"
        draft.write_bytes(data)
        if durable:
            _sync(draft)
        draft.replace(path)

    def _is_output(self, path: Path) -> bool:
        return bool(_OUTPUT.fullmatch(path.name)) and path.parent.resolve() == self.path.resolve()

    def _has_record(self) -> bool:
        with suppress(OSError, FormatError):
            return bool(read_record(self._manifest, Manifest))
        return self._checkpoint.exists()


def output_files(folder: Path) -> list[Path]:
    """The files with names that `pack` uses."""
    return sorted(path for path in folder.iterdir() if _OUTPUT.fullmatch(path.name))


def _sync(path: Path) -> None:
    with path.open("ab") as file:
        os.fsync(file.fileno())


def _try_lock(descriptor: int) -> bool:
    """Unlike flock, these locks do not pass to forked workers, which may outlive a killed run."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        # Any other error means a file system without locks, as clusters often have.
        return error.errno not in (errno.EACCES, errno.EAGAIN)
    return True
