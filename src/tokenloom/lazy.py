"""What is built or imported on first use, kept from hanging a forked child.

A child has only the thread that forked. It would wait for ever on a lock that another one held.
"""

import os
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")

# All that a tokenizer imports late in order to encode, decode or be pickled.
_LATE_MODULES = ("chat", "chunking", "decoding", "formats.pickled", "inputs", "stream", "tokens")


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


def _finish_imports() -> None:
    """Python locks a module while a thread imports it. After this, none can be in the middle."""
    if len(sys._current_frames()) > 1:
        for name in _LATE_MODULES:
            import_module(f"tokenloom.{name}")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_finish_imports)
