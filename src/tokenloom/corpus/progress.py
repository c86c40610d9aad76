"""A progress bar on standard error, with speed, tokens and time left."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tokenloom.documents.sources import Source


class Progress:
    """Any thread may report to it. Without a bar it only counts."""

    def __init__(self, bar: Any = None, total: int | None = None) -> None:
        self._bar = bar
        self._task = bar and bar.add_task("", total=total, tokens=0)
        self._done = self._tokens = 0
        self._lock = threading.RLock()

    def report(self, bytes_done: int, tokens: int) -> None:
        with self._lock:
            if self._bar and not self._done:  # what was done before the bar says nothing of speed
                self._bar.reset(self._task, completed=bytes_done, tokens=tokens)
            self._done, self._tokens = bytes_done, tokens
            if self._bar:
                self._bar.update(self._task, completed=bytes_done, tokens=tokens)

    def advance(self, more_bytes: int, more_tokens: int) -> None:
        with self._lock:
            self.report(self._done + more_bytes, self._tokens + more_tokens)

    def stage(self, name: str, total: int | None) -> None:
        """Starts again, for work of so many bytes."""
        self._done = 0
        if self._bar:
            self._bar.remove_task(self._task)
            self._task = self._bar.add_task(name, total=total, tokens=self._tokens)


@contextmanager
def progress_bar(
    sources: Sequence[Source], *, shown: bool, transient: bool = False
) -> Iterator[Progress]:
    if not shown:
        yield Progress()
        return

    from rich import progress
    from rich.console import Console

    sizes = [source.size for source in sources if source.size is not None]
    bar = progress.Progress(
        progress.BarColumn(bar_width=20),
        progress.DownloadColumn(),
        progress.TransferSpeedColumn(),
        progress.TextColumn("{task.fields[tokens]:,} tokens"),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
        progress.TextColumn("{task.description}"),
        console=Console(stderr=True),
        refresh_per_second=2,
        redirect_stdout=False,
        transient=transient,
    )
    with bar:
        yield Progress(bar, sum(sizes) if len(sizes) == len(sources) else None)
