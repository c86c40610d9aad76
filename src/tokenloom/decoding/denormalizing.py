"""The decoder of a SentencePiece model that has denormalization rules."""

import codecs

import numpy as np

from tokenloom.decoding.stages import LiteralText, Step, Token
from tokenloom.errors import FormatError
from tokenloom.spec import SentencePieceDecoder

_KEEP_BYTES = "surrogateescape"


class _CharacterMap:
    """sentencepiece's: the size of a double-array trie, the trie, and texts that end in a NUL."""

    def __init__(self, data: bytes) -> None:
        size = int.from_bytes(data[:4], "little")
        if not 4 <= size <= len(data) - 4:
            raise FormatError("the denormalization rules are damaged")
        self._units: list[int] = np.frombuffer(data, "<u4", size // 4, 4).tolist()
        self._texts = data[4 + size :] + b"\0"

    def longest(self, data: bytes, start: int) -> tuple[int, bytes, bool]:
        """Where the longest rule ends, what it gives, and whether more text could change that."""
        end, text = start + 1, data[start : start + 1]
        node = self._children(0)
        for at in range(start, len(data)):
            node ^= data[at]
            unit = self._unit(node)
            if unit & 0x800000FF != data[at] or not data[at]:
                return end, text, False
            node ^= self._children(node)
            if unit & 0x100:  # A rule ends here.
                offset = self._unit(node) & 0x7FFFFFFF
                end, text = at + 1, self._texts[offset : self._texts.find(0, offset)]
        return end, text, True

    def _unit(self, node: int) -> int:
        return self._units[node] if node < len(self._units) else 0

    def _children(self, node: int) -> int:
        unit = self._unit(node)
        return unit >> 10 << (8 if unit & 0x200 else 0)


class StripFirstMark(Step):
    def __init__(self, stage: SentencePieceDecoder) -> None:
        self._strips = stage.strip != "never"
        self._until_text = stage.strip == "until_text"

    def push(self, token: Token) -> list[Token]:
        (piece,) = token
        if self._strips and not isinstance(piece, LiteralText):
            piece = piece.removeprefix("▁")
        self._strips = self._strips and self._until_text and not piece
        return [[piece]]


class Denormalize(Step):
    """Takes fragments of one text, and holds back what a longer rule might still match."""

    def __init__(self, stage: SentencePieceDecoder) -> None:
        self._map = _CharacterMap(stage.denormalization)
        self._unk_surface = stage.unk_surface
        self._utf8 = codecs.getincrementaldecoder("utf-8")(_KEEP_BYTES)
        self._held = b""

    def push(self, token: Token) -> list[Token]:
        fragments: list[Token] = []
        for part in token:
            if isinstance(part, LiteralText) and part != self._unk_surface:
                fragments += [*self.finish(), [part]]
            else:
                self._held += part.encode(errors=_KEEP_BYTES)
                fragments.append([self._release(is_last=False)])
        return fragments

    def finish(self) -> list[Token]:
        return [[self._release(is_last=True)]]

    def _release(self, is_last: bool) -> str:
        data, at, texts = self._held, 0, []
        while at < len(data):
            end, text, is_open = self._map.longest(data, at)
            if is_open and not is_last:
                break
            at = end
            texts.append(text)
        self._held = data[at:]
        return self._utf8.decode(b"".join(texts), is_last)
