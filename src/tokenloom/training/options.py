"""The options that training and extension share, checked once."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import SupportsIndex

from tokenloom._kernel import ID_LIMIT
from tokenloom.config import default_threads
from tokenloom.errors import InputError, InputTypeError

Progress = Callable[[str, int, int | None], object]
"""Called with the name of a stage, the work done in it, and its total if that is known."""

MAX_WORDS = 10_000_000
_LARGEST = 2**63 - 1


@dataclass(frozen=True)
class Options:
    min_frequency: int
    max_token_length: int | None
    max_words: int
    threads: int
    progress: Progress


def checked_options(
    min_frequency: int,
    max_token_length: int | None,
    max_words: int,
    threads: int | None,
    progress: Progress | None,
) -> Options:
    if max_token_length is not None:
        max_token_length = checked_number("max_token_length", max_token_length, 2)
    if progress is not None and not callable(progress):
        raise InputTypeError(f"progress must be a function, not {type(progress).__name__}")
    return Options(
        checked_number("min_frequency", min_frequency, 0),
        max_token_length,
        checked_number("max_words", max_words, 2),
        default_threads() if threads is None else checked_number("threads", threads, 1),
        progress or (lambda stage, done, total: None),
    )


def checked_number(name: str, value: object, lowest: int, highest: int = _LARGEST) -> int:
    if isinstance(value, bool) or not isinstance(value, SupportsIndex):
        raise InputTypeError(f"{name} must be an integer, not {type(value).__name__}")
    number = operator.index(value)
    if number < lowest:
        raise InputError(f"{name} must be at least {lowest}, not {number}")
    if number > highest:
        raise InputError(f"{name} must be at most {highest:,}, not {number:,}")
    return number


def checked_size(name: str, value: object, *, taken: int = 0) -> int:
    return checked_number(name, value, 1, ID_LIMIT - taken)


def checked_tokens(name: str, tokens: Iterable[str]) -> list[str]:
    if isinstance(tokens, str | bytes) or not isinstance(tokens, Iterable):
        raise InputTypeError(f"{name} must be a list of str, not {type(tokens).__name__}")
    listed = list(tokens)
    for token in listed:
        if not isinstance(token, str):
            raise InputTypeError(f"{name} must be str, not {type(token).__name__}")
        if not token:
            raise InputError(f"{name} cannot be an empty string")
    return listed
