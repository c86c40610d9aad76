"""A packed corpus in a local or mounted folder."""

from __future__ import annotations

import filecmp
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from tokenloom.corpus.storage.disk import locked, make_folder, sync_folder, synced
from tokenloom.corpus.storage.paths import Array, StoragePath, unique_name


class LocalPath(StoragePath):
    location: Path
    bytes_at_once = 1 << 20

    def __init__(self, absolute: Path, shown: Path) -> None:
        self.location = absolute
        self.name = absolute.name
        self._shown = shown

    def __str__(self) -> str:
        return str(self._shown)

    def __truediv__(self, name: str) -> LocalPath:
        return LocalPath(self.location / name, self._shown / name)

    def exists(self) -> bool:
        return self.location.exists()

    def size(self) -> int | None:
        return self.location.stat().st_size if self.location.is_file() else None

    def names(self) -> list[str]:
        with suppress(FileNotFoundError):
            return sorted(path.name for path in self.location.iterdir())
        return []

    def holds(self, source_name: str) -> bool:
        return Path(source_name).parent.resolve() == self.location.resolve()

    def open(self) -> IO[bytes]:
        return self.location.open("rb")

    def read(self, start: int = 0, stop: int | None = None) -> bytes:
        with self.open() as file:
            file.seek(start)
            return file.read(-1 if stop is None else stop - start)

    def array(self, dtype: np.dtype[Any], offset: int, count: int) -> Array:
        if count == 0:
            return np.empty(0, dtype)
        return np.asarray(np.memmap(self.location, dtype, "r", offset, (count,)))

    def create(self) -> IO[bytes]:
        return self.location.open("wb")

    @contextmanager
    def publish(self, drafts: StoragePath) -> Iterator[IO[bytes]]:
        draft = Path(drafts.location, unique_name())
        try:
            with synced(draft) as file:
                yield file
            # A finished file that is written again, by a task that runs twice, stays as it is.
            if not (self.location.is_file() and filecmp.cmp(draft, self.location, shallow=False)):
                draft.replace(self.location)
        finally:
            with suppress(OSError):
                draft.unlink()
        sync_folder(self.location.parent)

    def move_into(self, folder: StoragePath) -> None:
        self.location.replace(Path(folder.location, self.name))

    def remove(self) -> None:
        self.location.unlink(missing_ok=True)

    def remove_all(self) -> None:
        if self.location.is_dir():
            shutil.rmtree(self.location)
        else:
            self.remove()

    def make_folder(self) -> None:
        make_folder(self.location)

    def remove_if_empty(self) -> None:
        with suppress(OSError):
            self.location.rmdir()

    def sync_folder(self) -> None:
        sync_folder(self.location)

    @contextmanager
    def locked(self) -> Iterator[Callable[[], None]]:
        with locked(self.location):
            yield lambda: None
