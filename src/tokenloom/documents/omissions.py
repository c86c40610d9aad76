"""What a listing has left out of its folders, counted by reason."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Literal

Reason = Literal[
    "hidden", "excluded", "ignored", "special", "binary", "archive", "metadata", "other_split"
]

_WORDS: dict[Reason, str] = {
    "hidden": "as hidden",
    "excluded": "by --exclude",
    "ignored": "by .gitignore",
    "special": "as neither file nor folder",
    "binary": "as binary",
    "archive": "as archives among other files",
    "metadata": "as a data set's card or metadata",
    "other_split": "as not in the split",
}
_EXAMPLES = 3


class Omissions:
    """A folder that is left out whole counts once, since it is never listed."""

    def __init__(self) -> None:
        self.counts: Counter[Reason] = Counter()
        self._examples: dict[Reason, list[str]] = {}

    def add(self, reason: Reason, name: str) -> None:
        self.counts[reason] += 1
        if self.counts[reason] <= _EXAMPLES:
            self._examples.setdefault(reason, []).append(name)

    def update(self, other: Omissions) -> None:
        self.counts.update(other.counts)
        for reason, names in other._examples.items():
            self._examples[reason] = [*self._examples.get(reason, []), *names][:_EXAMPLES]

    def describe(self) -> Iterator[str]:
        for reason, words in _WORDS.items():
            if count := self.counts[reason]:
                yield f"left out {count:,} {words}: {some_of(self._examples[reason], count)}"


def some_of(names: list[str], count: int) -> str:
    """The names are quoted, because a file's name may hold commands for a terminal."""
    return ", ".join(map(repr, names[:_EXAMPLES])) + ", ..." * (count > _EXAMPLES)
