"""The forms in which sentencepiece returns pieces with their places: protos and offset mappings."""

import sys
from functools import cache
from itertools import accumulate
from typing import Any

from tokenloom.compat.sentencepiece._model import Aligned, Model
from tokenloom.formats.protos import Schema, message_classes
from tokenloom.formats.sentencepiece import PieceType

_SCHEMA: Schema = {
    "SentencePiece": [
        (1, "piece", "string", ""),
        (2, "id", "uint32", "0"),
        (3, "surface", "string", ""),
        (4, "begin", "uint32", "0"),
        (5, "end", "uint32", "0"),
    ],
    "SentencePieceText": [
        (1, "text", "string", ""),
        (2, "pieces", "SentencePiece[]", None),
        (3, "score", "float", "0"),
    ],
    "NBestSentencePieceText": [(1, "nbests", "SentencePieceText[]", None)],
}


@cache
def _classes() -> dict[str, Any]:
    return message_classes(_SCHEMA)


def _message(name: str, **fields: Any) -> Any:
    """Of sentencepiece's own class if the program has imported that, and so may compare with it."""
    theirs = sys.modules.get("sentencepiece.sentencepiece_pb2")
    return (getattr(theirs, name) if theirs else _classes()[name])(**fields)


def as_proto(aligned: Aligned, encoded_by: Model | None = None) -> Any:
    """From encoding, the bytes before the last of a character have no surface at all."""
    proto = _message("SentencePieceText", text=aligned.text)
    places, missing = byte_positions(aligned.text), 0
    for id, piece, (start, end) in zip(aligned.ids, aligned.pieces, aligned.spans, strict=True):
        surface: str | None = aligned.text[start:end]
        if encoded_by and encoded_by.types[id] == PieceType.BYTE:
            missing = (missing or _size_from_lead(int(piece[3:5], 16))) - 1
            surface = None if missing else surface
        proto.pieces.add(piece=piece, id=id, surface=surface, begin=places[start], end=places[end])
    return proto


def as_nbest_proto(protos: list[Any], scores: list[float]) -> Any:
    for proto, score in zip(protos, scores, strict=True):
        proto.score = score
    return _message("NBestSentencePieceText", nbests=protos)


def as_offset_mapping(aligned: Aligned, in_bytes: bool) -> dict[str, Any]:
    text, ids, pieces, spans = aligned
    if not in_bytes:
        return {"ids": ids, "pieces": pieces, "offsets": spans}
    places = byte_positions(text)
    offsets = [(places[start], places[end]) for start, end in spans]
    return {"ids": ids, "pieces": list(map(str.encode, pieces)), "offsets": offsets}


def byte_positions(text: str) -> range | list[int]:
    """Where each character starts in the text's UTF-8, and then where the last one ends."""
    if text.isascii():
        return range(len(text) + 1)
    return [0, *accumulate(map(len, map(str.encode, text)))]


def _size_from_lead(byte: int) -> int:
    return 1 + (byte >= 0xC0) + (byte >= 0xE0) + (byte >= 0xF0)
