"""Reads a model's folder: its best vocabulary file, and what the configs beside it say."""

import msgspec
from msgspec.structs import replace

from tokenloom.formats import huggingface
from tokenloom.formats.tiktoken.registry import LLAMA3_PATTERN, TEKKEN_PATTERN
from tokenloom.loading.detection import RankOptions
from tokenloom.loading.model_config import ModelConfig
from tokenloom.loading.model_folder import ModelFolder
from tokenloom.loading.special_tokens import with_config_tokens, with_special_ids
from tokenloom.loading.stated_settings import with_stated_settings
from tokenloom.loading.tokenizer_config import TokenizerConfig
from tokenloom.loading.transformers_classes import TransformersClass, chosen_class
from tokenloom.spec import ByteLevel, Pattern, Spec, Split

_TAKE_NO_TYPE_IDS = ("Llama", "Gemma", "GPT", "Qwen", "DistilBert")


def read_folder(folder: ModelFolder, rank_options: RankOptions) -> Spec:
    config = TokenizerConfig(folder)
    model = ModelConfig(folder, optional=config.options.tokenizer_class is not None)
    declared = config.options.tokenizer_class or model.tokenizer_class
    if path := folder.file("tokenizer.json"):
        rank_options.refuse(path)
        spec = huggingface.read(folder.read("tokenizer.json"), str(path))
        class_ = chosen_class(declared, model.model_type)
        # Many byte-level models, such as DeepSeek's, declare Llama's class by mistake.
        is_byte_level = any(isinstance(stage, ByteLevel) for stage in spec.pre_tokenizers)
        if config.saved or (class_.name == "Llama" and is_byte_level):
            class_ = TransformersClass()
        spec = with_config_tokens(_with_mistral_pattern(spec, folder, config), config, class_)
        spec = with_special_ids(spec, config, model)
        spec = with_stated_settings(spec, config.options, class_)
    else:
        from tokenloom.loading.older_folders import read_older

        spec = read_older(folder, config, model, rank_options)
        spec = with_special_ids(spec, config, model)

    own, options, carried = spec.settings, config.options, config.carried_keys()
    no_type_ids = declared.startswith(_TAKE_NO_TYPE_IDS) or model.lacks_type_ids
    implied_names = ("input_ids", "attention_mask") if no_type_ids else None
    settings = replace(
        own,
        padding_side=options.padding_side or own.padding_side,
        truncation_side=options.truncation_side or own.truncation_side,
        model_max_length=config.model_max_length,
        model_input_names=options.model_input_names or implied_names,
        chat_templates=tuple(config.chat_templates().items()) or own.chat_templates,
        other_config=msgspec.json.encode(carried).decode() if carried else None,
    )
    return replace(spec, settings=settings)


def _with_mistral_pattern(spec: Spec, folder: ModelFolder, config: TokenizerConfig) -> Spec:
    """Some of Mistral's `tokenizer.json` files were converted with Llama 3's split pattern."""
    is_mistral = "tekken.json" in folder.names or config.options.fix_mistral_regex
    is_faulty = spec.pre_tokenizers[:1] == (Split(Pattern(LLAMA3_PATTERN)),)
    if config.saved or not (is_mistral and is_faulty):
        return spec
    pattern = TEKKEN_PATTERN
    if path := folder.file("tekken.json", optional=True):
        from tokenloom.formats import tekken

        pattern = tekken.read_pattern(folder.read("tekken.json"), str(path))
    return replace(spec, pre_tokenizers=(Split(Pattern(pattern)), *spec.pre_tokenizers[1:]))
