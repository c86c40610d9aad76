"""Reads `tokenizer.json`. The vocabulary and merges go to the kernel as unparsed text."""

import re
from typing import Any, Literal

import msgspec
import numpy as np
from msgspec import Raw, Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from tokenloom._kernel import Pieces, Strings
from tokenloom._util.file_checks import decode_json, located
from tokenloom.errors import FormatError, UnsupportedError
from tokenloom.formats.huggingface.stages import DECODERS, NORMALIZERS, PRE_TOKENIZERS, read_stages
from tokenloom.formats.huggingface.template import read_template
from tokenloom.formats.json_tables import read_table, read_vocabulary
from tokenloom.spec import (
    BPE,
    AddedToken,
    Model,
    Settings,
    Slot,
    Spec,
    Unigram,
    WordLevel,
    WordPiece,
)
from tokenloom.spec.token_ids import numbered, unknown_id
from tokenloom.spec.vocabulary import Vocabulary, checked_text


class _Model(Struct):
    type: str | None = None
    vocab: Raw = Raw()
    merges: Raw = Raw()
    unk_token: str | None = None
    unk_id: int | None = None
    continuing_subword_prefix: str | None = None
    end_of_word_suffix: str | None = None
    max_input_chars_per_word: int | None = None
    dropout: float | None = None
    fuse_unk: bool | None = None
    byte_fallback: bool | None = None
    ignore_merges: bool | None = None


class _Side(Struct):
    direction: Literal["Left", "Right"] = "Right"
    pad_token: str | None = None

    @property
    def side(self) -> Literal["left", "right"]:
        return "left" if self.direction == "Left" else "right"


class _File(Struct):
    model: _Model | None = None
    version: str = "1.0"
    added_tokens: tuple[AddedToken, ...] = ()
    normalizer: dict[str, Any] | None = None
    pre_tokenizer: dict[str, Any] | None = None
    post_processor: dict[str, Any] | None = None
    decoder: dict[str, Any] | None = None
    padding: dict[str, Any] | None = None
    truncation: dict[str, Any] | None = None


def read(data: bytes, where: str, *, exact_scores: bool = False) -> Spec:
    """With `exact_scores`, Unigram scores are rounded as Python does, not as tokenizers does."""
    with located(where):
        file = decode_json(data, _File)
        if file.model is None:
            raise FormatError('this is not a tokenizer.json: it has no "model"')
        if file.version != "1.0":
            raise UnsupportedError(f"version {file.version!r} of tokenizer.json is not supported")
        model = _read_model(file.model, exact_scores)
        spec = Spec(
            model,
            normalizers=read_stages(file.normalizer, NORMALIZERS),
            pre_tokenizers=read_stages(file.pre_tokenizer, PRE_TOKENIZERS),
            added_tokens=numbered(file.added_tokens, model),
            template=read_template(file.post_processor),
            decoders=None if file.decoder is None else read_stages(file.decoder, DECODERS),
        )
        return replace(spec, settings=_read_settings(file, spec))


def _read_settings(file: _File, spec: Spec) -> Settings:
    with located("padding"):
        padding = msgspec.convert(file.padding or {}, _Side)
    with located("truncation"):
        truncation = msgspec.convert(file.truncation or {}, _Side)
    vocabulary, single = Vocabulary(spec), spec.template.single
    eos_id = _only_marker(single[::-1], vocabulary)
    return Settings(
        bos_id=_only_marker(single, vocabulary),
        eos_ids=() if eos_id is None else (eos_id,),
        pad_id=vocabulary.get(padding.pad_token) if padding.pad_token else None,
        unk_id=unknown_id(spec.model),
        padding_side=padding.side,
        truncation_side=truncation.side,
        stored_truncation=_as_text(file.truncation),
        stored_padding=_as_text(file.padding),
    )


def _as_text(json: dict[str, Any] | None) -> str | None:
    return msgspec.json.encode(json).decode() if json else None


def _only_marker(slots: tuple[Slot, ...], vocabulary: Vocabulary) -> int | None:
    """BOS, if the template opens with it. Given the slots backwards, this finds EOS.

    BERT's [CLS] and [SEP] have other roles, and so has a language code such as "eng_Latn".
    """
    match slots:
        case (Slot(content=int(id)), Slot(content="A"), *_):
            text = vocabulary.text_of(id) or ""
            if text[:1] in "<[" and text[1:-1].lower() not in ("cls", "sep", ""):
                return id
    return None


def _model_type(model: _Model) -> str:
    """Old files name no type."""
    if model.type is not None:
        return model.type
    if model.merges:
        return "BPE"
    if model.vocab and memoryview(model.vocab)[0] == ord("["):
        return "Unigram"
    return "WordLevel" if model.max_input_chars_per_word is None else "WordPiece"


def _read_model(model: _Model, exact_scores: bool) -> Model:
    kind = _model_type(model)
    if kind not in ("BPE", "Unigram", "WordPiece", "WordLevel"):
        raise UnsupportedError(f"the model type {kind!r} is unknown")
    if not model.vocab:
        raise FormatError('the model has no "vocab"')
    with located("vocab"):
        if kind == "Unigram":
            return _read_unigram(model, exact_scores)
        pieces = read_vocabulary(model.vocab)
    if kind == "BPE":
        return _read_bpe(model, pieces)
    if model.unk_token is None:
        raise FormatError(f'the {kind} model has no "unk_token"')
    if kind == "WordLevel":
        return WordLevel(pieces, model.unk_token)
    prefix, limit = model.continuing_subword_prefix, model.max_input_chars_per_word
    if prefix is None or limit is None or limit < 0:
        raise FormatError(
            'WordPiece needs "continuing_subword_prefix" and a "max_input_chars_per_word" of 0 '
            "or more"
        )
    return WordPiece(pieces, model.unk_token, prefix, limit)


def _read_unigram(model: _Model, exact_scores: bool) -> Unigram:
    strings, scores = read_table(model.vocab, "[s,n]", exact=exact_scores)
    if model.unk_id is not None and not 0 <= model.unk_id < len(strings):
        raise FormatError(f"unk_id is {model.unk_id}, but there are {len(strings)} tokens")
    return Unigram(checked_text(Pieces(strings)), scores, model.unk_id, bool(model.byte_fallback))


def _read_bpe(model: _Model, pieces: Pieces) -> BPE:
    if not model.merges:
        raise FormatError('the BPE model has no "merges"')
    if model.dropout is not None and not 0 <= model.dropout <= 1:
        raise FormatError(f"dropout is {model.dropout}, but must be from 0 to 1")
    prefix = model.continuing_subword_prefix or ""
    return BPE(
        pieces,
        _read_merges(model.merges, pieces, prefix),
        unk_token=model.unk_token,
        continuing_subword_prefix=prefix,
        end_of_word_suffix=model.end_of_word_suffix or "",
        fuse_unk=bool(model.fuse_unk),
        byte_fallback=bool(model.byte_fallback),
        ignore_merges=bool(model.ignore_merges),
        dropout=model.dropout,
    )


def _read_merges(merges: Raw, pieces: Pieces, prefix: str) -> NDArray[np.uint32]:
    text = memoryview(merges)
    joined = re.match(rb'\[\s*"', text) is not None
    with located("merges"):
        names, _ = read_table(merges, "s" if joined else "[s,s]")
    if joined and re.search(rb'"#version', text):
        lines = (names[index] for index in range(len(names)))
        names = Strings(line for line in lines if not line.startswith("#version"))
    return pieces.merges_by_name(names, joined, len(prefix.encode()))
