"""What every reader needs in order to say what is wrong with a file, and where."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from tokenloom._kernel import ID_LIMIT, Pieces, Strings, read_json_table
from tokenloom.errors import FormatError, InputError, InputTypeError, UnsupportedError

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
    except msgspec.ValidationError as error:
        raise FormatError(f"{where}: {error}") from None
    except RecursionError:
        raise FormatError(f"{where}: it is nested too deeply") from None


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


def read_table(
    json: bytes | msgspec.Raw, item: str, *, exact: bool = False
) -> tuple[Strings, NDArray[np.float64]]:
    """The strings and numbers of a large value that is known to be well-formed JSON."""
    return read_json_table(np.frombuffer(json, np.uint8), item, exact)


def read_vocabulary(json: bytes | msgspec.Raw) -> Pieces:
    """From a JSON object of tokens and their ids."""
    strings, ids = read_table(json, "s:n")
    absurd = np.flatnonzero((ids < 0) | (ids >= ID_LIMIT) | (ids != np.floor(ids)))
    if absurd.size:
        first = int(absurd[0])
        raise FormatError(
            f"the token {strings[first]!r} has the id {ids[first]:.15g}, "
            f"but ids must be whole numbers from 0 to {ID_LIMIT - 1}"
        )
    return checked_text(Pieces(strings, ids.astype(np.int64)))


def checked_text(pieces: Pieces) -> Pieces:
    invalid = pieces.first_invalid()
    if invalid is not None:
        raise FormatError(f"token {invalid}, {pieces.raw(invalid)!r}, is not valid UTF-8")
    return pieces


def checked_id(id: int, role: str) -> int:
    if not 0 <= id < ID_LIMIT:
        raise FormatError(f"{role} has the id {id}, but ids must be from 0 to {ID_LIMIT - 1}")
    return id


def inexact(target: str, doubts: list[str], *, can_go_on: bool = True) -> UnsupportedError:
    """The refusal to write a file with which ids could change."""
    reasons = "; ".join(doubts)
    if not can_go_on:
        return UnsupportedError(f"this tokenizer cannot be written as {target}: {reasons}")
    return UnsupportedError(
        f"as {target} this tokenizer could give other ids: {reasons}. "
        "To write it anyway, pass allow_inexact=True (--allow-inexact)"
    )


def checked_tokens(tokens: Iterable[str], name: str) -> list[str]:
    """The tokens that a caller passed as the argument `name`."""
    if isinstance(tokens, str | bytes) or not isinstance(tokens, Iterable):
        raise InputTypeError(f"{name} must be a list of str, not {type(tokens).__name__}")
    listed = list(tokens)
    for index, token in enumerate(listed):
        if not isinstance(token, str):
            raise InputTypeError(f"{name}[{index}] must be a str, not {type(token).__name__}")
        if not token or re.search("[\ud800-\udfff]", token):
            raise InputError(f"{name}[{index}], {token!r}, is empty or has a lone surrogate")
    return listed
