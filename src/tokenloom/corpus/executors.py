"""Runs tasks on an executor, or on this process's threads, and gets the tokenizer to them."""

from __future__ import annotations

import hashlib
import pickle
import queue
import socket
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from tokenloom.corpus.storage.paths import StoragePath, unique_name
from tokenloom.errors import AccessError, TokenloomError
from tokenloom.tokenizer import Tokenizer

Item = TypeVar("Item")
Result = TypeVar("Result")

# An executor does not say how many tasks it runs at once. Tasks are small, so more do no harm.
_ASSUMED_WORKERS = 1024
_TOKENIZERS_KEPT = 4


class Workers:
    """Without an executor they are threads, and a single one is the calling thread."""

    def __init__(self, count: int | None, executor: Executor | None = None) -> None:
        self.count = count or _ASSUMED_WORKERS
        self.is_counted = count is not None
        self.executor = executor
        self.stopping = threading.Event()
        """Tells this process's long tasks that nobody waits for them any more."""

    def run(
        self, tasks: Iterable[tuple[Item, Callable[[], Result]]]
    ) -> Generator[tuple[Item, Result], None, None]:
        """Each task's label, which stays in this process, with its result, as they finish.

        Of several errors, that of the first task is raised, however many workers there are.
        """
        if self.executor is not None:
            yield from _run_on(self.executor, tasks, 2 * self.count)
        elif self.count == 1:
            yield from ((label, task()) for label, task in tasks)
        else:
            self.stopping.clear()
            with ThreadPoolExecutor(self.count, "tokenloom") as threads:
                try:
                    yield from _run_on(threads, tasks, 2 * self.count, are_ours=True)
                finally:
                    self.stopping.set()

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """In order. Many items share a task."""
        step = max(len(items) // (4 * self.count), 1)
        starts = range(0, len(items), step)
        tasks = ((start, partial(_each, function, items[start : start + step])) for start in starts)
        with closing(self.run(tasks)) as finished:
            results = dict(finished)
        return [result for start in starts for result in results[start]]


def _each(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    return [function(item) for item in items]


def _run_on(
    executor: Executor,
    tasks: Iterable[tuple[Item, Callable[[], Result]]],
    window: int,
    *,
    are_ours: bool = False,
) -> Iterator[tuple[Item, Result]]:
    """Keeps `window` tasks submitted. The work for each does not grow with their number."""
    waiting = enumerate(tasks)
    running: dict[Future[Result], tuple[int, Item]] = {}
    finished: queue.SimpleQueue[Future[Result]] = queue.SimpleQueue()
    failure: Exception | None = None
    try:
        while True:
            while not failure and len(running) < window and (upcoming := next(waiting, None)):
                number, (label, task) = upcoming
                with _blaming_workers(unless=are_ours):
                    future = executor.submit(task)
                running[future] = number, label
                future.add_done_callback(finished.put)
            if not running:
                break
            if (future := _next_of(finished)) not in running:
                continue
            number, label = running.pop(future)
            try:
                with _blaming_workers(unless=are_ours):
                    result = future.result()
            except Exception as error:
                failure = error
                for later in [each for each, (place, _) in running.items() if place > number]:
                    later.cancel()
                    del running[later]
            else:
                yield label, result
    finally:
        for future in running:
            future.cancel()
    if failure:
        raise failure


def _next_of(finished: queue.SimpleQueue[Item]) -> Item:
    """Wakes now and then, since a Ctrl-C that comes just before a wait does not end the wait."""
    while True:
        with suppress(queue.Empty):
            return finished.get(timeout=0.1)


@contextmanager
def _blaming_workers(*, unless: bool) -> Iterator[None]:
    """Each executor has errors of its own, for a lost worker or a task that it cannot unpickle."""
    try:
        yield
    except Exception as error:
        is_from_storage = isinstance(error, OSError) and not isinstance(error, ConnectionError)
        if unless or is_from_storage or isinstance(error, TokenloomError | MemoryError):
            raise
        cause = " ".join(str(error).split()) or type(error).__name__
        raise AccessError(
            f"the workers failed ({cause}); once that is mended, the same command resumes"
        ) from error


@contextmanager
def needing_access(*failures: type[Exception]) -> Iterator[None]:
    """On a worker, around what fails in these ways if it cannot reach the caller's files."""
    try:
        yield
    except failures as error:
        raise AccessError(
            "workers need access to the inputs and the output, at the same paths or URLs, "
            f"but on {socket.gethostname()}: {error}"
        ) from error


class SharedTokenizer:
    """Goes with a task in place of the tokenizer, which each process reads once from a file."""

    def __init__(self, tok: Tokenizer) -> None:
        self._tok: Tokenizer | None = tok
        self._file: tuple[StoragePath, str] | None = None

    def store_in(self, folder: StoragePath) -> None:
        """For tasks that may leave this process."""
        path, pickled = folder / unique_name(), pickle.dumps(self._tok)
        with path.create() as file:
            file.write(pickled)
        self._file = path, hashlib.sha256(pickled).hexdigest()

    def __getstate__(self) -> dict[str, Any]:
        return {"_tok": None, "_file": self._file}

    def get(self) -> Tokenizer:
        if self._tok is not None:
            return self._tok
        assert self._file is not None
        path, digest = self._file
        with _received_lock:
            if digest not in _received:
                pickled = path.read()
                # Unpickling runs code, and others may be able to write to the folder.
                if hashlib.sha256(pickled).hexdigest() != digest:
                    raise AccessError(f"{path} has changed since pack wrote it")
                if len(_received) == _TOKENIZERS_KEPT:
                    del _received[next(iter(_received))]
                _received[digest] = pickle.loads(pickled)
            return _received[digest]


_received: dict[str, Tokenizer] = {}
_received_lock = threading.Lock()
