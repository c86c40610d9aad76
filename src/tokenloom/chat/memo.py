"""Remembers what has been worked out about a template, in bounded memory."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Memo(Generic[Value]):
    """It forgets everything when it is full. An error is never remembered."""

    def __init__(self, size: int = 4096) -> None:
        self._size = size
        self._values: dict[Hashable, Value] = {}

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        try:
            return self._values[key]
        except KeyError:
            pass
        value = compute()
        if len(self._values) >= self._size:
            self._values.clear()
        self._values[key] = value
        return value
