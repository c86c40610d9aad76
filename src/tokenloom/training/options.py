"""The options that training and extension share, checked once."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from tokenloom._kernel import ID_LIMIT
from tokenloom._util.arguments import checked_count
from tokenloom.config import default_threads
from tokenloom.errors import InputError, InputTypeError
from tokenloom.training.boundaries import Boundaries

Progress = Callable[[str, int, int | None], object]
"""Called with the name of a stage, the work done in it, and its total if that is known."""


@dataclass(frozen=True)
class Options:
    min_frequency: int
    max_token_length: int | None
    max_words: int
    threads: int
    progress: Progress
    boundaries: Boundaries | None = None
    accepts: Callable[[str], bool] | None = None
    """Whether a piece may be learned. By default any may."""


def checked_options(
    min_frequency: int,
    max_token_length: int | None,
    max_words: int,
    threads: int | None,
    progress: Progress | None,
) -> Options:
    if max_token_length is not None:
        max_token_length = checked_count(max_token_length, "max_token_length", lowest=2)
    if progress is not None and not callable(progress):
        raise InputTypeError(f"progress must be a function, not {type(progress).__name__}")
    return Options(
        checked_count(min_frequency, "min_frequency", lowest=0),
        max_token_length,
        checked_count(max_words, "max_words", lowest=2),
        default_threads() if threads is None else checked_count(threads, "threads", lowest=1),
        progress or (lambda stage, done, total: None),
    )


def checked_size(name: str, value: int, *, taken: int = 0) -> int:
    return checked_count(value, name, lowest=1, highest=ID_LIMIT - taken)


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
