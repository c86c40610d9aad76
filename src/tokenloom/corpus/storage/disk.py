"""Changes to files that outlast a power cut, and the lock that keeps other runs out."""

from __future__ import annotations

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import filelock

from tokenloom.errors import AccessError

LOCKS = ("lock", "soft-lock")
"""The names of the files that `locked` makes."""

_WRITE_BACK_BYTES = 1 << 22
_NO_LOCKS_HERE = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


class _EagerFile(io.FileIO):
    """Has the disk start on the data while more is written, so that the last sync is short."""

    _started = 0

    def write(self, data: Any) -> int:
        written = super().write(data)
        if sys.platform == "linux" and (end := self.tell()) - self._started >= _WRITE_BACK_BYTES:
            # For pages that are not on the disk yet, this advice starts the writing.
            os.posix_fadvise(self.fileno(), self._started, 0, os.POSIX_FADV_DONTNEED)
            self._started = end
        return written


@contextmanager
def synced(path: Path) -> Iterator[IO[bytes]]:
    """A new file, which is on the disk once it is closed."""
    with io.BufferedWriter(_EagerFile(path, "wb")) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def sync_folder(path: Path) -> None:
    """Makes the names in a folder last. Windows and some mounts have no way to."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except PermissionError:
        return
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.EOPNOTSUPP):
            raise
    finally:
        os.close(descriptor)


def make_folder(path: Path) -> None:
    missing = [folder for folder in (path, *path.parents) if not folder.exists()]
    path.mkdir(parents=True, exist_ok=True)
    for folder in missing:
        sync_folder(folder.parent)


@contextmanager
def locked(work: Path) -> Iterator[None]:
    """Keeps other threads and processes out of a work folder, which is removed if it ends empty."""
    make_folder(work)
    lock = _acquire(work)
    try:
        yield
    finally:
        # Removed while held: after the release they may be the next run's. A soft lock is its
        # file, which the release removes.
        with suppress(OSError):
            (work / LOCKS[0]).unlink()
        lock.release()
        with suppress(OSError):
            work.rmdir()


def _acquire(work: Path) -> filelock.BaseFileLock:
    native, soft = (work / name for name in LOCKS)
    lock: filelock.BaseFileLock = filelock.FileLock(native, blocking=False, fallback_to_soft=False)
    try:
        try:
            lock.acquire()
        except OSError as error:
            if error.errno not in _NO_LOCKS_HERE:  # as on many clusters' file systems
                raise
            lock = filelock.SoftFileLock(soft, blocking=False)
            lock.acquire()
    except (filelock.Timeout, FileNotFoundError) as error:  # a run that ends removes the folder
        advice = f"; if none is, remove {soft}" if isinstance(lock, filelock.SoftFileLock) else ""
        busy = f"another process or thread is packing into {work.parent}{advice}"
        raise AccessError(busy) from error
    return lock
