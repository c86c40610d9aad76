"""A progress bar on standard error, with speed, tokens and time left."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from tokenloom.documents.sources import Source


@contextmanager
def progress_bar(
    sources: Sequence[Source], *, shown: bool, transient: bool = False
) -> Iterator[Callable[[int, int], None]]:
    """Gives a function to call with the bytes and the tokens that are done."""
    if not shown:
        yield _ignore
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
        console=Console(stderr=True),
        refresh_per_second=2,
        redirect_stdout=False,
        transient=transient,
    )
    task = bar.add_task("", total=sum(sizes) if len(sizes) == len(sources) else None, tokens=0)

    def report(done: int, tokens: int) -> None:
        if not bar.tasks[task].completed:  # what an earlier run did says nothing of the speed
            bar.reset(task, completed=done, tokens=tokens)
        bar.update(task, completed=done, tokens=tokens)

    with bar:
        yield report


def _ignore(done: int, tokens: int) -> None:
    pass
