"""SentencePiece `.model` files, as sentencepiece 0.2.3 reads them."""

from collections import Counter
from enum import IntEnum
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokenloom._kernel import Pieces, Strings
from tokenloom._util.file_checks import check_count, located
from tokenloom.errors import FormatError, UnsupportedError
from tokenloom.formats.protos import Schema, message_classes
from tokenloom.spec import (
    BPE,
    AddedToken,
    Model,
    Normalizer,
    Pattern,
    Prepend,
    Replace,
    SentencePieceDecoder,
    SentencePieceNormalizer,
    Settings,
    Spec,
    Unigram,
    WordLevel,
)
from tokenloom.spec.ranked import merges_by_score
from tokenloom.spec.vocabulary import checked_text


class PieceType(IntEnum):
    """GGUF numbers its token types in the same way."""

    NORMAL = 1
    UNKNOWN = 2
    CONTROL = 3
    USER_DEFINED = 4
    UNUSED = 5
    BYTE = 6


class ModelType(IntEnum):
    UNIGRAM = 1
    BPE = 2
    WORD = 3
    CHAR = 4


# The fields that bear on encoding or that the writer sets, as (number, name, type, default).
_SCHEMA: Schema = {
    "Piece": [(1, "text", "bytes", ""), (2, "score", "float", "0"), (3, "type", "int32", "1")],
    "Trainer": [
        (3, "model_type", "int32", "1"),
        (4, "vocab_size", "int32", "8000"),
        (24, "treat_whitespace_as_suffix", "bool", "false"),
        (35, "byte_fallback", "bool", "false"),
        (40, "unk_id", "int32", "0"),
        (41, "bos_id", "int32", "1"),
        (42, "eos_id", "int32", "2"),
        (43, "pad_id", "int32", "-1"),
        (44, "unk_surface", "bytes", r" \342\201\207 "),
        (45, "unk_piece", "bytes", ""),
        (46, "bos_piece", "bytes", ""),
        (47, "eos_piece", "bytes", ""),
        (48, "pad_piece", "bytes", ""),
    ],
    "Normalizer": [
        (2, "charsmap", "bytes", ""),
        (3, "add_dummy_prefix", "bool", "true"),
        (4, "remove_extra_whitespaces", "bool", "true"),
        (5, "escape_whitespaces", "bool", "true"),
    ],
    "Model": [
        (1, "pieces", "Piece[]", None),
        (2, "trainer", "Trainer", None),
        (3, "normalizer", "Normalizer", None),
        (4, "self_test", "bytes", ""),
        (5, "denormalizer", "Normalizer", None),
    ],
}


class _Table(NamedTuple):
    pieces: Pieces
    scores: NDArray[np.float32]
    types: NDArray[np.int64]

    def of_type(self, type_: PieceType) -> dict[str, int]:
        ids = np.flatnonzero(self.types == type_).tolist()
        return {self.pieces.text(id) or "": id for id in ids}

    def control_id(self, text: bytes) -> int | None:
        id = self.pieces.find(text)
        return id if id is not None and self.types[id] == PieceType.CONTROL else None


@cache
def _message_class() -> Any:
    return message_classes(_SCHEMA)["Model"]


def parse(data: bytes) -> Any:
    """The message "Model". It keeps the fields that the schema leaves out."""
    from google.protobuf.message import DecodeError

    try:
        return _message_class().FromString(data)
    except DecodeError:
        raise FormatError("this SentencePiece model is damaged or cut off") from None


def user_defined(spec: Spec) -> list[str]:
    """The user-defined pieces of the file that a Spec came from."""
    source = spec.settings.sentencepiece_model
    pieces = parse(source).pieces if source else ()
    return [piece.text.decode() for piece in pieces if piece.type == PieceType.USER_DEFINED]


def read(data: bytes, where: str, *, first_pieces: tuple[str, ...] = ()) -> Spec:
    """`first_pieces` get the first ids, as in XLM-R. Any that the file lacks is added."""
    with located(where):
        proto = parse(data)
        if not (proto.HasField("trainer") and proto.HasField("normalizer")):
            raise FormatError("this SentencePiece model is cut off: its settings are missing")
        # In Protocol Buffers 2, a value that an enumeration lacks counts as not given.
        if proto.trainer.model_type not in list(ModelType):
            proto.trainer.model_type = ModelType.UNIGRAM
        return _spec(proto, _read_table(proto, first_pieces), data)


def _read_table(proto: Any, first_pieces: tuple[str, ...]) -> _Table:
    check_count(len(proto.pieces), "pieces")
    rows = [(piece.text, piece.score, piece.type) for piece in proto.pieces]
    if first := {text.encode(): (text.encode(), 0.0, PieceType.CONTROL) for text in first_pieces}:
        moved = {row[0]: row for row in rows if row[0] in first}
        if list(moved.values()) != rows[: len(moved)]:
            raise FormatError(f"its first pieces should be {b', '.join(moved).decode()}")
        rows[: len(moved)] = (first | moved).values()
    if not rows:
        raise FormatError("this SentencePiece model has no pieces")
    is_bpe = proto.trainer.model_type == ModelType.BPE
    texts, scores, types = zip(*rows, strict=True)
    table = _Table(checked_text(Pieces(Strings(texts))), np.array(scores, "f4"), np.array(types))
    table.types[(table.types < min(PieceType)) | (table.types > max(PieceType))] = PieceType.NORMAL
    if table.pieces.distinct < len(texts):
        raise FormatError(f"the piece {Counter(texts).most_common(1)[0][0]!r} is listed twice")
    # BPE only compares scores, so it can do with infinite ones.
    usable = ~np.isnan(table.scores) if is_bpe else np.isfinite(table.scores)
    if b"" in texts or not usable.all():
        raise FormatError("a piece is empty, or its score is not a number")
    if len(table.of_type(PieceType.UNKNOWN)) != 1:
        raise FormatError("a SentencePiece model must have one unknown piece")
    byte_pieces = {f"<0x{byte:02X}>" for byte in range(256) if proto.trainer.byte_fallback}
    if table.of_type(PieceType.BYTE).keys() != byte_pieces:
        raise FormatError("there must be 256 byte pieces with byte fallback, and none without")
    return table


def _spec(proto: Any, table: _Table, data: bytes) -> Spec:
    trainer, normalizer = proto.trainer, proto.normalizer
    ((unk_piece, unk_id),) = table.of_type(PieceType.UNKNOWN).items()
    user_defined = table.of_type(PieceType.USER_DEFINED)
    added = [AddedToken(id, text, True) for text, id in table.of_type(PieceType.CONTROL).items()]
    model: Model
    if trainer.model_type == ModelType.UNIGRAM:
        scores = _unigram_scores(table)
        model = Unigram(table.pieces, scores, unk_id, trainer.byte_fallback, float32_sums=True)
    elif trainer.model_type == ModelType.WORD:
        model = WordLevel(table.pieces, unk_piece, "▁", trainer.byte_fallback)
    else:
        model = _bpe(table, trainer, unk_piece)
        added += (
            AddedToken(id, text, normalized=True, verbatim=True)
            for text, id in user_defined.items()
        )
    eos_id = table.control_id(trainer.eos_piece or b"</s>")
    return Spec(
        model,
        normalizers=_normalizers(normalizer, trainer, tuple(user_defined)),
        added_tokens=tuple(added),
        decoders=(_decoder(proto, unk_piece),),
        settings=Settings(
            bos_id=table.control_id(trainer.bos_piece or b"<s>"),
            eos_ids=() if eos_id is None else (eos_id,),
            pad_id=table.control_id(trainer.pad_piece or b"<pad>"),
            unk_id=unk_id,
            sentencepiece_model=bytes(data),
        ),
    )


def _unigram_scores(table: _Table) -> NDArray[np.float64]:
    scores = np.where(table.types == PieceType.NORMAL, table.scores, -np.inf).astype(np.float64)
    for text, id in table.of_type(PieceType.USER_DEFINED).items():
        scores[id] = np.float32(0.1 * (len(text.encode()) - 1))
    return scores


def _bpe(table: _Table, trainer: Any, unk_piece: str) -> BPE:
    """A character model is a BPE with no merges."""
    unused = table.types == PieceType.UNUSED
    mergeable = ((table.types == PieceType.NORMAL) | unused) & (trainer.model_type == ModelType.BPE)
    merges, ranks = merges_by_score(table.pieces, table.scores, mergeable)
    if unused[merges].any():
        raise UnsupportedError("BPE merges through pieces marked as unused are not supported")
    for text in table.of_type(PieceType.CONTROL) | table.of_type(PieceType.UNUSED):
        if len(text) == 1:
            raise UnsupportedError(f"a reserved piece of one character, {text!r}, is not supported")
    return BPE(
        table.pieces, merges, ranks, unk_piece, fuse_unk=True, byte_fallback=trainer.byte_fallback
    )


def _normalizers(
    normalizer: Any, trainer: Any, protected: tuple[str, ...]
) -> tuple[Normalizer, ...]:
    stage = SentencePieceNormalizer(
        normalizer.charsmap,
        protected,
        normalizer.add_dummy_prefix,
        normalizer.remove_extra_whitespaces,
        trainer.treat_whitespace_as_suffix,
        "▁" if normalizer.escape_whitespaces else " ",
    )
    if stage.charsmap or stage.remove_extra_whitespaces or stage.whitespace_as_suffix:
        return (stage,)
    return space_marks(stage.add_dummy_prefix, stage.space)


def space_marks(prefix: bool, space: str = "▁") -> tuple[Normalizer, ...]:
    marking = Replace(Pattern(" ", "literal"), space)
    return (Prepend(space), marking) if prefix else (marking,)


def _decoder(proto: Any, unk_piece: str) -> SentencePieceDecoder:
    normalizer, rules = proto.normalizer, proto.denormalizer
    edits_spaces = rules.add_dummy_prefix or rules.remove_extra_whitespaces
    if rules.charsmap and (edits_spaces or rules.escape_whitespaces):
        raise UnsupportedError("a denormalizer that also adds or removes spaces is not supported")
    surface = proto.trainer.unk_surface.decode(errors="replace")
    if normalizer.remove_extra_whitespaces:
        return SentencePieceDecoder(unk_piece, surface, "until_text", rules.charsmap)
    return SentencePieceDecoder(
        unk_piece, surface, "first" if normalizer.add_dummy_prefix else "never", rules.charsmap
    )
