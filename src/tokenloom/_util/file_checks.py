"""What every reader needs in order to say what is wrong with a file, and where."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from tokenloom._kernel import ID_LIMIT
from tokenloom.errors import FormatError, UnsupportedError

T = TypeVar("T")

MOST_IMPLIED_TOKENS = 65_536
"""Of those that a file only counts, and does not list."""
LARGEST_FILE = 256 << 20


@contextmanager
def located(where: object) -> Iterator[None]:
    """Puts a place before the message of whatever goes wrong in reading it. Places nest."""
    try:
        yield
    except (FormatError, UnsupportedError) as error:
        raise type(error)(f"{where}: {error}") from None
    except RecursionError:
        raise FormatError(f"{where}: it is nested too deeply") from None
    except Exception as error:
        from msgspec import ValidationError  # Late, since a cached tokenizer loads without it.

        if isinstance(error, ValidationError):
            raise FormatError(f"{where}: {error}") from None
        raise


def check_count(count: int, what: str, limit: int = ID_LIMIT) -> None:
    """Comes before the work or the memory that grows with `count`."""
    if count > limit:
        raise UnsupportedError(f"it has more than {limit:,} {what}, which is the limit")


def check_size(size: int) -> None:
    if size > LARGEST_FILE:
        raise UnsupportedError(f"it is too large for a tokenizer, at over {LARGEST_FILE >> 20} MiB")


def check_present(head: bytes) -> None:
    """Rejects what a failed download leaves in a file's place, given the file's first bytes."""
    start = head[:256].lstrip().lower()
    if not start and not head[256:].strip():
        raise FormatError("the file is empty")
    if start.startswith(b"version https://git-lfs"):
        raise FormatError("this is a git-lfs pointer, not the file itself; run `git lfs pull`")
    if start.startswith((b"<!doctype html", b"<html")):
        raise FormatError("this is a web page, not a tokenizer; download the raw file")
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise FormatError("the file is in UTF-16; save it as UTF-8")


def decode_text(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise FormatError(f"line {line} is not valid UTF-8") from None


def decode_json(data: bytes, shape: type[T]) -> T:
    import msgspec

    check_size(len(data))
    check_present(data)
    try:
        return msgspec.json.decode(data, type=shape)
    except UnicodeDecodeError:
        decode_text(data)
        raise FormatError("the file is not valid UTF-8") from None
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError as error:
        if "truncated" in str(error):
            raise FormatError(f"the JSON is cut off after {len(data):,} bytes") from None
        at = re.search(r"\(byte (\d+)\)", str(error))
        line = data.count(b"\n", 0, int(at[1])) + 1 if at else None
        raise FormatError(f"{error}, in line {line}" if line else str(error)) from None
