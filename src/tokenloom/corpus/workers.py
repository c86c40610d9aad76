"""Runs a function of a tokenizer over the pieces of a corpus: on threads, but in order."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from typing import Any, Generic, TypeVar

from tokenloom.config import default_threads
from tokenloom.corpus.pieces import Piece
from tokenloom.documents import streams
from tokenloom.errors import TokenloomError
from tokenloom.tokenizer import Tokenizer

Label = TypeVar("Label")
Result = TypeVar("Result")

# Pieces are read ahead only while they hold less than this, which bounds the memory in use.
_BYTES_IN_FLIGHT = 64 << 20
_PIECE_OVERHEAD_BYTES = 4096
_BYTES_KEPT_FREE = 16 << 20


def map_pieces(
    function: Callable[[Piece, Tokenizer], Result],
    tok: Tokenizer,
    pieces: Iterable[tuple[Label, Piece]],
    *,
    workers: int | None,
) -> Generator[tuple[Label, Result], None, None]:
    """`PieceThreads.map`, on threads of its own."""
    with closing(PieceThreads(workers or default_threads())) as threads:
        yield from threads.map(function, tok, pieces)


class PieceThreads:
    """Several readers may share these, so that all threads are busy until the last file ends."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._pool = ThreadPoolExecutor(count, "tokenloom")
        self._readers: set[object] = set()
        # glibc keeps twice as much free memory as the largest buffer that it has unmapped. Without
        # this one, which is never touched, each piece's buffers would be fresh pages again.
        bytes(_BYTES_KEPT_FREE // 2)

    def close(self) -> None:
        self._pool.shutdown(wait=False)

    def map(
        self,
        function: Callable[[Piece, Tokenizer], Result],
        tok: Tokenizer,
        pieces: Iterable[tuple[Label, Piece]],
    ) -> Generator[tuple[Label, Result], None, None]:
        """Each piece's label, with `function(piece, tok)`.

        Of several errors, the first in the input's order is raised.
        """
        if self._count == 1:
            yield from ((label, function(piece, tok)) for label, piece in pieces)
            return
        pending: deque[_Group[Label]] = deque()
        self._readers.add(reader := object())
        try:
            for group in _groups(pieces):
                if isinstance(group, TokenloomError):
                    while pending:
                        yield from pending.popleft().results()
                    raise group
                if len(self._readers) < self._count:
                    group.future = self._pool.submit(group.run, function, tok)
                    pending.append(group)
                    while self._is_full(pending):
                        yield from pending.popleft().results()
                else:  # there is a reader for each core, and handing work over would only cost
                    while pending:
                        yield from pending.popleft().results()
                    yield from zip(group.labels, group.run(function, tok), strict=True)
            while pending:
                yield from pending.popleft().results()
        finally:
            self._readers.discard(reader)
            for waiting in pending:
                waiting.future.cancel()

    def _is_full(self, pending: deque[_Group[Any]]) -> bool:
        readers, held = len(self._readers), sum(group.size for group in pending)
        return len(pending) * readers > 3 * self._count or held * readers > _BYTES_IN_FLIGHT


class _Group(Generic[Label]):
    def __init__(self) -> None:
        self.labels: list[Label] = []
        self.pieces: list[Piece] = []
        self.size = 0
        self.future: Future[list[Any]] = Future()

    def add(self, label: Label, piece: Piece) -> None:
        self.labels.append(label)
        self.pieces.append(piece)
        self.size += piece.size + _PIECE_OVERHEAD_BYTES

    def run(self, function: Callable[[Piece, Tokenizer], Result], tok: Tokenizer) -> list[Result]:
        return [function(piece, tok) for piece in self.pieces]

    def results(self) -> Iterator[tuple[Label, Any]]:
        return zip(self.labels, self.future.result(), strict=True)


def _groups(pieces: Iterable[tuple[Label, Piece]]) -> Iterator[_Group[Label] | TokenloomError]:
    """Groups small pieces. A reader's error is yielded, to wait its turn behind earlier groups."""
    group: _Group[Label] = _Group()
    try:
        for label, piece in pieces:
            group.add(label, piece)
            if group.size >= streams.BLOCK_BYTES // 2:
                yield group
                group = _Group()
    except TokenloomError as error:
        yield from (group, error)
    else:
        yield group
