"""Cuts text into parts that fit a number of tokens.

A part's tokens differ from those that it has within the whole text. So the offsets of one encoding
only suggest where to cut, and each part is then counted alone.
"""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokenloom._kernel import Breaks
from tokenloom._util.arguments import check_choice, check_text, checked_count
from tokenloom.encoding.batches import batch_of
from tokenloom.encoding.core import Core
from tokenloom.errors import InputError

_WORD_START = re.compile(r"(?<=\S) |(?<=\n)")
_JOINED = re.compile(
    "\r\n|[\ud800-\udbff][\udc00-\udfff]|\u200d.|.[\u200d\U0001f3fb-\U0001f3ff]", re.DOTALL
)
_LONGEST_CLUSTER = 32
_CHARACTERS_PER_TOKEN = 6
"""More than most text has. It only decides how much text is tried first."""


class Chunk(NamedTuple):
    """`text` is the whole text's `[start:end]`. `count` includes tokens such as BOS."""

    text: str
    start: int
    end: int
    count: int  # type: ignore[assignment]


def chunk(core: Core, text: str, max_tokens: int, *, overlap: int) -> list[Chunk]:
    limit = _Limit(core, text, max_tokens)
    overlap = checked_count(overlap, "overlap", lowest=0)
    if overlap and overlap >= limit.room:
        raise InputError(
            f"overlap must be less than the {limit.room} tokens of text that a chunk holds, "
            f"not {overlap}"
        )
    if len(text) <= _CHARACTERS_PER_TOKEN * limit.room:
        count = limit.count(text)
        if count <= limit.max_tokens:
            return [Chunk(text, 0, len(text), count)] if text else []
    return list(_Cutter(core, text, limit).chunks(overlap))


def truncate(core: Core, text: str, max_tokens: int, *, side: str) -> str:
    limit = _Limit(core, text, max_tokens)
    check_choice(side, "side", ("left", "right"))
    # Only the end that is kept gets encoded, with a margin for the tokens that its edge changes.
    size = _CHARACTERS_PER_TOKEN * (limit.room + 64)
    while True:
        kept = text[:size] if side == "right" else text[-size:]
        count = limit.count(kept)
        if size >= len(text) or count > limit.max_tokens + 32:
            break
        size *= 4
    if count <= limit.max_tokens:
        return text
    parts = _prefixes if side == "right" else _suffixes
    candidates = parts(kept, _offsets(core, kept), limit.room)
    return next((part for part in candidates if limit.count(part) <= limit.max_tokens), "")


def _prefixes(text: str, offsets: NDArray[np.int32], most: int) -> Iterator[str]:
    """The starts of the text that end between two tokens, from `most` tokens down to one."""
    starts, ends = offsets.T
    for tokens in range(most, 0, -1):
        yield text[: min(ends[tokens - 1], starts[tokens])]


def _suffixes(text: str, offsets: NDArray[np.int32], most: int) -> Iterator[str]:
    """The same for the ends of the text."""
    starts, ends = offsets.T
    for tokens in range(most, 0, -1):
        suffix = text[max(starts[-tokens], ends[-tokens - 1]) :]
        yield suffix
        yield suffix.removeprefix(" ")  # Some tokenizers add a space of their own.


def _offsets(core: Core, text: str) -> NDArray[np.int32]:
    call = core.call(add_special=False, parse_special=False)
    return batch_of(call, [text], offsets=True).offsets


class _Limit:
    """A limit of tokens, as `added` for the template's own and `room` for those of the text."""

    def __init__(self, core: Core, text: str, max_tokens: int) -> None:
        check_text(text)
        self.max_tokens = checked_count(max_tokens, "max_tokens", lowest=0)
        self.count = core.call(add_special=True, parse_special=False).count
        self.added = self.count("")
        self.room = self.max_tokens - self.added
        if self.room < 0:
            raise InputError(
                f"max_tokens={max_tokens} is less than the {self.added} that the tokenizer adds "
                "to every text"
            )


class _Cutter:
    def __init__(self, core: Core, text: str, limit: _Limit) -> None:
        self._text = text
        self._limit = limit
        self._breaks = Breaks(text, _offsets(core, text))

    def chunks(self, overlap: int) -> Iterator[Chunk]:
        start = done = 0
        while done < len(self._text):
            # The overlap gives way where it leaves no room for the next character.
            found = self._fit(start, done) or self._fit(done, done) or self._smallest(done)
            yield found
            done = found.end
            start = self._shared_from(found, overlap) if overlap else done

    def _fit(self, start: int, done: int) -> Chunk | None:
        """A chunk from `start` that ends past `done`, where the chunk before it ended.

        A candidate that is too long when counted alone shrinks by its excess, and is tried again.
        """
        room = self._limit.room
        furthest = max(self._breaks.reach(start, room), done + 1)
        while furthest > done:
            end = self._breaks.best_end(done, furthest, room) or self._character_end(done, furthest)
            part = self._text[start:end]
            count = self._limit.count(part)
            if count <= self._limit.max_tokens:
                return Chunk(part, start, end, count)
            room -= count - self._limit.max_tokens
            reach = self._breaks.reach(start, room)
            furthest = min(reach, end - 1) if reach > done else (done + end) // 2
        return None

    def _smallest(self, start: int) -> Chunk:
        """A character that does not fit alone may still fit as the start of a longer token."""
        for end in range(start + 2, min(start + _LONGEST_CLUSTER, len(self._text)) + 1):
            count = self._limit.count(self._text[start:end])
            if count <= self._limit.max_tokens:
                return Chunk(self._text[start:end], start, end, count)
        char = self._text[start]
        raise InputError(
            f"max_tokens={self._limit.max_tokens} is too small for the character {char!r} at "
            f"position {start}, which needs {self._limit.count(char)}"
        )

    def _character_end(self, floor: int, furthest: int) -> int:
        ends = range(furthest, max(floor, furthest - _LONGEST_CLUSTER), -1)
        return next((end for end in ends if not _within_cluster(self._text, end)), furthest)

    def _shared_from(self, last: Chunk, overlap: int) -> int:
        """Where the next chunk starts: with a word if possible, and always after `last` does."""
        start = max(self._breaks.reach(last.end, -overlap), last.start + 1)
        while (start := self._next_start(start, last.end)) < last.end:
            shared = self._limit.count(self._text[start : last.end]) - self._limit.added
            if shared <= overlap:
                return start
            start = max(self._breaks.reach(start, shared - overlap), start + 1)
        return last.end

    def _next_start(self, start: int, end: int) -> int:
        word = _WORD_START.search(self._text, start, end)
        starts = range(word.start() if word and word.start() < end else start, end)
        return next((at for at in starts if not _within_cluster(self._text, at)), end)


def _within_cluster(text: str, at: int) -> bool:
    """Whether a cut would part an accent from its letter, CR from LF, or any such pair."""
    return unicodedata.category(text[at])[0] == "M" or bool(_JOINED.match(text, at - 1))
