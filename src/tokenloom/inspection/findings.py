"""What `tokenloom check` reports."""

from collections.abc import Collection
from itertools import islice
from typing import Literal, NamedTuple

Level = Literal["error", "note"]
"""An error spoils a model. Sound models have notes too."""

_MOST_LISTED = 3


class Finding(NamedTuple):
    level: Level
    check: str
    message: str
    fix: str


def some_of(texts: Collection[str]) -> str:
    listed = ", ".join(map(repr, islice(texts, _MOST_LISTED)))
    more = len(texts) - _MOST_LISTED
    return f"{listed} and {more:,} more" if more > 0 else listed
