"""A lazy attribute that is safe across a fork, because it has no lock.

A child has only the thread that forked. It would wait for ever on a lock that another one held.
"""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class cached_property(Generic[Value]):
    """As in `functools`, but without the lock that it has there before Python 3.12.

    Threads that come at the same time each compute a value, and all get the first.
    """

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: Any, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        value: Value = vars(instance).setdefault(self._name, self._compute(instance))
        return value
