"""XXH128 checksums of inputs, parts and shards."""

from __future__ import annotations

import io
from collections.abc import Iterable
from typing import IO, Any, Protocol

import xxhash

from tokenloom._util.files import accessing
from tokenloom.corpus.shards.manifest import Input, storable
from tokenloom.corpus.storage.paths import StoragePath
from tokenloom.documents import streams
from tokenloom.documents.sources import Source, read_stored


class Described(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def size(self) -> int: ...
    @property
    def xxh128(self) -> str: ...


class HashingWriter(io.RawIOBase):
    """Counts and hashes what goes into a file, so that nobody has to read it back for that."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._hash = xxhash.xxh3_128()
        self._size = 0

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        view = memoryview(data)
        if view.nbytes:
            view = view.cast("B")
            self._hash.update(view)
            self._file.write(view)
            self._size += len(view)
        return view.nbytes

    def tell(self) -> int:
        return self._size

    def checksum(self) -> str:
        return self._hash.hexdigest()


def describe_input(source: Source) -> Input:
    return Input(storable(source.name), *_size_and_checksum(read_stored(source)))


def find_damage(folder: StoragePath, file: Described) -> str | None:
    """Reads a file, and says what is wrong with it, if anything."""
    path = folder / file.name
    with accessing(str(path)):
        if fault := wrong_size(folder, file, path.size()):
            return fault
        with path.open() as opened:
            found = _size_and_checksum(streams.read_blocks(opened))
    return None if found == (file.size, file.xxh128) else f"{path} does not match its checksum"


def wrong_size(folder: StoragePath, file: Described, size: int | None) -> str | None:
    if size is None:
        return f"{folder / file.name} is missing"
    if size != file.size:
        return f"{folder / file.name} has {size:,} bytes, but should have {file.size:,}"
    return None


def _size_and_checksum(blocks: Iterable[bytes]) -> tuple[int, str]:
    size, checksum = 0, xxhash.xxh3_128()
    for block in blocks:
        size += len(block)
        checksum.update(block)
    return size, checksum.hexdigest()
