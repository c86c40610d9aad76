"""tar and zip archives, as folders. Nothing is extracted under a member's name."""

from __future__ import annotations

import io
import stat
import tarfile
import threading
import weakref
import zipfile
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import IO, Any

from tokenloom.documents import streams
from tokenloom.documents.folders import Folder, Node, Special, nested
from tokenloom.documents.seeking import random_access
from tokenloom.documents.sources import Source
from tokenloom.errors import FormatError, TokenloomError

# An open archive may hold a temporary copy of itself. A member's reader keeps its own open.
_KEPT_OPEN = 2


class _RecentlyOpened(threading.local):
    """By each thread, since each may be going through an archive of its own."""

    def __init__(self) -> None:
        self.archives: deque[weakref.ref[_Archive]] = deque()


_recent = _RecentlyOpened()


def archive_folder(source: Source, kind: str) -> Folder:
    archive = _Archive(source, kind)
    nodes: dict[str, Node] = {}
    for index, (member, size) in enumerate(archive.opened().members):
        path = "/".join(part for part in member.split("/") if part not in ("", ".", ".."))
        name = f"{source.name}/{path}"
        opener = partial(archive.open_member, index, name)
        file = Source(name, opener, size, source.stamp, archive=source.name)
        nodes[path] = Special(name) if size is None else file
    return nested(source.name, nodes)


class _Archive:
    """The members of one archive share this, so that it is not opened again for each."""

    def __init__(self, source: Source, kind: str) -> None:
        self._source = source
        self._kind = kind
        self._opened: _Opened | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Archive, (self._source, self._kind)

    def opened(self) -> _Opened:
        with self._lock:
            if (opened := self._opened) is None:
                opened = self._opened = _Opened(self._source, self._kind)
                _recent.archives.append(weakref.ref(self))
                while len(_recent.archives) > _KEPT_OPEN:
                    if (oldest := _recent.archives.popleft()()) and oldest is not self:
                        oldest._opened = None
            return opened

    def open_member(self, index: int, name: str) -> IO[bytes]:
        return streams.as_file(self.opened().read(index, name))


class _Opened:
    def __init__(self, source: Source, kind: str) -> None:
        self._kind = kind
        self._lock = threading.Lock()
        stack = ExitStack()
        weakref.finalize(self, stack.close)
        file = stack.enter_context(random_access(source, local=True))
        with self._reporting_damage(source.name):
            self._open: Any
            if kind == "zip":
                zipped = zipfile.ZipFile(file)
                self._open, listed = zipped.open, list(_zip_members(zipped))
            else:
                tarred = tarfile.TarFile(fileobj=file)
                self._open, listed = tarred.extractfile, list(_tar_members(tarred, file))
        self._headers = [header for header, _, _ in listed]
        self.members = [(path, size) for _, path, size in listed]
        """Each one's path, and its size unless it is not a file."""

    def read(self, index: int, name: str) -> streams.Blocks:
        with self._reporting_damage(name):
            with self._lock:
                member = self._open(self._headers[index])
            while True:
                with self._lock:  # all members read from one file
                    block = member.read(streams.HEAD_BYTES)
                if not block:
                    return
                yield block

    @contextmanager
    def _reporting_damage(self, name: str) -> Iterator[None]:
        try:
            yield
        except (TokenloomError, MemoryError):
            raise
        except Exception as error:  # each compression has its own, and a password a RuntimeError
            raise FormatError(
                f"{name}: the {self._kind} archive cannot be read: {error}"
            ) from error


def _zip_members(archive: zipfile.ZipFile) -> Iterator[tuple[Any, str, int | None]]:
    for header in archive.infolist():
        if not header.is_dir():
            is_link = stat.S_ISLNK(header.external_attr >> 16)
            yield header, header.filename, None if is_link else header.file_size


def _tar_members(
    archive: tarfile.TarFile, file: IO[bytes]
) -> Iterator[tuple[Any, str, int | None]]:
    headers = archive.getmembers()
    # tarfile takes a damaged header, or the end of a file that is cut off, for the archive's end.
    file.seek(archive.offset)
    rest = file.read(streams.BLOCK_BYTES)
    if len(rest) < tarfile.BLOCKSIZE or rest.strip(b"\0"):
        raise tarfile.ReadError(f"it is cut off or damaged after {archive.offset:,} bytes")
    for header in headers:
        if not header.isdir():
            yield header, header.name, header.size if header.isreg() else _linked(archive, header)


def _linked(archive: tarfile.TarFile, header: tarfile.TarInfo) -> int | None:
    """The size of the file in the archive that a link leads to, if there is one."""
    try:
        target = archive.extractfile(header)
    except (KeyError, RecursionError):
        return None
    return target.seek(0, io.SEEK_END) if target else None
