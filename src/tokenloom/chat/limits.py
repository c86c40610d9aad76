"""Stops a template that would run away with time or memory.

Each value that a template makes is measured, and must be small enough to write out. So a step
starts from values of bounded size. `output_limits` judges the few steps that can make far more.
"""

import operator
import time
from collections.abc import Iterable, MappingView
from functools import reduce
from itertools import chain
from typing import Any

from jinja2.exceptions import SecurityError

SOURCE_CHARACTERS = 2**18
SECONDS = 10.0
CHARACTERS = 2**26
ALL_CHARACTERS = 2**30
LEVELS = 100
INTEGER_BITS = 2**14
ITEM_CHARACTERS = 16
"""What an item of a list or dict counts for, beside its content."""
_SIZES_KEPT = 256

TEXTS = (str, bytes)
LISTS = (list, tuple)
_COLLECTIONS: tuple[type[Any], ...] = (list, tuple, dict, set, MappingView)


class LimitError(SecurityError):
    """A template has passed a limit. `Template.render` reports it, with the place."""


class Budget:
    """What one rendering has used."""

    def __init__(self, seconds: float | None = None) -> None:
        self._seconds = SECONDS if seconds is None else min(seconds, SECONDS)
        self.calls = 0
        """How many are under way."""
        self._started = time.thread_time()
        self._deadline = time.monotonic() + self._seconds
        self._characters = 0
        # Without this, a list that grows with each message would be measured anew each time.
        self._recent: dict[int, tuple[object, int, int]] = {}

    def check_time(self) -> None:
        """A busy machine must not fail a rendering, but the clock of CPU time is slow to read."""
        if time.monotonic() > self._deadline:
            left = self._seconds - (time.thread_time() - self._started)
            if left <= 0:
                raise LimitError(f"it ran for more than {self._seconds:g} seconds of CPU time")
            self._deadline = time.monotonic() + left

    def allow(self, value: Any) -> Any:
        """Takes account of a value that the template has made."""
        self.check_time()
        if isinstance(value, TEXTS):
            check_size(len(value))
            self._characters += len(value)
            if self._characters > ALL_CHARACTERS:
                raise LimitError(f"it makes more than {ALL_CHARACTERS:,} characters in all")
        elif isinstance(value, _COLLECTIONS):
            self._remember(value, *self._measure(value))
        return value

    def add(self, terms: tuple[Any, ...]) -> Any:
        """A whole chain of `+`."""
        if isinstance(terms[0], TEXTS):
            check_size(sum(map(operator.length_hint, terms)))
        elif isinstance(terms[0], LISTS):
            self.check_time()
            sizes, levels = zip(*map(self._measure, terms), strict=True)
            check_size(sum(sizes))
            return self._remember(reduce(operator.add, terms), sum(sizes), max(levels))
        return self.allow(reduce(operator.add, terms))

    def _measure(self, value: Any, outer_levels: int = 0) -> tuple[int, int]:
        """Its size and levels. What it holds twice counts twice, as it would when written."""
        if isinstance(value, TEXTS):
            return len(value), 0
        if not isinstance(value, _COLLECTIONS):
            return value.bit_length() // 3 if isinstance(value, int) else 0, 0
        if known := self._recent.get(id(value)):
            return known[1:]
        check_levels(outer_levels + 1)
        size, levels = ITEM_CHARACTERS * len(value), 0
        for item in chain(value, value.values()) if isinstance(value, dict) else value:
            item_size, item_levels = self._measure(item, outer_levels + 1)
            size, levels = size + item_size, max(levels, item_levels)
            check_size(size)
        check_levels(levels + 1)
        return size, levels + 1

    def _remember(self, value: Any, size: int, levels: int) -> Any:
        if len(self._recent) >= _SIZES_KEPT:
            del self._recent[next(iter(self._recent))]
        self._recent[id(value)] = value, size, levels
        return value


def check_size(size: int) -> None:
    if size > CHARACTERS:
        raise LimitError(f"it makes a text or list larger than {CHARACTERS:,} characters")


def check_levels(levels: int) -> None:
    if levels > LEVELS:
        raise LimitError(f"it nests more than {LEVELS} levels deep")


def joined(parts: Iterable[str]) -> str:
    kept, size = [], 0
    for part in parts:
        kept.append(part)
        size += len(part)
        if size > CHARACTERS:
            break
    check_size(size)
    return "".join(kept)
