"""Errors that are also the built-ins that tiktoken raises in their place."""

from tokenloom.errors import InputError, TokenloomError


class UnknownKeyError(TokenloomError, KeyError):
    """A token, an id or a model's name is not known."""


class IdRangeError(TokenloomError, OverflowError):
    """An id does not fit in 32 unsigned bits."""


class VocabularySizeError(InputError, AssertionError):
    """A vocabulary does not have the size that was stated for it."""


class NotAnIdError(TokenloomError, AssertionError):
    """An id is not an `int`."""
