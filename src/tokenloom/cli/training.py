"""What the `train` and `extend` commands share: options, progress and the closing report."""

from __future__ import annotations

import heapq
import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tokenloom.cli.terminal import say
from tokenloom.errors import AccessError

if TYPE_CHECKING:
    from tokenloom.tokenizer import Tokenizer
    from tokenloom.training.options import Progress

MAX_WORDS = 10_000_000

Out = Annotated[
    Path,
    typer.Option("--out", "-o", metavar="PATH", help="A folder, or a file that ends in .json."),
]
MinFrequency = Annotated[
    int, typer.Option(min=0, metavar="N", help="Learn nothing that occurs fewer times.")
]
MaxTokenLength = Annotated[
    int | None,
    typer.Option(min=2, metavar="N", help="In characters, or bytes if byte-level."),
]
MaxWords = Annotated[
    int,
    typer.Option(min=2, metavar="N", help="Beyond this many distinct words, forget the rarest."),
]

_SAMPLE_SIZE = 1 << 20
_EXCERPT_SIZE = 1 << 14
_LONGEST_LISTED = 5
_LONGEST_SHOWN = 40


class Sample:
    """Passes documents on, and keeps the starts of some, spread evenly over all of them."""

    def __init__(self, documents: Iterable[str | bytes]) -> None:
        self._documents = documents
        self._texts: list[str] = []

    def __iter__(self) -> Iterator[str]:
        stride, size = 1, 0
        for index, document in enumerate(self._documents):
            text = document if isinstance(document, str) else document.decode()
            if index % stride == 0:
                self._texts.append(text[:_EXCERPT_SIZE])
                size += len(self._texts[-1]) + 1
                if size > _SAMPLE_SIZE:
                    del self._texts[1::2]
                    stride, size = stride * 2, sum(len(kept) + 1 for kept in self._texts)
            yield text

    def bytes_a_token(self, tok: Tokenizer) -> float:
        size = sum(len(text.encode("utf-8", "surrogatepass")) for text in self._texts)
        return size / max(1, int(tok.count_batch(self._texts, add_special=False).sum()))


def check_writable(path: Path) -> None:
    """A path that cannot be written should be found out before the training, not after."""
    existing = next(place for place in (path, *path.absolute().parents) if place.exists())
    if not existing.is_dir() and (existing != path or path.suffix not in (".json", ".tiktoken")):
        raise AccessError(f"{path}: cannot be written: {existing} is not a folder")
    if not os.access(existing, os.W_OK):
        raise AccessError(f"{path}: cannot be written: permission denied")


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

    with warnings.catch_warnings(record=True) as caught, bars:
        warnings.simplefilter("always", UserWarning)
        yield show
    for warning in caught:
        say(f"tokenloom: warning: {warning.message}")


def longest_tokens(tok: Tokenizer, first_id: int = 0) -> str:
    special = set(tok.special_tokens.values())
    ids = sorted(id for id in tok.vocab.values() if id >= first_id and id not in special)
    longest = heapq.nlargest(_LONGEST_LISTED, map(tok.token_bytes, ids), key=len)
    texts = (token.decode(errors="replace") for token in longest)
    return " ".join(
        repr(text[:_LONGEST_SHOWN]) + "..." * (len(text) > _LONGEST_SHOWN) for text in texts
    )
