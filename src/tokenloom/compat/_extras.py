"""Imports of optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager

from tokenloom.errors import MissingExtraError


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Around the imports that an extra provides, so that a failure says what to install."""
    try:
        yield
    except ImportError as error:
        raise MissingExtraError(
            f"this stand-in needs {extra} ({error}): pip install 'tokenloom[{extra}]'"
        ) from error
