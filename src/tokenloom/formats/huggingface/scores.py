"""Writes Unigram scores for a parser that does not round correctly.

tokenizers reads a number's digits as an integer, converts that to a double, and divides by a power
of ten. So the shortest decimal of a double may come back one bit off, which is enough to change
ids, and a few doubles cannot be written at all.
"""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from tokenloom.formats.json_tables import read_table


def format_scores(scores: NDArray[np.float64]) -> list[str]:
    """For each score a decimal that tokenizers reads as that score, or else the shortest."""
    values: list[float] = scores.tolist()
    decimals = [repr(value) for value in values]
    wrong = np.flatnonzero(parse_scores(decimals) != scores).tolist()
    searches = {index: _other_decimals(values[index]) for index in wrong}
    while searches:
        tries = {index: text for index, rest in searches.items() if (text := next(rest, None))}
        for (index, text), parsed in zip(
            tries.items(), parse_scores([*tries.values()]), strict=True
        ):
            if parsed == values[index]:
                decimals[index] = text
        searches = {index: searches[index] for index in tries if decimals[index] != tries[index]}
    return decimals


def parse_scores(decimals: list[str]) -> NDArray[np.float64]:
    """As tokenizers reads them."""
    return read_table(f"[{','.join(decimals)}]".encode(), "n")[1]


def _neighbourhood(value: float) -> tuple[float, ...]:
    return value, math.nextafter(value, math.inf), math.nextafter(value, -math.inf)


def _other_decimals(value: float) -> Iterator[str]:
    # A score that was misread from a file is best written as that file wrote it.
    yield from map(repr, _neighbourhood(value)[1:])
    sign = "-" if value < 0 else ""
    magnitude = math.floor(math.log10(abs(value)))
    for places in range(14 - magnitude, 20 - magnitude):
        for digits in _neighbourhood(float(Fraction(abs(value)) * Fraction(10) ** places)):
            yield f"{sign}{round(digits)}e{-places}"
