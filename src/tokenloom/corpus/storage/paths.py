"""What `pack` needs of any storage."""

from __future__ import annotations

import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import IO, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from tokenloom.documents.sources import PathName


class Array(Protocol):
    """Numbers in a file, which are read when they are sliced."""

    def __len__(self) -> int: ...
    def __getitem__(self, span: slice, /) -> NDArray[Any]: ...


class StoragePath(ABC):
    """A file or a folder. It can be sent to a worker, and `str` gives it as users know it."""

    name: str
    location: PathName
    """From which `storage_path` makes it again, in any working directory."""
    bytes_at_once: int
    """How much to read in one step of a long copy."""

    @abstractmethod
    def __truediv__(self, name: str) -> StoragePath: ...

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def size(self) -> int | None:
        """`None` unless it is a file."""

    @abstractmethod
    def names(self) -> list[str]:
        """Of what is in this folder. One that does not exist is empty."""

    @abstractmethod
    def holds(self, source_name: str) -> bool:
        """Whether an input lies right in this folder."""

    @abstractmethod
    def open(self) -> IO[bytes]:
        """For reading from start to end."""

    @abstractmethod
    def read(self, start: int = 0, stop: int | None = None) -> bytes: ...

    @abstractmethod
    def array(self, dtype: np.dtype[Any], offset: int, count: int) -> Array: ...

    @abstractmethod
    def create(self) -> AbstractContextManager[IO[bytes]]:
        """A scratch file, which a power cut may damage. Its folder must exist."""

    @abstractmethod
    def publish(self, drafts: StoragePath) -> AbstractContextManager[IO[bytes]]:
        """A file that gets its name only once it is whole and stored for good.

        Until then it may lie in the folder `drafts`.
        """

    @abstractmethod
    def move_into(self, folder: StoragePath) -> None: ...

    @abstractmethod
    def remove(self) -> None:
        """Removes this file, if it exists."""

    @abstractmethod
    def remove_all(self) -> None:
        """Removes this file, or this folder with all that is in it."""

    @abstractmethod
    def make_folder(self) -> None: ...

    @abstractmethod
    def remove_if_empty(self) -> None: ...

    @abstractmethod
    def sync_folder(self) -> None:
        """Makes the changes to this folder's names outlast a power cut."""

    @abstractmethod
    def locked(self) -> AbstractContextManager[Callable[[], None]]:
        """Keeps other runs out of a work folder. What it gives raises if the lock was lost."""

    def sizes(self, names: Sequence[str]) -> list[int | None]:
        return [(self / name).size() for name in names]


def unique_name() -> str:
    """No other task uses it, not even the same task if it runs twice."""
    return uuid.uuid4().hex


def remove(path: StoragePath) -> None:
    """As a task for workers."""
    path.remove()
