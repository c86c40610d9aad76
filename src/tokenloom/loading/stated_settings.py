"""The settings of a tokenizer config that change the pipeline, such as `do_lower_case`."""

from msgspec import UNSET
from msgspec.structs import replace

from tokenloom.loading.tokenizer_config import Options
from tokenloom.loading.transformers_classes import TransformersClass
from tokenloom.spec import (
    BertNormalizer,
    ByteLevel,
    Decoder,
    Lowercase,
    Metaspace,
    NormalForm,
    Normalizer,
    Precompiled,
    Prepend,
    PrependScheme,
    SentencePieceDecoder,
    SentencePieceNormalizer,
    Spec,
    StripAccents,
    StripDecoder,
    Trim,
)
from tokenloom.spec.editing import with_ends

_SPACE_MARK = Prepend("▁")
_UNMARK_FIRST = StripDecoder(" ", start=1)


def with_stated_settings(spec: Spec, options: Options, class_: TransformersClass) -> Spec:
    """Changes a Spec only where the config states a setting that the class obeys."""

    def obeyed(setting: str) -> bool | None:
        value = getattr(options, setting)
        return value if value in class_.obeys.get(setting, ()) else None

    if "strip_accents" in class_.obeys:
        spec = with_bert_settings(spec, options)
    elif (lowercase := obeyed("do_lower_case")) is not None:
        spec = _with_normalizer(spec, Lowercase(), lowercase)
    if (keep_accents := obeyed("keep_accents")) is not None:
        spec = _with_normalizer(spec, NormalForm("NFKD"), not keep_accents)
        spec = _with_normalizer(spec, StripAccents(), not keep_accents)
    if (prefix := obeyed("add_prefix_space")) is not None:
        first_only = class_.name in ("Llama", "CodeLlama") and not options.legacy
        spec = with_prefix_space(spec, ("first" if first_only else "always") if prefix else "never")
    return with_ends(spec, obeyed("add_bos_token"), obeyed("add_eos_token"))


def with_bert_settings(spec: Spec, options: Options) -> Spec:
    stated = {"lowercase": options.do_lower_case}
    stated["handle_chinese_chars"] = options.tokenize_chinese_chars
    fields: dict[str, bool | None] = {k: v for k, v in stated.items() if v is not None}
    if options.strip_accents is not UNSET:
        fields["strip_accents"] = options.strip_accents
    if not any(isinstance(stage, BertNormalizer) for stage in spec.normalizers):
        lowercase = options.do_lower_case
        return spec if lowercase is None else _with_normalizer(spec, Lowercase(), lowercase)
    stages = (
        replace(s, **fields) if isinstance(s, BertNormalizer) else s for s in spec.normalizers
    )
    return replace(spec, normalizers=tuple(stages))


def _with_normalizer(spec: Spec, stage: Normalizer, wanted: bool) -> Spec:
    """A new stage goes where transformers has it: before lowercasing and the character map."""
    stages = spec.normalizers
    if not wanted or stage in stages:
        return replace(spec, normalizers=tuple(s for s in stages if wanted or s != stage))
    later = Lowercase | Precompiled | SentencePieceNormalizer
    at = next((at for at, other in enumerate(stages) if isinstance(other, later)), len(stages))
    return replace(spec, normalizers=(*stages[:at], stage, *stages[at:]))


def with_prefix_space(spec: Spec, scheme: PrependScheme) -> Spec:
    """Puts a space before the text or not. A pipeline that does as asked keeps its own way."""
    wanted = scheme != "never"
    if wanted == _adds_prefix_space(spec):
        return spec
    normalizers = tuple(
        replace(stage, add_dummy_prefix=wanted)
        if isinstance(stage, SentencePieceNormalizer)
        else stage
        for stage in spec.normalizers
        if stage != _SPACE_MARK
    )
    pre_tokenizers = tuple(
        replace(stage, add_prefix_space=wanted)
        if isinstance(stage, ByteLevel)
        else replace(stage, prepend_scheme=scheme)
        if isinstance(stage, Metaspace)
        else stage
        for stage in spec.pre_tokenizers
    )
    template = replace(spec.template, trims=(Trim(wanted),) * len(spec.template.trims))
    spec = replace(spec, normalizers=normalizers, pre_tokenizers=pre_tokenizers, template=template)
    if wanted and not _adds_prefix_space(spec):
        spec = replace(spec, pre_tokenizers=(*pre_tokenizers, Metaspace("▁", scheme, split=False)))
    return replace(spec, decoders=spec.decoders and _decoders_for(spec.decoders, scheme))


def _adds_prefix_space(spec: Spec) -> bool:
    for stage in (*spec.normalizers, *spec.pre_tokenizers):
        match stage:
            case (
                ByteLevel(add_prefix_space=True)
                | Metaspace(prepend_scheme="always" | "first")
                | Prepend(prepend="▁")
                | SentencePieceNormalizer(add_dummy_prefix=True)
            ):
                return True
    return False


def _decoders_for(decoders: tuple[Decoder, ...], scheme: PrependScheme) -> tuple[Decoder, ...]:
    """Decoding takes a space off the start just if encoding puts one there."""
    wanted = scheme != "never"
    match decoders:
        case (SentencePieceDecoder() as decoder,):
            return (replace(decoder, strip="first" if wanted else "never"),)
        case _ if any(isinstance(stage, Metaspace | ByteLevel) for stage in decoders):
            return tuple(
                replace(stage, prepend_scheme=scheme) if isinstance(stage, Metaspace) else stage
                for stage in decoders
            )
    others = tuple(stage for stage in decoders if stage != _UNMARK_FIRST)
    return (*others, _UNMARK_FIRST) if wanted else others
