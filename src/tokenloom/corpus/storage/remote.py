"""A packed corpus behind a URL, on any file system of fsspec."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import IO, Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from tokenloom.corpus.storage.disk import LOCKS
from tokenloom.corpus.storage.paths import Array, StoragePath, unique_name
from tokenloom.documents.remote import file_system, open_remote, retrying
from tokenloom.documents.sources import is_web, without_secrets
from tokenloom.errors import AccessError, FormatError, NotFoundError

Result = TypeVar("Result")

_REQUESTS_AT_ONCE = 32


class RemotePath(StoragePath):
    """Only a URL, so each process makes its own connection, with its own credentials."""

    location: str
    bytes_at_once = 1 << 24

    def __init__(self, url: str) -> None:
        self.location = url
        self.name = url.partition("::")[0].rpartition("/")[2]

    def __str__(self) -> str:
        return without_secrets(self.location)

    def __truediv__(self, name: str) -> RemotePath:
        # In a chained URL, such as zip://shards::s3://b/c.zip, the folder comes first.
        folder, chain, rest = self.location.rpartition("::")
        is_chained = bool(chain) and "://" in folder and "://" in rest
        return RemotePath(f"{folder}/{name}::{rest}" if is_chained else f"{self.location}/{name}")

    def exists(self) -> bool:
        return self._details() is not None

    def size(self) -> int | None:
        details = self._details()
        return details["size"] if details and details["type"] != "directory" else None

    def sizes(self, names: Sequence[str]) -> list[int | None]:
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as threads:
            return list(threads.map(lambda name: (self / name).size(), names))

    def names(self) -> list[str]:
        if is_web(self.location):  # HTTP has no listings
            return []
        with suppress(NotFoundError):
            paths = self._do(lambda system, path: system.ls(path, detail=False))
            return sorted(path.rstrip("/").rpartition("/")[2] for path in paths)
        return []

    def holds(self, source_name: str) -> bool:
        spelled = self._do(lambda system, path: system.unstrip_protocol(path))
        return source_name.rpartition("/")[0] in (str(self), spelled)

    def open(self) -> IO[bytes]:
        size = self.size()
        return self._do(lambda system, path: open_remote(str(self), system, path, size))

    def read(self, start: int = 0, stop: int | None = None) -> bytes:
        if start == stop:
            return b""
        span = {"start": start, "end": stop} if start or stop else {}
        data = self._do(lambda system, path: system.cat_file(path, **span))
        if stop is not None and len(data) > stop - start:
            raise AccessError(f"{self}: the server does not send ranges of a file")
        return bytes(data)

    def array(self, dtype: np.dtype[Any], offset: int, count: int) -> Array:
        return _RemoteArray(self, dtype, offset, count)

    @contextmanager
    def create(self) -> Iterator[IO[bytes]]:
        # An object store gets a file only at the commit. Closing it after an error stores nothing.
        commits = self._is_object_store()
        file = self._do(
            lambda system, path: system.open(path, "wb", autocommit=not commits), "written"
        )
        try:
            yield cast("IO[bytes]", _Upload(str(self), file))
            retrying(str(self), file.close, "written", tries_again=False)
            if commits:
                retrying(str(self), file.commit, "written", tries_again=False)
        except BaseException:
            with suppress(Exception):
                if commits:
                    file.closed = True  # or collecting it as garbage would start the upload again
                    file.discard()
                else:
                    file.close()
                    self.remove()
            raise

    @contextmanager
    def publish(self, drafts: StoragePath) -> Iterator[IO[bytes]]:
        draft = (
            self if self._is_object_store() else RemotePath(str((drafts / unique_name()).location))
        )
        with draft.create() as file:
            yield file
        if draft is not self:
            draft._move_to(self)

    def move_into(self, folder: StoragePath) -> None:
        self._move_to(folder / self.name)

    def remove(self) -> None:
        with suppress(NotFoundError):
            self._do(lambda system, path: system.rm_file(path), "removed")

    def remove_all(self) -> None:
        with suppress(NotFoundError):
            self._do(lambda system, path: system.rm(path, recursive=True), "removed")

    def make_folder(self) -> None:
        """An object store has no folders, and would make a bucket of a mistyped name."""
        if not self._is_object_store():
            self._do(lambda system, path: system.makedirs(path, exist_ok=True), "written")

    def remove_if_empty(self) -> None:
        if not self._is_object_store() and not self.names():
            with suppress(OSError):
                self._do(lambda system, path: system.rmdir(path), "removed")

    def sync_folder(self) -> None:
        pass

    @contextmanager
    def locked(self) -> Iterator[Callable[[], None]]:
        """Nothing frees a lock here when its run is killed, so the later run takes it over."""
        lock, token = self / LOCKS[0], unique_name().encode()

        def confirm() -> None:
            with suppress(NotFoundError):
                if lock.read() == token:
                    return
            raise AccessError(f"a later run has taken over {self}")

        self.make_folder()
        try:
            with lock.create() as file:
                file.write(token)
        except NotFoundError as error:
            raise AccessError(f"{self} cannot be written: is there such a bucket?") from error
        try:
            yield confirm
        finally:
            with suppress(OSError):
                confirm()
                lock.remove()
                self.remove_if_empty()

    def _move_to(self, target: StoragePath) -> None:
        _, new_path = file_system(str(target.location))
        self._do(lambda system, path: system.mv(path, new_path), "moved")

    def _is_object_store(self) -> bool:
        """The file systems that can sign a URL are those of object stores."""
        from fsspec import AbstractFileSystem

        return self._do(lambda system, path: type(system).sign is not AbstractFileSystem.sign)

    def _details(self) -> dict[str, Any] | None:
        with suppress(NotFoundError):
            return self._do(lambda system, path: dict(system.info(path)))
        return None

    def _do(self, action: Callable[[Any, str], Result], verb: str = "read") -> Result:
        def attempt() -> Result:
            system, path = file_system(self.location)
            system.invalidate_cache()  # other processes write here too
            return action(system, path)

        return retrying(str(self), attempt, verb)


class _Upload(io.RawIOBase):
    """Reports a failure to write as one of our errors."""

    def __init__(self, name: str, file: Any) -> None:
        self._name = name
        self._file = file

    def write(self, data: Any) -> int:
        return int(
            retrying(self._name, lambda: self._file.write(data), "written", tries_again=False)
        )


class _RemoteArray:
    """Each slice is one request."""

    def __init__(self, path: RemotePath, dtype: np.dtype[Any], offset: int, count: int) -> None:
        self._path = path
        self._dtype = dtype
        self._offset = offset
        self._count = count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, span: slice, /) -> NDArray[Any]:
        wanted, width = range(self._count)[span], self._dtype.itemsize
        start = self._offset + wanted.start * width
        data = self._path.read(start, start + len(wanted) * width)
        if len(data) != len(wanted) * width:
            raise FormatError(f"{self._path} is cut off")
        return np.frombuffer(data, self._dtype)
