"""A progress bar that appears only when work turns out to be long."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tokenloom.documents.sources import Source

_QUIET_SECONDS = 1.0


class LateBar(ExitStack):
    """Shown if standard error is a terminal that has been quiet for a while. It leaves no trace."""

    def __init__(self, sources: Sequence[Source]) -> None:
        super().__init__()
        self._sources = sources
        self._is_wanted = sys.stderr is not None and sys.stderr.isatty()
        self._report: Callable[[int, int], None] | None = None
        self._quiet_since = time.monotonic()

    def report(self, bytes_done: int, tokens: int) -> None:
        if self._report is None:
            if not self._is_wanted or time.monotonic() - self._quiet_since < _QUIET_SECONDS:
                return
            from tokenloom.corpus.progress import progress_bar

            bar = progress_bar(self._sources, shown=True, transient=True)
            self._report = self.enter_context(bar).report
        self._report(bytes_done, tokens)

    def make_way(self) -> None:
        """Call this before writing to the terminal."""
        self.close()
        self._report = None
        self._quiet_since = time.monotonic()
