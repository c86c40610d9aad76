"""The forms that results take on standard output: named values, JSON, and lines in colour."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from tokenloom.cli.terminal import escape, write

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text


def report(lines: Mapping[str, str]) -> None:
    width = max(map(len, lines))
    write("".join(f"{name:<{width}}  {escape(value)}\n" for name, value in lines.items()))


def write_json(value: object) -> None:
    """On one line and in ASCII, which is safe on a terminal."""
    write(json.dumps(value) + "\n")


def write_styled(console: Console, lines: Iterable[Text]) -> None:
    """Rich chooses the colours that the output can take, if any, and `write` does the writing."""
    for line in lines:
        with console.capture() as captured:
            console.print(line, soft_wrap=True)
        write(captured.get())
