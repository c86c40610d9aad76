"""Writes SentencePiece `.model` files.

Everything that bears on ids comes from the Spec. If that was read from such a file, the file
supplies the rest: its trainer's settings, and the scores and types that a Spec has no use for.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenloom.formats.refusals import inexact
from tokenloom.formats.sentencepiece import ModelType, PieceType, parse, read, space_marks
from tokenloom.spec import (
    BPE,
    ByteLevel,
    Metaspace,
    Pattern,
    Precompiled,
    Prepend,
    SentencePieceNormalizer,
    Spec,
    Split,
    Unigram,
    WordLevel,
    WordPiece,
)
from tokenloom.spec.dummy_prefix import as_drop_prefix
from tokenloom.spec.ranked import canonical_merges
from tokenloom.spec.token_ids import unknown_id
from tokenloom.spec.vocabulary import Vocabulary

_Model = BPE | Unigram | WordLevel

_TARGET = "a SentencePiece model"
_BYTE_PIECES = frozenset(f"<0x{byte:02X}>" for byte in range(256))
_CUT_BEFORE_SPACES = Split(Pattern("▁+"), "MergedWithNext")


def write(spec: Spec, *, allow_inexact: bool = False) -> bytes:
    """Refuses, unless `allow_inexact`, where sentencepiece could give other ids."""
    model, texts = _model_and_texts(spec)
    source = spec.settings.sentencepiece_model or b""
    proto, doubts = parse(source), list[str]()
    old = {piece.text.decode(): piece for piece in proto.pieces}
    unk_id = unknown_id(model)
    if unk_id is None:
        unk_id = _add_unknown(spec, model, texts, doubts)
    types = _types(spec, model, texts, unk_id, {text: piece.type for text, piece in old.items()})
    normal = {text for text, type_ in zip(texts, types, strict=True) if type_ == PieceType.NORMAL}

    scores = np.array([old[text].score if text in old else 0 for text in texts], np.float32)
    is_normal = np.array(types) == PieceType.NORMAL
    model_type = ModelType.UNIGRAM if isinstance(model, Unigram) else ModelType.BPE
    if isinstance(model, Unigram):
        scores[is_normal] = model.scores[np.flatnonzero(is_normal)]
    elif isinstance(model, WordLevel):
        model_type = ModelType.WORD
    elif source and _has_same_merges(model, source):
        model_type = proto.trainer.model_type
    else:
        scores[is_normal] = _merge_scores(model, is_normal, doubts)
    if not source and not normal.union(" ").issuperset("".join(normal)):
        doubts.append("some of its pieces have a character that is no piece itself")

    user_defined = {
        t for t, type_ in zip(texts, types, strict=True) if type_ == PieceType.USER_DEFINED
    }
    normalizer = _normalizer(spec, user_defined, doubts)
    _check_cuts(spec, normal, doubts)
    _check_added_tokens(spec, doubts)
    if isinstance(model, BPE) and not (model.fuse_unk or model.byte_fallback):
        doubts.append("sentencepiece gives one unknown token for a run of unknown characters")
    if isinstance(model, Unigram) and model.longest_first:
        doubts.append("it breaks ties and scores unknown characters by a rule of its own")
    if doubts and not allow_inexact:
        raise inexact(_TARGET, doubts)

    _set_pieces(proto, list(zip(map(str.encode, texts), scores.tolist(), types, strict=True)))
    _set(proto.trainer, model_type=model_type, byte_fallback=model.byte_fallback)
    _set(proto.trainer, treat_whitespace_as_suffix=normalizer.whitespace_as_suffix)
    _set_roles(proto.trainer, spec, texts, unk_id)
    _set(
        proto.normalizer,
        charsmap=normalizer.charsmap,
        add_dummy_prefix=normalizer.add_dummy_prefix,
        remove_extra_whitespaces=normalizer.remove_extra_whitespaces,
        escape_whitespaces=normalizer.space == "▁",
    )
    return source if proto == parse(source) else bytes(proto.SerializeToString())


def _model_and_texts(spec: Spec) -> tuple[_Model, list[str]]:
    """Refuses what the format cannot hold at all."""
    model, vocabulary = spec.model, Vocabulary(spec)
    texts = [vocabulary.text_of(id) or "" for id in range(vocabulary.size)]
    is_own_word_model = isinstance(model, WordLevel) and model.word_mark and not model.segmenter
    if isinstance(model, WordPiece) or (isinstance(model, WordLevel) and not is_own_word_model):
        reason = f"its model is {type(model).__name__}, not BPE or Unigram"
    elif any(isinstance(stage, ByteLevel) for stage in (*spec.normalizers, *spec.pre_tokenizers)):
        reason = "it is byte-level; the kinds 'sentencepiece-bpe' and 'unigram' are not"
    elif isinstance(model, BPE) and (model.continuing_subword_prefix or model.end_of_word_suffix):
        reason = "its pieces have marks for their place in a word"
    elif "" in texts:
        reason = f"id {texts.index('')} has no token"
    elif len(set(texts)) < len(texts):
        reason = "two of its tokens have the same text"
    elif model.byte_fallback and not _BYTE_PIECES.issubset(texts):
        reason = "it falls back to bytes, but lacks some of the 256"
    elif not spec.settings.sentencepiece_model and any("\0" in text for text in texts):
        reason = "a piece has a NUL, which sentencepiece refuses or passes over"
    else:
        return model, texts
    raise inexact(_TARGET, [reason], can_go_on=False)


def _add_unknown(spec: Spec, model: _Model, texts: list[str], doubts: list[str]) -> int:
    """sentencepiece insists on an unknown piece, although byte fallback never needs it."""
    if not model.byte_fallback:
        doubts.append("it has no unknown token")
    if spec.settings.unk_id is not None:
        return spec.settings.unk_id
    name = "<unk>"
    while name in texts:
        name = f"<{name}>"
    texts.append(name)
    return len(texts) - 1


def _types(
    spec: Spec, model: _Model, texts: list[str], unk_id: int, old: dict[str, int]
) -> list[int]:
    types = [old.get(text, PieceType.NORMAL) for text in texts]
    if isinstance(model, Unigram):
        for id in np.flatnonzero(np.isinf(model.scores)).tolist():
            types[id] = PieceType.UNUSED
    for id, text in enumerate(texts if model.byte_fallback else ()):
        if text in _BYTE_PIECES:
            types[id] = PieceType.BYTE
    for token in spec.added_tokens:
        types[token.id] = PieceType.CONTROL if token.special else PieceType.USER_DEFINED
    types[unk_id] = PieceType.UNKNOWN
    return types


def _has_same_merges(model: BPE, source: bytes) -> bool:
    old = read(source, "the model that it came from").model
    if not isinstance(old, BPE) or not np.array_equal(old.merges, model.merges):
        return False
    texts, old_texts = model.pieces.texts(), old.pieces.texts()
    return all(texts[id] == old_texts[id] for id in np.unique(model.merges).tolist())


def _merge_scores(
    model: BPE, is_normal: NDArray[np.bool_], doubts: list[str]
) -> NDArray[np.float32]:
    """For the normal pieces. sentencepiece joins any two that make a third, the best score first.

    A piece can only ever be formed by the merge that ends its own text, so the order of those
    merges is all that counts. The two rules differ only for a piece that no merge forms, and whose
    text ends up as two pieces.
    """
    pieces, merges = model.pieces, model.merges
    ids = np.flatnonzero(is_normal).tolist()
    canonical = canonical_merges(pieces, merges, ids, model.ranks)
    indices = np.array(list(canonical.values()), np.intp)
    ranks = indices if model.ranks is None else model.ranks[indices]
    order = np.unique(ranks, return_inverse=True)[1]
    scores = np.full(len(is_normal), -len(ranks), np.float32)
    scores[list(canonical)] = -order

    if not is_normal[merges[indices]].all():
        doubts.append("it merges special or added tokens into longer ones")
    unmerged = [id for id in ids if id not in canonical and len(pieces.text(id) or "") > 1]
    if unmerged:
        extra = pieces.merges_by_splitting(np.array(unmerged, np.uint32))
        extra = extra[is_normal[extra].all(axis=1)]
        formed = canonical_merges(pieces, np.concatenate([merges, extra]), unmerged)
        if formed or model.ignore_merges:
            example = pieces.text(next(iter(formed or unmerged)))
            doubts.append(f"its merges do not form the piece {example!r}")
    return scores[is_normal]


def _normalizer(spec: Spec, user_defined: set[str], doubts: list[str]) -> SentencePieceNormalizer:
    """The one that does what the Spec's normalizers do, or else the nearest."""
    stages = spec.normalizers
    special = {token.content for token in spec.added_tokens if token.special}
    # sentencepiece finds no special token in text, so what is done before one plays no part.
    if stages and (drop := as_drop_prefix(stages[-1])) and special >= {*drop.starts, *drop.wholes}:
        stages = stages[:-1]
    if len(stages) == 1 and isinstance(stages[0], SentencePieceNormalizer):
        if set(stages[0].protected) != user_defined:
            doubts.append("its normalizer spares other texts than its user-defined pieces")
        return stages[0]
    for prefix, space in ((True, "▁"), (False, "▁"), (True, " "), (False, " ")):
        if stages == space_marks(prefix, space):
            return SentencePieceNormalizer(b"", (), prefix, False, False, space)

    doubts.append("it normalizes text or marks spaces in a way that sentencepiece has no rule for")
    charsmap = next((s.charsmap for s in stages if hasattr(s, "charsmap")), b"")
    prefix = any(
        isinstance(stage, Prepend | Precompiled | SentencePieceNormalizer)
        or (isinstance(stage, Metaspace) and stage.prepend_scheme != "never")
        for stage in (*stages, *spec.pre_tokenizers)
    )
    return SentencePieceNormalizer(charsmap, (), prefix, remove_extra_whitespaces=bool(charsmap))


def _check_cuts(spec: Spec, normal: set[str], doubts: list[str]) -> None:
    """sentencepiece cuts no text into words. That is all the same if no piece spans a cut."""
    for stage in spec.pre_tokenizers:
        match stage:
            case _ if stage == _CUT_BEFORE_SPACES:
                is_harmless = not any("▁" in text.lstrip("▁") for text in normal)
            case Metaspace("▁", "never", split):
                is_harmless = not (split and any("▁" in text[1:] for text in normal))
            case Split(Pattern(" ", "literal"), invert=False):
                is_harmless = spec.normalizers in (space_marks(True), space_marks(False))
            case _:
                is_harmless = False
        if not is_harmless:
            doubts.append(f"sentencepiece has nothing like its {type(stage).__name__} step")


def _check_added_tokens(spec: Spec, doubts: list[str]) -> None:
    for token in spec.added_tokens:
        if not (token.special or token.verbatim):
            doubts.append(f"sentencepiece finds an added token, {token.content!r}, by other rules")
            return
        if token.special and len(token.content) == 1:
            doubts.append(f"the special token {token.content!r} is a single character")
            return


def _set_pieces(proto: Any, rows: list[tuple[bytes, float, int]]) -> None:
    if rows == [(piece.text, piece.score, piece.type) for piece in proto.pieces]:
        return
    del proto.pieces[:]
    for text, score, type_ in rows:
        _set(proto.pieces.add(text=text, score=score), type=type_)
    proto.trainer.vocab_size = len(rows)
    # sentencepiece refuses a model that no longer splits these samples as it once did.
    proto.ClearField("self_test")


def _set_roles(trainer: Any, spec: Spec, texts: list[str], unk_id: int) -> None:
    """sentencepiece finds each role by its piece's text, and takes a usual one by default."""
    settings = spec.settings
    roles = {
        "unk": (unk_id, "<unk>"),
        "bos": (settings.bos_id, "<s>"),
        "eos": (next(iter(settings.eos_ids), None), "</s>"),
        "pad": (settings.pad_id, "<pad>"),
    }
    for role, (id, usual) in roles.items():
        stated = getattr(trainer, f"{role}_piece") or usual.encode()
        if id is not None and stated != texts[id].encode():
            setattr(trainer, f"{role}_piece", texts[id].encode())
        if id is not None or not settings.sentencepiece_model:
            _set(trainer, **{f"{role}_id": -1 if id is None else id})


def _set(message: Any, **fields: object) -> None:
    """A field that has the value already is left alone, so an unchanged model stays equal."""
    message.SetInParent()
    for name, value in fields.items():
        if getattr(message, name) != value:
            setattr(message, name, value)
