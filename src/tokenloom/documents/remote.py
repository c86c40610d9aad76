"""Files behind a URL, on any file system of fsspec. Reading goes on after a passing failure."""

from __future__ import annotations

import asyncio
import io
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from time import sleep
from typing import IO, Any, NamedTuple, TypeVar

import fsspec

from tokenloom.documents import streams
from tokenloom.documents.sources import WILDCARD, Source, is_web, without_secrets
from tokenloom.errors import AccessError, MissingExtraError, NotFoundError, TokenloomError

Result = TypeVar("Result")

_SILENCE_SECONDS = 60.0
_RETRY_SECONDS = (0.5, 1.0, 2.0, 4.0)
_LONGEST_RETRY_AFTER = 60
_TIMEOUTS = (TimeoutError, asyncio.TimeoutError)
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
# What the file systems of fsspec call a file's version, the most telling first.
_VERSION_KEYS = (
    *("ETag", "etag", "blob_id", "mtime"),
    *("LastModified", "last_modified", "Last-Modified", "created"),
)


def find_remote(url: str) -> Source | dict[str, Source]:
    """One file, or those of a folder or glob, by their paths below the part without wildcards."""
    return retrying(without_secrets(url), partial(_find, url))


def file_system(url: str) -> tuple[Any, str]:
    """fsspec's, and the URL's path in it."""
    system, path = fsspec.core.url_to_fs(url, **_web_options(url))
    return system, path


def _find(url: str) -> Source | dict[str, Source]:
    system, path = file_system(url)
    if is_web(url) or not WILDCARD.search(path):
        details = system.info(path)
        if details["type"] != "directory":
            return _source(without_secrets(url), system, path, details)
        found, root = system.find(path, detail=True), path.rstrip("/") + "/"
    else:
        found = system.glob(path, detail=True)
        root = "".join(WILDCARD.split(path)[0].rpartition("/")[:2])
    return {
        file.removeprefix(root): _source(system.unstrip_protocol(file), system, file, details)
        for file, details in found.items()
        if details["type"] != "directory"
    }


def _web_options(url: str) -> dict[str, Any]:
    """By default aiohttp gives a whole response five minutes. Only silence should be limited."""
    protocols = re.findall(r"(?:^|::)(https?)://", url)
    if not protocols:
        return {}
    try:
        import aiohttp
    except ImportError as error:
        raise ImportError("reading from the web needs aiohttp: pip install aiohttp") from error
    timeout = aiohttp.ClientTimeout(sock_connect=_SILENCE_SECONDS, sock_read=_SILENCE_SECONDS)
    return {protocol: {"timeout": timeout} for protocol in protocols}


def _source(name: str, system: Any, path: str, details: dict[str, Any]) -> Source:
    stamp = next((str(details[key]) for key in _VERSION_KEYS if details.get(key)), None)
    size = details.get("size")
    return Source(name, partial(open_remote, name, system, path, size), size, stamp)


def open_remote(name: str, system: Any, path: str, size: int | None) -> IO[bytes]:
    kind = _WebFile if is_web(path) else _RemoteFile
    return io.BufferedReader(kind(name, system, path, size))


class _RemoteFile(io.RawIOBase):
    """Connects when it is read, and again at the same position if the connection fails."""

    def __init__(self, name: str, system: Any, path: str, size: int | None) -> None:
        self._name = name
        self._system = system
        self._path = path
        self._size = size
        self._position = 0
        self._file: Any = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._size is not None

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size or 0)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = retrying(self._name, partial(self._read, len(buffer)))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        self._disconnect()
        super().close()

    def _read(self, size: int) -> bytes:
        try:
            return self._fetch(size)
        except Exception:
            self._disconnect()
            raise

    def _fetch(self, size: int) -> bytes:
        if self._file is None:
            # A look at the head must not fetch the tens of megabytes that some read ahead.
            is_look = not self._position and streams.HEAD_BYTES <= size < streams.BLOCK_BYTES
            self._file = self._system.open(self._path, "rb", block_size=size if is_look else None)
        if self._file.tell() != self._position:
            self._file.seek(self._position)
        return bytes(self._file.read(size))

    def _disconnect(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            with suppress(Exception):  # it has failed already, or was only read
                file.close()


class _WebFile(_RemoteFile):
    """One response streams from the position to the end, which works on servers without ranges."""

    _version: tuple[str | None, ...] | None = None
    _sends_ranges = False
    _received = 0
    """The position of the response's next byte."""

    def seekable(self) -> bool:
        if self._version is None:
            retrying(self._name, self._connect)
        return self._sends_ranges

    def _fetch(self, size: int) -> bytes:
        if self._size and self._position >= self._size:
            return b""
        if self._file is None or self._received != self._position:
            self._connect()
        data: bytes = self._file.read(size)
        if not data and self._size:
            raise ConnectionError
        self._received += len(data)
        return data

    def _connect(self) -> None:
        self._disconnect()
        headers = self._system.kwargs.get("headers", {}) | {"Accept-Encoding": "identity"}
        if self._size:
            headers["Range"] = f"bytes={self._position}-"
        # With a size, fsspec does not ask the server for it again.
        self._file = self._system.open(
            self._path, "rb", block_size=0, size=self._size or -1, headers=headers
        )
        response = self._file.r
        version = tuple(map(response.headers.get, ("ETag", "Last-Modified")))
        if self._version not in (None, version):
            raise AccessError(f"{self._name}: changed on the server while it was being read")
        self._version = version
        self._sends_ranges = response.status == HTTPStatus.PARTIAL_CONTENT
        self._received = self._position if self._sends_ranges else 0
        while self._received < self._position:
            passed = self._file.read(min(self._position - self._received, streams.BLOCK_BYTES))
            if not passed:
                raise ConnectionError
            self._received += len(passed)


def retrying(
    name: str, action: Callable[[], Result], verb: str = "read", *, tries_again: bool = True
) -> Result:
    """Tries again after a failure that may pass, and reports any other as one of our errors."""
    tries = 0
    while True:
        tries += 1
        try:
            return action()
        except TokenloomError:
            raise
        except ImportError as error:
            raise MissingExtraError(f"{name}: {error}") from error
        except Exception as error:  # each file system has error classes of its own
            failure = _failure(error)
            if failure is None:
                raise NotFoundError(f"{name}: no such file or folder") from error
            if not (failure.may_pass and tries_again) or tries > len(_RETRY_SECONDS):
                tried = f" (tried {tries} times)" if tries > 1 else ""
                raise AccessError(f"{name}: cannot be {verb}: {failure.cause}{tried}") from error
            sleep(max(_RETRY_SECONDS[tries - 1], failure.wait_seconds))


class _Failure(NamedTuple):
    cause: str
    may_pass: bool
    wait_seconds: int = 0


def _failure(error: BaseException) -> _Failure | None:
    """`None` if the file does not exist."""
    aiohttp = sys.modules.get("aiohttp")
    from_web = (aiohttp.ClientError,) if aiohttp else ()
    # On the web, fsspec reports every failure to describe a file as its absence.
    if isinstance(error, FileNotFoundError):
        if not error.__cause__ or not isinstance(error.__cause__, (*from_web, *_TIMEOUTS)):
            return None
        error = error.__cause__
    if isinstance(error, _TIMEOUTS):
        return _Failure("the server does not answer", True)
    if aiohttp and isinstance(error, aiohttp.ClientResponseError):
        if error.status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
            return None
        asked = (error.headers or {}).get("Retry-After", "")
        wait = min(int(asked), _LONGEST_RETRY_AFTER) if re.fullmatch("[0-9]{1,9}", asked) else 0
        # The error's own text has the whole URL, with any signature in it.
        cause = f"the server answers {error.status} {error.message}".rstrip()
        return _Failure(cause, error.status in _PASSING_STATUSES, wait)
    if aiohttp and isinstance(error, aiohttp.InvalidURL):
        return _Failure("the URL is not valid", False)
    if aiohttp and isinstance(error, aiohttp.ClientConnectorError):
        return _Failure(str(error), not isinstance(error, aiohttp.ClientSSLError))
    if isinstance(error, (*from_web, ConnectionError)):
        return _Failure("the connection was lost", True)
    return _Failure(getattr(error, "strerror", None) or str(error) or type(error).__name__, False)
