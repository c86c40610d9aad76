"""Turns what a user names (files, folders, globs, URLs, "-") into a list of files."""

from __future__ import annotations

import glob
import os
import re
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

from tokenloom.errors import (
    AccessError,
    InputError,
    InputTypeError,
    MissingExtraError,
    NotFoundError,
    TokenloomError,
)

PathName = str | os.PathLike[str]

STANDARD_INPUT = "standard input"

_URL = re.compile(r"(\w+::)*[A-Za-z][\w+.-]+://")
_WILDCARD = re.compile(r"[*?\[]")
# Spark, Dask and Arrow leave these beside a table's parts. Windows leaves the last two anywhere.
_NOT_DATA = ("_SUCCESS", "_metadata", "_common_metadata", "desktop.ini", "Thumbs.db")
# What the file systems of fsspec call a file's version, the most telling first.
_VERSION_KEYS = ("ETag", "etag", "blob_id", "mtime", "LastModified", "last_modified", "created")


@dataclass(frozen=True, slots=True)
class Source:
    """One file to read."""

    name: str
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    size: int | None = None
    stamp: str | None = None
    """Changes whenever the content does. `None` where the file system cannot say."""
    is_pipe: bool = False
    """Whether it can be read only once."""


Inputs = PathName | Iterable[PathName | Source]


def find_sources(inputs: Inputs) -> list[Source]:
    """The files in the order given. Those of one folder or glob are sorted by name."""
    if isinstance(inputs, str | os.PathLike) or not isinstance(inputs, Iterable):
        inputs = [inputs]
    sources = []
    for given in inputs:
        if isinstance(given, Source):
            sources.append(given)
            continue
        if not isinstance(given, str | os.PathLike):
            raise InputTypeError(f"an input must be a path or a URL, not {type(given).__name__}")
        name = os.fspath(given)
        with access(_without_secrets(name)):
            found = list(_expand(name))
        if not found:
            raise NotFoundError(f"{_without_secrets(name)}: no files found")
        sources += found
    return sources


def local_folder(given: PathName) -> Path:
    """A folder of shards, which has to be on a mounted file system."""
    if not isinstance(given, str | os.PathLike):
        raise InputTypeError(f"a folder must be a path, not {type(given).__name__}")
    if _URL.match(os.fspath(given)):
        raise InputError(
            f"{_without_secrets(os.fspath(given))}: expected a local folder, not a URL"
        )
    if Path(given).is_file():
        raise InputError(f"{given} is a file, not a folder")
    return Path(given)


@contextmanager
def access(name: str) -> Iterator[None]:
    """Reports a failure to reach a file as one of our errors, with the file's name."""
    try:
        yield
    except TokenloomError:
        raise
    except FileNotFoundError as error:
        raise NotFoundError(f"{name}: no such file or folder") from error
    except OSError as error:
        raise AccessError(f"{name}: cannot be read: {error.strerror or error}") from error


def _expand(name: str) -> Iterator[Source]:
    if name == "-":
        yield Source(STANDARD_INPUT, _standard_input, is_pipe=True)
    elif _URL.match(name):
        yield from _remote(name)
    elif _WILDCARD.search(name) and not os.path.lexists(name):
        matches = glob.glob(name, recursive=True)  # noqa: PTH207 (Path.glob needs a base folder)
        matches = [match for match in matches if Path(match).name not in _NOT_DATA]
        # "**" matches a folder and also the files in it.
        found = {source.name: source for match in matches for source in _local(Path(match))}
        yield from (found[key] for key in sorted(found, key=lambda key: Path(key).parts))
    elif name:
        yield from _local(Path(name))


def _standard_input() -> AbstractContextManager[IO[bytes]]:
    if sys.stdin is None:
        raise AccessError("standard input is closed")
    return nullcontext(sys.stdin.buffer)


def _local(path: Path, above: tuple[Path, ...] = ()) -> Iterator[Source]:
    with access(str(path)):
        status = path.stat()
        names = sorted(e.name for e in path.iterdir()) if stat.S_ISDIR(status.st_mode) else None
    if names is not None:
        real = path.resolve()
        if real not in above:  # a link may lead back up
            for name in names:
                if not _is_hidden(name):
                    yield from _local(path / name, (*above, real))
    elif stat.S_ISREG(status.st_mode):
        stamp = f"{status.st_mtime_ns} {status.st_ctime_ns}"
        yield Source(str(path), partial(_open_local, str(path)), status.st_size, stamp)
    elif not above:
        yield Source(str(path), partial(_open_local, str(path)), is_pipe=True)


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name in _NOT_DATA


def _open_local(name: str) -> IO[bytes]:
    return Path(name).open("rb")


def _remote(url: str) -> Iterator[Source]:
    import fsspec

    name = _without_secrets(url)
    with _remote_access(name):
        system, path = fsspec.core.url_to_fs(url)
        if _is_web(url) or not _WILDCARD.search(path):
            details = system.info(path)
            if details["type"] != "directory":
                yield _remote_file(name, system, path, details)
                return
            found = system.find(path, detail=True)
        else:
            found = system.glob(path, detail=True)
    fixed_parts = _WILDCARD.split(path)[0].rstrip("/").count("/") + 1
    for file in sorted(found, key=lambda file: file.split("/")):
        is_hidden = any(map(_is_hidden, file.split("/")[fixed_parts:]))
        if found[file]["type"] != "directory" and not is_hidden:
            yield _remote_file(system.unstrip_protocol(file), system, file, found[file])


def _remote_file(name: str, system: Any, path: str, details: dict[str, Any]) -> Source:
    # A block size of 0 streams a web page, which works on servers that cannot send ranges.
    needs_ranges = name.lower().endswith((".parquet", ".pq"))
    options = {"block_size": 0} if _is_web(path) and not needs_ranges else {}

    @contextmanager
    def open_file() -> Iterator[IO[bytes]]:
        with _remote_access(name):
            file = system.open(path, "rb", **options)
        with file:
            yield file

    stamp = next((str(details[key]) for key in _VERSION_KEYS if details.get(key)), None)
    return Source(name, open_file, details.get("size"), stamp)


@contextmanager
def _remote_access(name: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise MissingExtraError(f"{name}: {error}") from error
    except OSError:
        raise
    except Exception as error:  # each file system has error classes of its own
        raise AccessError(f"{name}: cannot be read: {error}") from error


def _is_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def _without_secrets(name: str) -> str:
    """Names go into messages and manifests, where no password or signature belongs."""
    name = re.sub(r"://[^/@:]*:[^/@]*@", "://", name)
    return name.partition("?")[0] if _is_web(name) else name
