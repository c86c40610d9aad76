"""What the `train`, `extend` and `prune` commands share: options and progress."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from tokenloom.cli.parameters import Option
from tokenloom.cli.terminal import say, warnings_as_lines
from tokenloom.errors import AccessError

if TYPE_CHECKING:
    from tokenloom.training.options import Progress

Out = Annotated[
    Path,
    Option("--out", "-o", metavar="PATH", help="A folder, or a .json, .tiktoken or .model file."),
]
VocabSize = Annotated[
    int, Option(min=1, metavar="N", help="How many tokens, special ones included.")
]
MinFrequency = Annotated[
    int, Option(min=0, metavar="N", help="Learn nothing that occurs fewer times.")
]
MaxTokenLength = Annotated[
    int | None,
    Option(
        min=2, metavar="N", help="The longest new token, in characters, or bytes if byte-level."
    ),
]
MaxWords = Annotated[
    int,
    Option(min=2, metavar="N", help="Beyond this many distinct words, forget the rarest."),
]


def check_writable(path: Path, overwrite: bool) -> None:
    """A path that cannot be written should be found out before the training, not after."""
    from tokenloom.saving.targets import check_target

    existing = next(place for place in (path, *path.absolute().parents) if place.exists())
    is_one_file = path.suffix in (".json", ".tiktoken", ".model")
    if not existing.is_dir() and (existing != path or not is_one_file):
        raise AccessError(f"{path}: cannot be written: {existing} is not a folder")
    if not os.access(existing, os.W_OK):
        raise AccessError(f"{path}: cannot be written: permission denied")
    check_target(path, overwrite=overwrite)


@contextmanager
def shown_progress() -> Iterator[Progress]:
    """Bars on a terminal, and elsewhere a line for each stage. Warnings follow as plain lines."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    bars = progress.Progress(
        "{task.description:<9}",
        progress.BarColumn(),
        "{task.completed:,}",
        progress.TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    tasks: dict[str, progress.TaskID] = {}

    def show(stage: str, done: int, total: int | None) -> None:
        if stage not in tasks:
            for earlier in bars.tasks:
                bars.update(earlier.id, total=earlier.completed)
            tasks[stage] = bars.add_task(stage, total=total)
            if bars.disable:
                say(f"{stage}...")
        bars.update(tasks[stage], completed=done, total=total)

    with warnings_as_lines(), bars:
        yield show
