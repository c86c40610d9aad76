"""Errors that are tokenloom's, and also of the built-in class that sentencepiece raises."""

from tokenloom.errors import AccessError, InputError, TokenloomError


class ProcessorError(TokenloomError, RuntimeError):
    """A model cannot be loaded, or cannot do what is asked."""


class ModelFileError(AccessError, RuntimeError):
    """A model's file cannot be read. Older versions of sentencepiece raise `OSError` for that."""


class IdError(InputError, IndexError):
    """An id has no piece."""
