"""Recognises the chains of decoders that the kernel can run from a table.

In those, a token's bytes depend only on the token, and on whether it is the first or the last. So
decoding is copying each id's bytes from the table.
"""

import codecs
from collections.abc import Container
from typing import NamedTuple

from tokenloom import spec
from tokenloom._kernel import Rewrite, RewriteKind, TokenTable
from tokenloom.decoding.stages import CLEANUPS


class Layout(NamedTuple):
    """Edits for each token, then up to `strip_count` bytes to take off the front of the text."""

    rewrites: list[Rewrite]
    stripped: int = 0
    """The byte that is taken off."""
    strip_count: int = 0
    marks_last: bool = False
    """Whether the last token decodes differently, which a stream cannot know in time."""
    first_until_text: bool = False
    """Whether every token counts as the first until one gives text."""


def layout_of(decoders: tuple[spec.Decoder, ...] | None) -> Layout | None:
    """None for a chain that has to run stage by stage."""
    match decoders:
        case None:
            return Layout([Rewrite(RewriteKind.SPACE)])
        case [spec.WordPieceDecoder(prefix, cleanup)]:
            cleanups = [Rewrite(RewriteKind.REPLACE, *pair) for pair in CLEANUPS if cleanup]
            return Layout([Rewrite(RewriteKind.CONTINUE, prefix), *cleanups])
        case [spec.BPEDecoder(suffix)] if suffix:
            in_last = Rewrite(RewriteKind.REPLACE_IN_LAST, suffix, "")
            in_rest = Rewrite(RewriteKind.REPLACE_BEFORE_LAST, suffix, " ")
            return Layout([in_last, in_rest], marks_last=True)
        case [spec.SentencePieceDecoder(strip=strip, denormalization=b"")]:
            rewrites = [
                Rewrite(RewriteKind.BYTE_PIECE),
                Rewrite(RewriteKind.STRIP_FIRST, "" if strip == "never" else "▁"),
                Rewrite(RewriteKind.REPLACE, "▁", " "),
            ]
            return Layout(rewrites, first_until_text=strip == "until_text")
    return _joined_layout(list(decoders))


def _joined_layout(stages: list[spec.Decoder]) -> Layout | None:
    rewrites = []
    while stages and (edits := _replacements(stages[0])):
        rewrites += edits
        del stages[0]
    match stages:
        case [spec.ByteLevel(), *rest]:
            rewrites.append(Rewrite(RewriteKind.ALPHABET))
            stages = [spec.Fuse(), *rest]
        case [spec.ByteFallback(), *stages]:
            rewrites.append(Rewrite(RewriteKind.BYTE_PIECE))
    match stages:
        case [] | [spec.Fuse()]:
            return Layout(rewrites)
        case [spec.Fuse(), spec.StripDecoder(content, start, 0)] if content.isascii():
            return Layout(rewrites, ord(content), start)
    return None


def _replacements(stage: spec.Decoder) -> list[Rewrite]:
    match stage:
        case spec.Replace(spec.Pattern(target, "literal"), content) if target:
            return [Rewrite(RewriteKind.REPLACE, target, content)]
        case spec.Metaspace(marker, "never"):
            return [Rewrite(RewriteKind.REPLACE, marker, " ")]
        case spec.Metaspace(marker):
            return [
                Rewrite(RewriteKind.REPLACE_IN_FIRST, marker, ""),
                Rewrite(RewriteKind.REPLACE, marker, " "),
            ]
    return []


class TableReader:
    """Decodes ids as they come, and holds back only an unfinished character."""

    def __init__(self, table: TokenTable, layout: Layout, literal: Container[int]) -> None:
        self._table = table
        self._literal = literal
        self._first = True
        self._first_until_text = layout.first_until_text
        self._stripped = bytes([layout.stripped])
        self._strips_left = layout.strip_count
        self._unfinished = b""

    def push(self, id: int) -> str:
        data = self._table.decode_token(id, self._first) or b""
        self._first = self._first and self._first_until_text and not data
        while self._strips_left and data:
            if data.startswith(self._stripped) and id not in self._literal:
                data = data[1:]
                self._strips_left -= 1
            else:
                self._strips_left = 0
        data = self._unfinished + data
        text, used = codecs.utf_8_decode(data, "replace", False)
        self._unfinished = data[used:]
        return text

    def finish(self) -> str:
        return self._unfinished.decode(errors="replace")
