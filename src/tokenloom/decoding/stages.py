"""Each decoder as a step that takes tokens one at a time, for whole texts and streams alike.

Bytes that are no valid UTF-8 become whatever the codec error handler `errors` makes of them.
"""

import codecs
import re
from collections.abc import Callable
from itertools import groupby

from tokenloom import spec
from tokenloom._kernel import Pieces, Strings

CLEANUPS = (
    (" .", "."),
    (" ?", "?"),
    (" !", "!"),
    (" ,", ","),
    (" ' ", "'"),
    (" n't", "n't"),
    (" 'm", "'m"),
    (" do not", " don't"),
    (" 's", "'s"),
    (" 've", "'ve"),
    (" 're", "'re"),
)
_BYTE_PIECE = re.compile("<0x([0-9A-Fa-f+][0-9A-Fa-f])>")
_ALPHABET = {
    ord(char): byte
    for byte, char in enumerate(Pieces(Strings([bytes(range(256))])).to_printable().text(0) or "")
}


class LiteralText(str):
    """The text of an added token, which no decoder edits."""


Token = list[str]
"""A token's text, in parts that are plain or `LiteralText`. Neighbouring plain parts are joined."""
Edit = Callable[[str], str]


def edited(token: Token, edit: Edit) -> Token:
    return [part if isinstance(part, LiteralText) else edit(part) for part in token]


def joined(parts: list[str]) -> Token:
    token: Token = []
    for literal, run in groupby(parts, lambda part: isinstance(part, LiteralText)):
        texts = list(run)
        token += texts if literal else ["".join(texts)]
    return token or [""]


def cleaned(text: str) -> str:
    for target, content in CLEANUPS:
        text = text.replace(target, content)
    return text


class Step:
    def push(self, token: Token) -> list[Token]:
        raise NotImplementedError

    def finish(self) -> list[Token]:
        return []


class Edits(Step):
    """One edit for the first token, and one for the rest."""

    def __init__(self, first: Edit, rest: Edit | None = None) -> None:
        self._next = first
        self._rest = rest or first

    def push(self, token: Token) -> list[Token]:
        edit, self._next = self._next, self._rest
        return [edited(token, edit)]


class Fuse(Step):
    def __init__(self) -> None:
        self._parts: list[str] = []

    def push(self, token: Token) -> list[Token]:
        self._parts += token
        return []

    def finish(self) -> list[Token]:
        return [joined(self._parts)]


class ByteLevel(Step):
    """Gives fragments of one text, so a `Fuse` belongs after it."""

    def __init__(self, errors: str) -> None:
        self._utf8 = codecs.getincrementaldecoder("utf-8")(errors)

    def push(self, token: Token) -> list[Token]:
        fragments: list[Token] = []
        for part in token:
            if isinstance(part, LiteralText):
                fragments += [*self.finish(), [part]]
            elif all(ord(char) in _ALPHABET for char in part):
                fragments.append([self._utf8.decode(part.translate(_ALPHABET).encode("latin-1"))])
            else:
                fragments.append([self._utf8.decode(part.encode(errors="surrogateescape"))])
        return fragments

    def finish(self) -> list[Token]:
        return [[self._utf8.decode(b"", final=True)]]


class ByteFallback(Step):
    """Makes one token of each run of byte pieces; if `eager`, several that join to it."""

    def __init__(self, errors: str, eager: bool) -> None:
        self._utf8 = codecs.getincrementaldecoder("utf-8")(errors)
        self._eager = eager
        self._run: list[str] = []

    def push(self, token: Token) -> list[Token]:
        plain = len(token) == 1 and not isinstance(token[0], LiteralText)
        if not (plain and (piece := _BYTE_PIECE.fullmatch(token[0]))):
            return [*self.finish(), token]
        text = self._utf8.decode(bytes([int(piece[1], 16)]))
        self._run.append("" if self._eager else text)
        return [[text]] if self._eager else []

    def finish(self) -> list[Token]:
        run, self._run = self._run, []
        return [["".join(run) + self._utf8.decode(b"", final=True)]] if run else []


class WordPiece(Step):
    def __init__(self, stage: spec.WordPieceDecoder) -> None:
        self._prefix = stage.prefix
        self._clean: Edit = cleaned if stage.cleanup else str
        self._first = True

    def push(self, token: Token) -> list[Token]:
        first, self._first = self._first, False
        head, *rest = token
        if first:
            return [edited(token, self._clean)]
        spaced = head[len(self._prefix) :] if head.startswith(self._prefix) else " " + head
        if not isinstance(head, LiteralText):
            return [edited([spaced, *rest], self._clean)]
        space = [] if self._clean(spaced) == head else [" "]
        return [space + edited(token, self._clean)]


class EndOfWord(Step):
    """The last token is decoded differently, so each waits for the next.

    If `eager`, only the part that could still change waits.
    """

    def __init__(self, suffix: str, eager: bool) -> None:
        self._suffix = suffix
        self._eager = eager
        self._waiting: list[Token] = []

    def push(self, token: Token) -> list[Token]:
        ready = self._release(" ")
        if self._eager and len(token) == 1:
            (part,) = token
            cut = -1 if isinstance(part, LiteralText) else part.find(self._suffix)
            ready.append(token if cut < 0 else [part[:cut]])
            self._waiting = [] if cut < 0 else [[part[cut:]]]
        else:
            self._waiting = [token]
        return ready

    def finish(self) -> list[Token]:
        return self._release("")

    def _release(self, content: str) -> list[Token]:
        edit = replacer(self._suffix, content)
        return [edited(token, edit) for token in self._waiting]


class CTC(Step):
    """The blank and the word delimiter do their work even where they are added tokens."""

    def __init__(self, stage: spec.CTC) -> None:
        self._stage = stage
        self._previous: str | None = None

    def push(self, token: Token) -> list[Token]:
        previous, self._previous = self._previous, "".join(token)
        if previous == self._previous:
            return []
        markers = (self._stage.pad_token, self._stage.word_delimiter_token)
        token = joined([str(part) if part in markers else part for part in token])
        token = edited(token, self._edit)
        return [token] if any(token) else []

    def _edit(self, text: str) -> str:
        text = text.replace(self._stage.pad_token, "")
        if self._stage.cleanup:
            return cleaned(text).replace(self._stage.word_delimiter_token, " ")
        return text


class Strip(Step):
    def __init__(self, stage: spec.StripDecoder) -> None:
        self._stage = stage

    def push(self, token: Token) -> list[Token]:
        content, start, stop = self._stage.content, self._stage.start, self._stage.stop
        token = list(token)
        if not isinstance(head := token[0], LiteralText):
            token[0] = head[:start].lstrip(content) + head[start:]
        if not isinstance(tail := token[-1], LiteralText):
            cut = max(len(tail) - stop, 0)
            token[-1] = tail[:cut] + tail[cut:].rstrip(content)
        return [token]


class StripFragments(Step):
    """Strips the front of one text that comes in fragments."""

    def __init__(self, stage: spec.StripDecoder) -> None:
        self._content = stage.content
        self._left = stage.start

    def push(self, token: Token) -> list[Token]:
        parts = []
        for part in token:
            if self._left and not isinstance(part, LiteralText):
                kept = part[: self._left].lstrip(self._content) + part[self._left :]
                self._left -= len(part) - len(kept)
                part = kept
            if part:
                self._left = 0
            parts.append(part)
        return [parts]


def replacer(target: str, content: str) -> Edit:
    return lambda text: text.replace(target, content)
