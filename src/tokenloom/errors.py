"""The errors that users see. Each is also the built-in that they would think of catching."""

from collections.abc import Iterator
from contextlib import contextmanager


class TokenloomError(Exception):
    """The base of every error that tokenloom raises for bad input."""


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
def needing(extra: str, purpose: str = "this stand-in") -> Iterator[None]:
    """Around the imports that an extra provides, so that a failure says what to install."""
    try:
        yield
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs the {extra} extra ({error}): pip install 'tokenloom[{extra}]'"
        ) from error
