"""Writes `tokenizer.json`."""

import msgspec
import numpy as np
from msgspec.structs import asdict

from tokenloom._util.file_checks import decode_json, located
from tokenloom.formats.huggingface.dialect import translate
from tokenloom.formats.huggingface.scores import format_scores, parse_scores
from tokenloom.formats.huggingface.stages import (
    DECODERS,
    NORMALIZERS,
    PRE_TOKENIZERS,
    Json,
    write_stages,
)
from tokenloom.formats.huggingface.template import write_template
from tokenloom.formats.refusals import inexact
from tokenloom.spec import BPE, AddedToken, Spec, Unigram, WordLevel
from tokenloom.spec.token_ids import numbered
from tokenloom.spec.vocabulary import Vocabulary


def write(spec: Spec, *, allow_inexact: bool = False) -> str:
    """Refuses, unless `allow_inexact`, where tokenizers could give other ids than `spec` does."""
    file = file_of(spec, allow_inexact=allow_inexact)
    return msgspec.json.format(msgspec.json.encode(file), indent=2).decode()


def file_of(spec: Spec, *, allow_inexact: bool) -> Json:
    """The same, before it is encoded."""
    spec, doubts = translate(spec)
    file = {
        "version": "1.0",
        "truncation": _stored(spec.settings.stored_truncation),
        "padding": _write_padding(spec),
        "added_tokens": [_write_added(token) for token in spec.added_tokens],
        **write_pipeline(spec),
        "model": _write_model(spec, doubts),
    }
    if doubts and not allow_inexact:
        raise inexact("a tokenizer.json", doubts)
    return file


def write_pipeline(spec: Spec) -> Json:
    """The stages around the model, of a Spec that has been translated."""
    normalizers, pre_tokenizers, decoders = spec.normalizers, spec.pre_tokenizers, spec.decoders
    return {
        "normalizer": write_stages(normalizers, NORMALIZERS) if normalizers else None,
        "pre_tokenizer": write_stages(pre_tokenizers, PRE_TOKENIZERS) if pre_tokenizers else None,
        "post_processor": write_template(spec.template, Vocabulary(spec)),
        "decoder": None if decoders is None else write_stages(decoders, DECODERS),
    }


def _stored(text: str | None) -> Json | None:
    with located("its stored truncation or padding"):
        return None if text is None else decode_json(text.encode(), Json)


def _write_padding(spec: Spec) -> Json | None:
    """Training gives the pad token another id, or leaves it out."""
    padding = _stored(spec.settings.stored_padding) or {}
    id = Vocabulary(spec).get(padding["pad_token"]) if "pad_token" in padding else None
    return None if id is None else padding | {"pad_id": id}


def _write_added(token: AddedToken) -> Json:
    return {field: value for field, value in asdict(token).items() if field != "verbatim"}


def _write_model(spec: Spec, doubts: list[str]) -> Json:
    model = spec.model
    texts = model.pieces.texts()
    numbering_holds = numbered(spec.added_tokens, model) == spec.added_tokens
    if isinstance(model, Unigram):
        if not numbering_holds:
            doubts.append("its added tokens would be given other ids")
        return _write_unigram(model, texts, doubts)

    vocab = {texts[id]: id for id in model.pieces.ids().tolist()}
    if not numbering_holds:
        # tokenizers lets an added token keep an id only if the vocabulary lists it.
        if any(vocab.get(token.content, token.id) != token.id for token in spec.added_tokens):
            doubts.append("an added token has the text of another token")
        vocab |= {token.content: token.id for token in spec.added_tokens}
        if len(set(vocab.values())) < len(vocab):
            doubts.append("two of its tokens have the same id")
            vocab = {text: id for id, text in {id: text for text, id in vocab.items()}.items()}
    fields = {"type": type(model).__name__} | asdict(model)
    del fields["pieces"]
    fields["vocab"] = vocab
    if isinstance(model, WordLevel):
        del fields["word_mark"], fields["byte_fallback"], fields["segmenter"]
    if isinstance(model, BPE):
        del fields["merges"], fields["ranks"]
        for affix in ("continuing_subword_prefix", "end_of_word_suffix"):
            fields[affix] = fields[affix] or None
        lefts, rights = np.array(texts, object)[model.merges.reshape(-1, 3)[:, :2].T].tolist()
        fields["merges"] = list(zip(lefts, rights, strict=True))
    return fields


def _write_unigram(model: Unigram, texts: list[str | None], doubts: list[str]) -> Json:
    decimals = format_scores(model.scores)
    if misread := np.count_nonzero(parse_scores(decimals) != model.scores):
        doubts.append(f"tokenizers cannot read {misread} of its scores to the last bit")
    return {
        "type": "Unigram",
        "unk_id": model.unk_id,
        "vocab": list(zip(texts, map(msgspec.Raw, decimals), strict=True)),
        "byte_fallback": model.byte_fallback,
    }
