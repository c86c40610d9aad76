"""One file to read, wherever it lies, and how a failure to reach it is reported."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Callable, Generator, Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO

from msgspec import Struct

from tokenloom._util.files import accessing
from tokenloom.documents import streams
from tokenloom.errors import InputError, InputTypeError

PathName = str | os.PathLike[str]
Inputs = PathName | Iterable[PathName]

STANDARD_INPUT = "standard input"
WILDCARD = re.compile(r"[*?\[]")

_URL = re.compile(r"(\w+::)*[A-Za-z][\w+.-]+://")


class Source(Struct, frozen=True):
    """A plan to read one file. It holds nothing open, and can be pickled."""

    name: str
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    size: int | None = None
    stamp: str | None = None
    """Changes whenever the content does. `None` where the file system cannot say."""
    is_pipe: bool = False
    """Whether it can be read only once."""
    is_text: bool = False
    """Whether it is known to be plain text, whatever its ending."""


def open_local(name: str) -> IO[bytes]:
    """Unbuffered, since it is read in large blocks."""
    return io.FileIO(name)


def read_stored(source: Source, size: int | None = None) -> Generator[bytes, None, None]:
    """A file's bytes as they are stored, in blocks of that size."""
    with accessing(source.name), source.open() as file:
        yield from streams.read_blocks(file, size)


def local_folder(given: PathName) -> Path:
    """A folder of shards, which has to be on a mounted file system."""
    if not isinstance(given, str | os.PathLike):
        raise InputTypeError(f"a folder must be a path, not {type(given).__name__}")
    if is_url(os.fspath(given)):
        raise InputError(f"{without_secrets(os.fspath(given))}: expected a local folder, not a URL")
    if Path(given).is_file():
        raise InputError(f"{given} is a file, not a folder")
    return Path(given)


def is_url(name: str) -> bool:
    return bool(_URL.match(name))


def is_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def without_secrets(name: str) -> str:
    """Names go into messages and manifests, where no password or signature belongs."""
    name = re.sub(r"://[^/@:]*:[^/@]*@", "://", name)
    return name.partition("?")[0] if is_web(name) else name
