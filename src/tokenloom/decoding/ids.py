"""The many forms in which ids arrive."""

import operator
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenloom._kernel import ID_LIMIT
from tokenloom.errors import InputError, InputTypeError

BLOCK = 1 << 16
"""Python notices no signal within a call into C, so each such call gets at most this many ids."""


def place_of(index: int, row: int | None) -> str:
    return f"position {index}" if row is None else f"position {index} of row {row}"


def no_token(id: int, index: int, row: int | None = None) -> InputError:
    return InputError(
        f"the id {id} at {place_of(index, row)} has no token; skip_invalid=True leaves such ids out"
    )


def as_array(ids: Any) -> NDArray[Any] | None:
    """An array or a tensor as a NumPy array, and anything else as None."""
    if hasattr(ids, "detach"):
        ids = ids.detach().cpu()
    return np.asarray(ids) if hasattr(ids, "__array__") else None


def narrowed(ids: NDArray[Any]) -> NDArray[np.uint32]:
    """Flat uint32 ids. One that does not fit becomes `ID_LIMIT`, so that it stays invalid."""
    flat = ids.ravel()
    if flat.dtype == np.uint32:
        return flat
    narrow = np.empty(len(flat), np.uint32)
    for start in range(0, len(flat), BLOCK):
        wide, part = flat[start : start + BLOCK], narrow[start : start + BLOCK]
        part[:] = wide
        if wide.itemsize > part.itemsize:
            part[part != wide] = ID_LIMIT
    return narrow


def as_list(ids: Any, name: str) -> list[int]:
    return list(chain.from_iterable(in_blocks(ids, name=name)))


def in_blocks(ids: Any, row: int | None = None, name: str = "ids") -> Iterator[list[int]]:
    """One row of ids as plain ints, `BLOCK` at a time."""
    for number, items in enumerate(_items(ids, name if row is None else f"row {row}")):
        try:
            block = list(map(operator.index, items))
        except TypeError:
            for index, item in enumerate(items, number * BLOCK):
                as_id(item, f" at {place_of(index, row)}")
            raise
        yield block


def _items(ids: Any, what: str) -> Iterator[list[Any]]:
    array = as_array(ids)
    if array is not None:
        if array.ndim > 1:
            raise InputError(
                f"{what} must have one dimension, not the shape {array.shape}; "
                "decode_batch takes a table with a row for each text"
            )
        if array.ndim == 1:
            return (array[at : at + BLOCK].tolist() for at in range(0, len(array), BLOCK))
        ids = array.item()
    if isinstance(ids, str) or not isinstance(ids, Iterable):
        raise InputTypeError(f"{what} must be a sequence of integers, not {type(ids).__name__}")
    items = iter(ids)
    return iter(lambda: list(islice(items, BLOCK)), [])


def as_id(item: Any, where: str = "") -> int:
    try:
        return operator.index(item)
    except TypeError:
        raise InputTypeError(
            f"the id{where} must be an integer, not {type(item).__name__}"
        ) from None
