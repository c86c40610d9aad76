"""Stretches of text in alternating colours, for notebooks and terminals.

The text stays text: nothing in it can act as markup, command a terminal, or hide.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from html import escape
from itertools import cycle, groupby
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from rich.text import Text

# Each span sets both its colours, so that it reads the same on a light and a dark page.
_BACKGROUNDS = ("#bfdbfe", "#fde68a", "#bbf7d0", "#fecdd3", "#ddd6fe")
_FAINT_BACKGROUNDS = ("#e5e7eb", "#d1d5db")
_INK = "#111827"
_FAINT_INK = "#6b7280"

_WHITESPACE = {" ": "·", "\t": "→", "\n": "↵"}
_BLOCK_STYLE = "font-family:monospace;line-height:1.7;white-space:pre-wrap;overflow-wrap:anywhere"


class Span(NamedTuple):
    """In `text`, Python's "surrogateescape" can stand for bytes that are not UTF-8."""

    text: str
    title: str = ""
    """What a notebook shows under the pointer."""
    faint: bool = False
    """Grey rather than coloured."""


def html(spans: Iterable[Span]) -> str:
    """One element, which needs no style sheet or script."""
    body = "".join(_element(span, background) for span, background in _coloured(spans))
    return f'<div style="{_BLOCK_STYLE}">{body}</div>'


def styled(spans: Iterable[Span]) -> Text:
    from rich.text import Text

    return Text(overflow="fold").join(styled_apart(spans))


def styled_apart(spans: Iterable[Span]) -> Iterator[Text]:
    """Each span that has any text, on its own."""
    from rich.text import Text

    for span, background in _coloured(spans):
        text = Text()
        for run, is_mark in _runs(span.text):
            text.append(run, f"{_FAINT_INK if is_mark or span.faint else _INK} on {background}")
        yield text


def _element(span: Span, background: str) -> str:
    content = "".join(
        f'<span style="color:{_FAINT_INK}">{escape(run)}</span>' if is_mark else escape(run)
        for run, is_mark in _runs(span.text)
    )
    title = "".join(char if char.isprintable() else _escaped(char) for char in span.title)
    tooltip = f' title="{escape(title)}"' if title else ""
    ink = _FAINT_INK if span.faint else _INK
    return f'<span{tooltip} style="color:{ink};background:{background}">{content}</span>'


def _coloured(spans: Iterable[Span]) -> Iterator[tuple[Span, str]]:
    strong, faint = cycle(_BACKGROUNDS), cycle(_FAINT_BACKGROUNDS)
    return ((span, next(faint if span.faint else strong)) for span in spans if span.text)


def _runs(text: str) -> Iterator[tuple[str, bool]]:
    """What to show, and whether it is marks that stand for invisible characters."""
    for is_mark, chars in groupby(text, lambda char: char == " " or not char.isprintable()):
        run = "".join(chars)
        yield ("".join(map(_mark, run)) if is_mark else run), is_mark


def _mark(char: str) -> str:
    return (_WHITESPACE.get(char) or _escaped(char)) + "\n" * (char == "\n")


def _escaped(char: str) -> str:
    if "\udc80" <= char <= "\udcff":
        return f"\\x{ord(char) & 0xFF:02x}"
    # Above ASCII, \xNN is kept for bytes.
    return f"\\u{ord(char):04x}" if "\x80" <= char <= "\xff" else ascii(char)[1:-1]
