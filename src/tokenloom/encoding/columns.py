"""Several texts, in whatever holds them, as the kernel's `Documents`."""

from collections.abc import Iterable, Mapping
from typing import Any

from tokenloom._kernel import Documents, documents_of_array, documents_of_stream
from tokenloom.errors import InputTypeError, about

Texts = Iterable[str | bytes] | Any
"""An iterable of `str` or UTF-8 `bytes`, or an Arrow, pandas or Polars column of strings."""


def documents_of(texts: Texts) -> Documents:
    """No text is copied, and Arrow data never becomes Python strings."""
    if isinstance(texts, list | tuple):
        return Documents(texts)
    if isinstance(texts, Documents):
        return texts
    if isinstance(texts, str | bytes):
        raise InputTypeError("must be several texts, not one; put it in a list", argument="texts")
    # Iterating over a table can give the names of its columns, which would pass for texts.
    if hasattr(type(texts), "columns") or isinstance(texts, Mapping):
        raise InputTypeError(
            f"must be one column, not a whole {type(texts).__name__}", argument="texts"
        )
    return _documents_of_column(_unwrapped(texts))


def _unwrapped(texts: Any) -> Any:
    """What a pandas column holds. Asked for Arrow, pandas would convert its Python strings."""
    held = texts.array if hasattr(type(texts), "array") and hasattr(texts, "dtype") else texts
    storage = getattr(getattr(held, "dtype", None), "storage", None)
    return held.__arrow_array__() if storage in ("pyarrow", "pyarrow_numpy") else held


def _documents_of_column(texts: Any) -> Documents:
    if hasattr(texts, "__arrow_c_stream__"):
        with about("texts"):
            return documents_of_stream(texts.__arrow_c_stream__())
    if hasattr(texts, "__arrow_c_array__"):
        with about("texts"):
            return documents_of_array(*texts.__arrow_c_array__())
    is_scalar = getattr(texts, "ndim", None) == 0
    if is_scalar or not (hasattr(texts, "__iter__") or hasattr(texts, "__getitem__")):
        raise InputTypeError(
            f"must be an iterable of str, not {type(texts).__name__}", argument="texts"
        )
    return Documents(texts)
