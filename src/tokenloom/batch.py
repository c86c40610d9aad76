"""The ids of many texts, in one flat array."""

import operator
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tokenloom import _kernel
from tokenloom.errors import FormatError, InputError, check_version

ID_TYPES = tuple(map(np.dtype, ("uint32", "uint16", "int32", "int64")))

# In version 1 the ids are always uint32.
_PICKLE_VERSION = 2


class Batch:
    """What `Tokenizer.encode_batch` returns. Row `i` is `ids[starts[i]:starts[i + 1]]`."""

    __slots__ = ("_ids", "_offsets", "_starts", "_word_ids")

    def __init__(
        self,
        ids: NDArray[Any],
        starts: NDArray[np.int64],
        offsets: NDArray[np.int32] | None = None,
        word_ids: NDArray[np.int32] | None = None,
    ) -> None:
        self._ids = ids
        self._starts = starts
        self._offsets = offsets
        self._word_ids = word_ids

    @property
    def ids(self) -> NDArray[Any]:
        """The ids of all rows, one after the other, in the `dtype` that was asked for."""
        return self._ids

    @property
    def starts(self) -> NDArray[np.int64]:
        """Where each row starts in `ids`, and then where the last one ends."""
        return self._starts

    @property
    def offsets(self) -> NDArray[np.int32]:
        """For each id, where its token starts and ends, in characters of its row's text."""
        return _asked_for(self._offsets, "offsets")

    @property
    def word_ids(self) -> NDArray[np.int32]:
        """For each id, the number of its word within its row, or -1 for the template's tokens."""
        return _asked_for(self._word_ids, "word_ids")

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, row: int) -> NDArray[Any]:
        index = operator.index(row)
        if not -len(self) <= index < len(self):
            raise IndexError(f"there is no row {index} in a batch of {len(self)}")
        index %= len(self)
        return self._ids[self._starts[index] : self._starts[index + 1]]

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"<Batch of {len(self):,} rows and {len(self._ids):,} ids>"

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        """The rows as Arrow's `large_list<uint32>`, sharing such ids, or as the type asked for."""
        # Consumers trust the boundaries, so a later write to `starts` must not reach them.
        rows = _kernel.arrow_rows(self._ids, self._starts.copy(), requested_schema)
        # A request may go unmet, but pyarrow then fails. So where it is in use, it does the cast.
        if requested_schema is not None and (pyarrow := sys.modules.get("pyarrow")):
            rows = pyarrow.array(self).__arrow_c_array__(requested_schema)
        return rows

    def __getstate__(self) -> tuple[Any, ...]:
        return _PICKLE_VERSION, self._ids, self._starts, self._offsets, self._word_ids

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        check_version(state, _PICKLE_VERSION, "a pickled Batch")
        match state:
            case (1 | 2, ids, starts, offsets, words) if _are_sound(ids, starts, offsets, words):
                Batch.__init__(self, ids, starts, offsets, words)
            case _:
                raise FormatError("the pickled Batch is damaged")

    def tolist(self) -> list[list[int]]:
        """A list of ids for each row."""
        return _kernel.lists_of(self._ids, self._starts)


def _are_sound(ids: Any, starts: Any, offsets: Any, word_ids: Any) -> bool:
    def has_form(array: Any, dtype: DTypeLike, *shape: int) -> bool:
        return isinstance(array, np.ndarray) and array.dtype == dtype and array.shape == shape

    count, bounds = getattr(ids, "size", 0), getattr(starts, "size", 0)
    return (
        any(has_form(ids, dtype, count) for dtype in ID_TYPES)
        and has_form(starts, np.int64, max(bounds, 1))
        and (starts[0], starts[-1]) == (0, count)
        and bool(np.all(starts[:-1] <= starts[1:]))
        and (offsets is None or has_form(offsets, np.int32, count, 2))
        and (word_ids is None or has_form(word_ids, np.int32, count))
    )


def _asked_for(array: NDArray[np.int32] | None, name: str) -> NDArray[np.int32]:
    if array is None:
        raise MissingOffsetsError(f"this batch has no {name}; encode it with offsets=True")
    return array


class MissingOffsetsError(InputError, AttributeError):
    """Also an AttributeError, so that `hasattr(batch, "offsets")` works."""
