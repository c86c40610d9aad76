"""A loaded `.model` file: its pieces, and the text of a row of them."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from operator import index
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokenloom._util.lazy import cached_property
from tokenloom.compat.sentencepiece._errors import IdError, ProcessorError
from tokenloom.compiler.engine import Compiled
from tokenloom.compiler.stages import normalize
from tokenloom.decoding import Detokenizer
from tokenloom.encoding.core import Core
from tokenloom.errors import FormatError, InputError, InputTypeError, UnsupportedError
from tokenloom.formats import sentencepiece
from tokenloom.formats.sentencepiece import PieceType
from tokenloom.spec import SentencePieceDecoder, SentencePieceNormalizer

_INVALID_BYTES = dict.fromkeys(range(0xDC80, 0xDD00), "\ufffd")
"""For text decoded with "surrogateescape". sentencepiece gives one U+FFFD for each bad byte."""


class Aligned(NamedTuple):
    """Pieces, each with the characters of `text` that it stands for."""

    text: str
    ids: list[int]
    pieces: list[str]
    spans: list[tuple[int, int]]


class Model:
    def __init__(self, data: bytes, where: str) -> None:
        self.data = data
        try:
            self.spec = sentencepiece.read(data, where)
            self.core = Core(Compiled(self.spec))
        except (FormatError, UnsupportedError) as error:
            raise ProcessorError(str(error)) from None
        self.call = self.core.call(add_special=False, parse_special=False)
        self.size = len(self.spec.model.pieces)
        settings = self.spec.settings
        self.unk_id = settings.unk_id or 0
        roles = settings.bos_id, next(iter(settings.eos_ids), None), settings.pad_id
        self.bos_id, self.eos_id, self.pad_id = (-1 if id is None else id for id in roles)

    @cached_property
    def proto(self) -> Any:
        return sentencepiece.parse(self.data)

    @cached_property
    def pieces(self) -> list[str]:
        return [text or "" for text in self.spec.model.pieces.texts()]

    @cached_property
    def piece_array(self) -> NDArray[Any]:
        return np.array(self.pieces, object)

    @cached_property
    def scores(self) -> list[float]:
        return [piece.score for piece in self.proto.pieces]

    @cached_property
    def types(self) -> list[int]:
        return [piece.type for piece in self.proto.pieces]

    def id_of(self, piece: Any) -> int:
        if not isinstance(piece, str | bytes):
            raise InputTypeError(f"a piece must be str or bytes, not {type(piece).__name__}")
        id = self.spec.model.pieces.find(piece)
        return self.unk_id if id is None else id

    def checked_ids(self, ids: Any) -> list[int]:
        given = ids.tolist() if hasattr(ids, "tolist") else ids
        try:
            checked = [index(id) for id in given]
        except TypeError:
            raise InputTypeError(f"ids must be a row of integers, not {ids!r:.60}") from None
        if checked and not (min(checked) >= 0 and max(checked) < self.size):
            wrong = next(id for id in checked if not 0 <= id < self.size)
            raise IdError(f"the id {wrong} is out of range: the model has {self.size} pieces")
        return checked

    def text_of(self, row: Any) -> str:
        """The text of ids, or of pieces."""
        ids = row
        if is_pieces(row):
            ids = list(map(self.id_of, row))
            if self.unk_id in ids:
                return self.denormalized(self.decoded(row).text)
        try:
            text = self._detokenizer.decode(ids, skip_special=True)
        except InputError:
            return self.decoded(ids).text  # This raises as sentencepiece does.
        # The detokenizer replaces bad bytes in Python's way, and joins bytes over a control piece.
        if "\ufffd" in text or (not text.isascii() and self._may_interrupt_bytes(ids)):
            return self.denormalized(self.decoded(ids).text)
        return text

    def decoded(self, row: Any) -> Aligned:
        """The text before it is denormalized, and the part of it that each piece gives."""
        if is_pieces(row):
            ids = list(map(self.id_of, row))
            pieces = [piece if isinstance(piece, str) else text_in(piece) for piece in row]
        else:
            ids = self.checked_ids(row)
            pieces = [self.pieces[id] for id in ids]
        surfaces = list(self._surfaces(ids, pieces))
        ends = list(accumulate(map(len, surfaces)))
        return Aligned("".join(surfaces), ids, pieces, list(zip([0, *ends], ends, strict=False)))

    def denormalized(self, text: str) -> str:
        rules = self.proto.denormalizer.charsmap
        return normalize([map_only(rules)], [text])[0] if rules else text

    @cached_property
    def _detokenizer(self) -> Detokenizer:
        return Detokenizer(self.spec)

    def _may_interrupt_bytes(self, ids: Any) -> bool:
        inner = list(ids)[1:-1] if self.proto.trainer.byte_fallback else ()
        return not self._detokenizer.special_ids.isdisjoint(map(int, inner))

    def _surfaces(self, ids: list[int], pieces: list[str]) -> Iterator[str]:
        decoder = (self.spec.decoders or ())[0]
        assert isinstance(decoder, SentencePieceDecoder)
        strips = decoder.strip != "never"
        rows = zip(ids, pieces, strict=True)
        for is_byte, run in groupby(rows, lambda row: self.types[row[0]] == PieceType.BYTE):
            if is_byte:
                strips = False
                yield from _byte_surfaces([piece for _, piece in run])
                continue
            for id, piece in run:
                if self.types[id] == PieceType.CONTROL:
                    surface = ""
                elif id == self.unk_id:
                    surface = decoder.unk_surface if piece == decoder.unk_piece else piece
                else:
                    surface = (piece.removeprefix("▁") if strips else piece).replace("▁", " ")
                    strips = strips and decoder.strip == "until_text"
                strips = strips and not surface
                yield surface


def _byte_surfaces(pieces: Sequence[str]) -> Iterator[str]:
    """The last byte of a character gives all of it."""
    for char in bytes(int(piece[3:5], 16) for piece in pieces).decode(errors="surrogateescape"):
        yield from [""] * (len(char.encode(errors="surrogateescape")) - 1)
        yield char.translate(_INVALID_BYTES)


def map_only(charsmap: bytes) -> SentencePieceNormalizer:
    """A normalizer that does nothing of its own to spaces."""
    return SentencePieceNormalizer(charsmap, (), False, False, space=" ")


def text_in(data: bytes) -> str:
    return data.decode(errors="surrogateescape").translate(_INVALID_BYTES)


def is_pieces(row: Any) -> bool:
    return not hasattr(row, "dtype") and len(row) > 0 and isinstance(row[0], str | bytes)
