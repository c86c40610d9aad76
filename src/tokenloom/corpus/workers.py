"""Runs a function of a tokenizer over the pieces of a corpus: in parallel, but in order."""

from __future__ import annotations

import pickle
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, Generic, TypeVar

import xxhash

from tokenloom._util.lazy import cached_property
from tokenloom.config import default_threads
from tokenloom.corpus.pieces import Piece
from tokenloom.documents import streams
from tokenloom.errors import AccessError, TokenloomError
from tokenloom.tokenizer import Tokenizer

Label = TypeVar("Label")
Result = TypeVar("Result")

# Tasks are read ahead only while they hold less than this, which bounds the memory in use.
_BYTES_IN_FLIGHT = 64 << 20
_PIECE_OVERHEAD_BYTES = 4096
# A task that crosses to another process costs more to send, so it carries more.
_BLOCKS_IN_A_SENT_TASK = 2


def map_pieces(
    function: Callable[[Piece, Tokenizer], Result],
    tok: Tokenizer,
    pieces: Iterable[tuple[Label, Piece]],
    *,
    workers: int | None,
    executor: Executor | None = None,
) -> Generator[tuple[Label, Result], None, None]:
    """Each piece's label, which stays in this process, with `function(piece, tok)`.

    Without an executor the workers are threads. Of several errors, the first in the input's
    order is raised, however many workers there are.
    """
    workers = workers or default_threads()
    if executor is not None:
        task_bytes = _BLOCKS_IN_A_SENT_TASK * streams.BLOCK_BYTES
        with _blaming_workers():
            yield from _Pipeline(function, tok, executor, workers).run(pieces, task_bytes)
    elif workers == 1:
        yield from ((label, function(piece, tok)) for label, piece in pieces)
    else:
        threads = ThreadPoolExecutor(workers, "tokenloom")
        try:
            yield from _Pipeline(function, tok, threads, workers).run(
                pieces, streams.BLOCK_BYTES // 2
            )
        finally:
            threads.shutdown(wait=False)


@contextmanager
def _blaming_workers() -> Iterator[None]:
    """Each executor has errors of its own, for a lost worker or a task that it cannot unpickle."""
    try:
        yield
    except (TokenloomError, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split()) or type(error).__name__
        raise AccessError(
            f"the workers failed ({cause}); once that is mended, the same command resumes"
        ) from error


class _Task(Generic[Label]):
    def __init__(self) -> None:
        self.labels: list[Label] = []
        self.pieces: list[Piece] = []
        self.size = 0
        self.future: Future[list[Any] | None] = Future()

    def add(self, label: Label, piece: Piece) -> None:
        self.labels.append(label)
        self.pieces.append(piece)
        self.size += piece.size + _PIECE_OVERHEAD_BYTES


class _Pipeline(Generic[Result]):
    """Keeps an executor busy.

    A process keeps the tokenizer that it was sent, so most tasks only name it. A worker that lacks
    it, such as one that has just joined, returns None and gets the task again with the tokenizer.
    """

    def __init__(
        self,
        function: Callable[[Piece, Tokenizer], Result],
        tok: Tokenizer,
        executor: Executor,
        workers: int,
    ) -> None:
        self._function = function
        self._executor = executor
        self._workers = workers
        shipment = _Shipment(tok)
        self._by_name = _Parcel(shipment, enclosed=False)
        self._enclosed = _Parcel(shipment, enclosed=True)
        self._still_to_enclose = workers
        self._pending: deque[_Task[Any]] = deque()

    def run(
        self, pieces: Iterable[tuple[Label, Piece]], task_bytes: int
    ) -> Iterator[tuple[Label, Result]]:
        try:
            for task in _tasks(pieces, task_bytes):
                if isinstance(task, TokenloomError):
                    yield from self._drain()
                    raise task
                self._submit(task)
                self._pending.append(task)
                while self._is_full():
                    yield from self._oldest()
            yield from self._drain()
        finally:
            for waiting in self._pending:
                waiting.future.cancel()

    def _is_full(self) -> bool:
        held = sum(task.size for task in self._pending)
        return len(self._pending) > 3 * self._workers or held > _BYTES_IN_FLIGHT

    def _submit(self, task: _Task[Any]) -> None:
        parcel = self._enclosed if self._still_to_enclose > 0 else self._by_name
        self._still_to_enclose -= 1
        task.future = self._executor.submit(partial(_run, self._function, parcel, task.pieces))

    def _oldest(self) -> Iterator[tuple[Any, Result]]:
        task = self._pending[0]
        while (results := task.future.result()) is None:
            self._still_to_enclose = self._workers
            self._submit(task)
        self._pending.popleft()
        return zip(task.labels, results, strict=True)

    def _drain(self) -> Iterator[tuple[Any, Result]]:
        while self._pending:
            yield from self._oldest()


def _tasks(
    pieces: Iterable[tuple[Label, Piece]], task_bytes: int
) -> Iterator[_Task[Label] | TokenloomError]:
    """Groups small pieces. A reader's error is yielded, to wait its turn behind earlier tasks."""
    task: _Task[Label] = _Task()
    try:
        for label, piece in pieces:
            task.add(label, piece)
            if task.size >= task_bytes:
                yield task
                task = _Task()
    except TokenloomError as error:
        yield from (task, error)
    else:
        yield task


def _run(
    function: Callable[[Piece, Tokenizer], Result], parcel: _Parcel | _Arrival, pieces: list[Piece]
) -> list[Result] | None:
    tok = parcel.open()
    return None if tok is None else [function(piece, tok) for piece in pieces]


class _Shipment:
    """A tokenizer, which is pickled only if a task leaves this process, and then only once."""

    def __init__(self, tok: Tokenizer) -> None:
        self.tok = tok

    @cached_property
    def pickled(self) -> bytes:
        return pickle.dumps(self.tok)

    @cached_property
    def name(self) -> str:
        return xxhash.xxh3_128_hexdigest(self.pickled)


class _Parcel:
    """A tokenizer on its way to a worker. A thread gets it as it is; pickled, it is an _Arrival."""

    def __init__(self, shipment: _Shipment, *, enclosed: bool) -> None:
        self._shipment = shipment
        self._is_enclosed = enclosed

    def open(self) -> Tokenizer:
        return self._shipment.tok

    def __reduce__(self) -> tuple[Any, ...]:
        shipment = self._shipment
        return _Arrival, (shipment.name, shipment.pickled if self._is_enclosed else None)


class _Arrival:
    """Opened only by the task: a Dask scheduler unpickles tasks too, but needs no tokenizer."""

    def __init__(self, name: str, pickled: bytes | None) -> None:
        self._name = name
        self._pickled = pickled

    def open(self) -> Tokenizer | None:
        with _received_lock:
            if self._pickled is not None and self._name not in _received:
                if len(_received) == _TOKENIZERS_KEPT:
                    del _received[next(iter(_received))]
                _received[self._name] = pickle.loads(self._pickled)
            return _received.get(self._name)


_TOKENIZERS_KEPT = 4
_received: dict[str, Tokenizer] = {}
_received_lock = threading.Lock()
