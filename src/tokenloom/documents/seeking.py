"""Random access to a file's content, which Parquet, Arrow files and archives need."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from tokenloom._util.files import accessing
from tokenloom.documents import streams
from tokenloom.documents.compression import SIGNATURE_BYTES, compression_of, decompressed
from tokenloom.documents.sources import Source, read_stored


@contextmanager
def random_access(
    source: Source, content: streams.Blocks | None = None, *, local: bool
) -> Iterator[IO[bytes]]:
    """The file itself if it can seek, and otherwise a temporary copy of its content.

    With `local`, the result is a file of the operating system. `content` is the decompressed
    stream, if the caller has begun to read it.
    """
    if not source.is_pipe:
        with accessing(source.name), source.open() as file:
            can_seek = isinstance(file, io.FileIO) if local else file.seekable()
            if can_seek and not compression_of(file.read(SIGNATURE_BYTES)):
                file.seek(0)
                yield file
                return
    content = content or decompressed(read_stored(source), source.name)
    with accessing(source.name), _copy_of(content, source.name) as copy:
        yield copy


@contextmanager
def _copy_of(content: streams.Blocks, name: str) -> Iterator[IO[bytes]]:
    import tempfile

    with tempfile.TemporaryFile() as copy:
        advice = "unpack or download it, or name a folder with more room in TMPDIR"
        with accessing(f"{name} to {tempfile.gettempdir()}", "copy", advice):
            copy.writelines(content)
            copy.seek(0)
        yield copy
