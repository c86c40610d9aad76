"""The cache's files: where they lie, how they are checked, and when they are removed.

A file starts with the hash of the rest. It is never changed, only replaced or removed, so a process
that has mapped it can go on using it.
"""

import mmap
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path

import xxhash

from tokenloom import _kernel

Write = Callable[[bytes | memoryview], None]

MOST_BYTES = 1 << 30
ALIGNMENT = 64
"""What follows the hash starts on a cache line, as an image must."""

_OUR_NAMES = r"[0-9a-f]{32}\.(compiled|part)"
# What can bear on the tables that a file gives.
_SOURCE_FOLDERS = (".", "_util", "compiler", "formats", "loading", "regex", "spec")


def path_for(key: bytes) -> Path | None:
    """Where this build keeps the entry for a key, or `None` if the cache is turned off."""
    folder = os.environ.get("TOKENLOOM_COMPILED_DIR")
    if folder is None:
        caches = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or "~/.cache"
        folder = f"{caches}/tokenloom/compiled"
    if not folder:
        return None
    with suppress(OSError, RuntimeError):  # There may be no home, or no current folder.
        name = xxhash.xxh3_128_hexdigest(_build() + xxhash.xxh3_128_digest(key))
        return Path(folder, f"{name}.compiled").expanduser().absolute()
    return None


def mapped(path: Path) -> tuple[memoryview, bytes] | None:
    """What was stored and its hash, if the file is whole and nobody else can have written it."""
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        is_foreign = hasattr(os, "getuid") and (
            status.st_uid != os.getuid() or status.st_mode & 0o022
        )
        if is_foreign or status.st_size <= ALIGNMENT:
            return None
        whole = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    digest = xxhash.xxh3_128_digest(whole[ALIGNMENT:])
    if whole[:ALIGNMENT] != digest.ljust(ALIGNMENT):
        return None
    with suppress(OSError):
        os.utime(path)  # The least recently used entries are removed first.
    return whole[ALIGNMENT:], digest


def store(path: Path, fill: Callable[[Write], None]) -> bytes:
    """Returns the hash. It needs no sync: a file that a power cut left in part fails its check."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    hashed = xxhash.xxh3_128()
    private = partial(os.open, mode=0o600)
    with _draft_beside(path) as draft:
        with open(draft, "xb", opener=private) as file:

            def write(data: bytes | memoryview) -> None:
                hashed.update(data)
                file.write(data)

            file.seek(ALIGNMENT)
            fill(write)
            file.seek(0)
            file.write(hashed.digest().ljust(ALIGNMENT))
        draft.replace(path)
    _evict(path.parent)
    return hashed.digest()


def link(path: Path, digest: bytes, other: Path) -> None:
    """Gives the file at `path` another name, if it is still the one with this hash."""
    with _draft_beside(other) as draft:
        draft.hardlink_to(path)
        with draft.open("rb") as file:
            is_same = file.read(len(digest)) == digest
        if is_same:
            draft.replace(other)


@contextmanager
def _draft_beside(path: Path) -> Iterator[Path]:
    draft = path.with_name(f"{os.urandom(16).hex()}.part")
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def _evict(folder: Path) -> None:
    """Keeps the newest files that fit. A draft that a killed process left ages like any other."""
    files = []
    for path in folder.iterdir():
        if re.fullmatch(_OUR_NAMES, path.name):
            with suppress(FileNotFoundError):
                status = path.stat()
                files.append((status.st_mtime_ns, status.st_size // status.st_nlink, path))
    total = 0
    for _, size, path in sorted(files, reverse=True):
        total += size
        if total > MOST_BYTES:
            path.unlink(missing_ok=True)


@cache
def _build() -> bytes:
    """Tells installations apart, and one from itself after an edit, as Python does for its .pyc."""
    root = Path(__file__).parents[2]
    stamps: list[object] = [root, _kernel.__file__, Path(_kernel.__file__).stat().st_mtime_ns]
    pending = [os.fspath(root / name) for name in _SOURCE_FOLDERS]
    for folder in pending:
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            if entry.is_file():
                stamps += entry.name, entry.stat().st_size, entry.stat().st_mtime_ns
            elif entry.name != "__pycache__" and Path(folder) != root:
                pending.append(entry.path)
    return xxhash.xxh3_128_digest(repr(stamps).encode())
