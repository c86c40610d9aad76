"""Sets of code points, and tables from code points to small numbers, both held as ranges."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

CODE_LIMIT = 0x110000

Codes = NDArray[np.uint32]
Mask = NDArray[np.bool_]


class CharSet:
    """An immutable set of code points."""

    __slots__ = ("_packed",)

    def __init__(self, bounds: ArrayLike = ()) -> None:
        """`bounds` rises strictly, and gives in turn the first code point in and the first out."""
        self._packed = np.asarray(bounds, dtype=np.uint32).tobytes()

    @classmethod
    def of(cls, characters: str) -> CharSet:
        codes = set(map(ord, characters))
        return cls(sorted(codes ^ {code + 1 for code in codes}))

    @classmethod
    def between(cls, first: int, last: int) -> CharSet:
        """The code points from `first` to `last`, both included."""
        return cls((first, last + 1) if first <= last else ())

    @property
    def bounds(self) -> Codes:
        return np.frombuffer(self._packed, dtype=np.uint32)

    def holds(self, codes: Codes) -> Mask:
        """Which of `codes` are members."""
        return (self.bounds.searchsorted(codes, side="right") & 1).astype(np.bool_)

    def __contains__(self, code: int) -> bool:
        return bool(self.bounds.searchsorted(code, side="right") & 1)

    def __or__(self, other: CharSet) -> CharSet:
        if not (self and other):
            return self or other
        return _combine(self, other, np.logical_or)

    def __and__(self, other: CharSet) -> CharSet:
        return _combine(self, other, np.logical_and)

    def __sub__(self, other: CharSet) -> CharSet:
        return _combine(self, other, np.greater)

    def __invert__(self) -> CharSet:
        return EVERYTHING - self

    def __bool__(self) -> bool:
        return bool(self._packed)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CharSet) and self._packed == other._packed

    def __hash__(self) -> int:
        return hash(self._packed)

    def __repr__(self) -> str:
        ranges = self.bounds.reshape(-1, 2).tolist()
        shown = " ".join(f"{first:04X}-{end - 1:04X}" for first, end in ranges[:6])
        return f"<CharSet {shown}{' ...' if len(ranges) > 6 else ''}>"


EVERYTHING = CharSet((0, CODE_LIMIT))


class CodeTable(NamedTuple):
    """Code points from `starts[i]` up to `starts[i + 1]` have `values[i]`. `starts[0]` is 0."""

    starts: Codes
    values: NDArray[np.uint8]

    def merged(self) -> CodeTable:
        """The same table, with no two equal values in a row."""
        keep = _run_heads(self.values)
        return CodeTable(self.starts[keep], self.values[keep])

    def where(self, wanted: Iterable[int]) -> CharSet:
        """The code points whose value is one of `wanted`."""
        chosen = np.zeros(256, dtype=np.bool_)
        chosen[list(wanted)] = True
        return _from_ranges(self.starts, chosen[self.values])


def code_table(bits: Iterable[tuple[int, CharSet]]) -> CodeTable:
    """The table in which each number is ORed into the values of the members of its set."""
    pairs = list(bits)
    starts = range_starts(members for _, members in pairs)
    values = np.zeros(len(starts), dtype=np.uint8)
    for bit, members in pairs:
        values[members.holds(starts)] |= np.uint8(bit)
    return CodeTable(starts, values).merged()


def range_starts(sets: Iterable[CharSet]) -> Codes:
    """Cuts the code points into ranges that no set divides, and gives the first of each."""
    bounds: Codes = np.concatenate([EVERYTHING.bounds, *(members.bounds for members in sets)])
    # Not np.unique, whose first call imports numpy.ma.
    bounds.sort(kind="stable")
    return bounds[_run_heads(bounds)][:-1]


# A pattern tends to repeat the same large class several times.
@lru_cache(maxsize=256)
def _combine(left: CharSet, right: CharSet, rule: Callable[[Mask, Mask], Mask]) -> CharSet:
    starts = range_starts([left, right])
    return _from_ranges(starts, rule(left.holds(starts), right.holds(starts)))


def _run_heads(values: NDArray[np.generic]) -> Mask:
    heads = np.ones(len(values), dtype=np.bool_)
    heads[1:] = values[1:] != values[:-1]
    return heads


def _from_ranges(starts: Codes, inside: Mask) -> CharSet:
    changes = _run_heads(inside)
    changes[0] = inside[0]
    bounds = starts[changes]
    return CharSet(np.append(bounds, np.uint32(CODE_LIMIT)) if inside[-1] else bounds)
