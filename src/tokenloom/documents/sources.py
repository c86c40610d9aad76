"""One file to read, wherever it lies, and how a failure to reach it is reported."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Callable, Generator, Iterable
from contextlib import AbstractContextManager
from typing import IO

from msgspec import Struct

from tokenloom._util.files import accessing
from tokenloom.documents import streams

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
    archive: str | None = None
    """The name of the archive of which it is a member."""


def open_local(name: str) -> IO[bytes]:
    """Unbuffered, since it is read in large blocks."""
    return io.FileIO(name)


def read_stored(source: Source, size: int | None = None) -> Generator[bytes, None, None]:
    """A file's bytes as they are stored, in blocks of that size."""
    with accessing(source.name), source.open() as file:
        yield from streams.read_blocks(file, size)


def is_url(name: str) -> bool:
    return bool(_URL.match(name))


def is_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def without_secrets(name: str) -> str:
    """Names go into messages and manifests, where no password or signature belongs."""
    name = re.sub(r"://[^/@:]*:[^/@]*@", "://", name)
    return name.partition("?")[0] if is_web(name) else name
