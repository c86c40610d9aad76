"""Reading and writing whole files, with errors that name them."""

import codecs
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from tokenloom._util.file_checks import LARGEST_FILE, check_size, located
from tokenloom._util.observed_files import note_read
from tokenloom.errors import AccessError, NotFoundError, TokenloomError


@contextmanager
def accessing(place: object, verb: str = "read", advice: str = "") -> Iterator[None]:
    """Turns an `OSError` into one of our errors, which names the file, folder or URL."""
    try:
        yield
    except TokenloomError:
        raise
    except OSError as error:
        if isinstance(error, FileNotFoundError) and not advice:
            raise NotFoundError(f"{place}: no such file or folder") from error
        problem = f"cannot {verb} {place}: {error.strerror or error}"
        raise AccessError(f"{problem}; {advice}" if advice else problem) from error


def read_file(path: Path) -> bytes:
    with accessing(path), located(path), path.open("rb") as file:
        return read_rest(file)


def read_rest(file: BinaryIO, head: bytes = b"") -> bytes:
    """All of a file whose `head` has been read. Weights given by mistake stay unread."""
    size = os.fstat(file.fileno()).st_size
    check_size(size)
    if size > len(head) and file.seekable():
        file.seek(0)
        data = file.read()
    else:
        data = head + file.read(LARGEST_FILE + 1)  # A pipe or a device, whose size is not known.
        check_size(len(data))
    note_read(file, data)
    return without_mark(data)


def without_mark(data: bytes) -> bytes:
    """Drops the byte-order mark that some editors write. No reader of a format ever sees one."""
    return data.removeprefix(codecs.BOM_UTF8)


def write_files(contents: Mapping[Path, bytes]) -> None:
    """No file is replaced until all are on disk, and none is ever seen half written."""
    drafts = {path: path.with_name(f".{os.urandom(8).hex()}.part") for path in contents}
    try:
        for path, draft in drafts.items():
            with accessing(path, "write"):
                path.parent.mkdir(parents=True, exist_ok=True)
                with draft.open("xb") as file:
                    file.write(contents[path])
                    file.flush()
                    os.fsync(file.fileno())
        for path, draft in drafts.items():
            with accessing(path, "write"):
                draft.replace(path)
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()
