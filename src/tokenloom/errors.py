"""The errors that users see. Each is also the built-in that they would think of catching."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class TokenloomError(Exception):
    """The base of every error that tokenloom raises for bad input.

    The message is made from the fields, as in "texts[3]: invalid UTF-8" or "pairs must be a list".
    Code that knows the place better, such as a file and line, reads the fields, not the message.
    """

    cause: str
    """What is wrong, without the place."""
    argument: str | None
    """The argument at fault, if the error is about one that holds several texts."""
    row: int | None
    """The index of the text at fault within that argument."""

    def __init__(self, cause: Any, *, argument: str | None = None, row: int | None = None) -> None:
        self.cause, self.row = cause, row
        self.argument = "texts" if argument is None and row is not None else argument
        if self.argument is not None:
            place = self.argument if row is None else f"{self.argument}[{row}]"
            # A cause that starts with a verb has the place as its subject.
            is_predicate = cause.startswith(("must ", "is ", "cannot be "))
            cause = f"{place} {cause}" if is_predicate else f"{place}: {cause}"
        super().__init__(cause)


class NotFoundError(TokenloomError, FileNotFoundError):
    """A file, folder or Hub model does not exist."""


class AccessError(TokenloomError, OSError):
    """A file or Hub model may exist, but cannot be read or written."""


class FormatError(TokenloomError, ValueError):
    """A file is damaged, or is not what it was taken for."""


class UnsupportedError(TokenloomError, ValueError):
    """A tokenizer is valid, but needs something that tokenloom cannot do exactly."""


class InputError(TokenloomError, ValueError):
    """A text, an id or an option has a value that cannot be used."""


class InputTypeError(TokenloomError, TypeError):
    """An argument has the wrong type."""


class MissingExtraError(TokenloomError, ImportError):
    """An optional dependency is not installed."""


@contextmanager
def about(argument: str) -> Iterator[None]:
    """Makes errors about texts name the argument that the caller passed them as."""
    try:
        yield
    except (InputError, InputTypeError) as error:
        raise type(error)(error.cause, argument=argument, row=error.row) from None


def check_version(stored: object, newest: int, what: str) -> None:
    """Refuses what a later release stored, given its version or a pickle's state that holds it."""
    match stored:
        case int(version) | (int(version), *_) | {"version": int(version)} if version > newest:
            raise UnsupportedError(f"{what} of version {version} needs a newer tokenloom")


@contextmanager
def needing(extra: str, purpose: str = "this stand-in") -> Iterator[None]:
    """Around the imports that an extra provides, so that a failure says what to install."""
    try:
        yield
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs the {extra} extra ({error}): pip install 'tokenloom[{extra}]'"
        ) from error
