"""Puts a Spec from another format into the terms that `tokenizer.json` has."""

import numpy as np
from msgspec.structs import replace

from tokenloom.errors import FormatError, UnsupportedError
from tokenloom.formats.refusals import inexact
from tokenloom.formats.sentencepiece import space_marks
from tokenloom.regex.parser import parse, to_oniguruma
from tokenloom.spec import (
    BPE,
    BaseCharacter,
    ByteFallback,
    Decoder,
    Fuse,
    Model,
    NormalForm,
    Normalizer,
    Pattern,
    Precompiled,
    Replace,
    SentencePieceDecoder,
    SentencePieceNormalizer,
    Spec,
    Split,
    StripAccents,
    StripDecoder,
    Unigram,
    WordLevel,
)


def translate(spec: Spec) -> tuple[Spec, list[str]]:
    """The nearest Spec that the format can hold, and the reasons why its ids could differ."""
    doubts: list[str] = []
    if any(token.verbatim for token in spec.added_tokens):
        doubts.append("tokenizers matches user-defined pieces by other rules")
    if any(isinstance(s, SentencePieceDecoder) and s.denormalization for s in spec.decoders or ()):
        doubts.append("tokenizers has no denormalization rules, so its text would differ")
    normalizers = [new for stage in spec.normalizers for new in _normalizers(stage, doubts)]
    pre_tokenizers = [
        replace(stage, pattern=_pattern(stage.pattern, doubts))
        if isinstance(stage, Split)
        else stage
        for stage in spec.pre_tokenizers
    ]
    translated = replace(
        spec,
        model=_model(spec.model, doubts),
        normalizers=tuple(normalizers),
        pre_tokenizers=tuple(pre_tokenizers),
        added_tokens=tuple(
            replace(token, normalized=False, verbatim=False) if token.verbatim else token
            for token in spec.added_tokens
        ),
        decoders=spec.decoders
        and tuple(new for stage in spec.decoders for new in _decoders(stage)),
    )
    return translated, doubts


def _model(model: Model, doubts: list[str]) -> Model:
    if isinstance(model, BPE) and model.ranks is not None:
        doubts.append("some of its merges tie, and a list of merges cannot")
    if isinstance(model, WordLevel) and (model.segmenter or model.word_mark):
        raise inexact("tokenizer.json", ["tokenizers has no such model"], can_go_on=False)
    if not isinstance(model, Unigram):
        return model
    if model.float32_sums:
        doubts.append("sentencepiece adds scores in single precision, and tokenizers in double")
    if model.longest_first:
        doubts.append("of two equal splits PLaMo takes another than tokenizers")
    finite = np.isfinite(model.scores)
    return replace(
        model, scores=np.where(finite, model.scores, model.scores[finite].min(initial=0))
    )


def _normalizers(stage: Normalizer, doubts: list[str]) -> list[Normalizer]:
    match stage:
        case Replace():
            return [replace(stage, pattern=_pattern(stage.pattern, doubts))]
        case BaseCharacter():
            doubts.append("llama.cpp strips accents by a rule of its own")
            return [NormalForm("NFD"), StripAccents()]
        case SentencePieceNormalizer():
            doubts.append("sentencepiece normalizes text by rules that tokenizers lacks")
            stages: list[Normalizer] = [Precompiled(stage.charsmap)] if stage.charsmap else []
            if stage.remove_extra_whitespaces:
                stages += [Replace(Pattern(" {2,}"), " "), Replace(Pattern(r"\A | \z"), "")]
            prefix = stage.add_dummy_prefix and not stage.whitespace_as_suffix
            return [*stages, *space_marks(prefix, stage.space)]
    return [stage]


def _decoders(stage: Decoder) -> list[Decoder]:
    if not isinstance(stage, SentencePieceDecoder):
        return [stage]
    stages: list[Decoder] = [Replace(Pattern("▁", "literal"), " "), ByteFallback(), Fuse()]
    return stages if stage.strip == "never" else [*stages, StripDecoder(" ", start=1)]


def _pattern(pattern: Pattern, doubts: list[str]) -> Pattern:
    if pattern.syntax != "rust":
        return pattern
    translated = to_oniguruma(pattern)
    try:
        if parse(translated) != parse(pattern):
            doubts.append("its pattern means something else to tokenizers, whose dialect differs")
    except (FormatError, UnsupportedError) as error:
        doubts.append(f"its pattern may mean something else to tokenizers, where {error}")
    return translated
