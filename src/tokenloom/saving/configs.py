"""The configs that `save` writes beside a `tokenizer.json`, and the old files that it removes."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from tokenloom._util.file_checks import decode_json, located
from tokenloom.errors import TokenloomError
from tokenloom.formats.huggingface.dialect import translate
from tokenloom.formats.huggingface.stages import NORMALIZERS, PRE_TOKENIZERS, read_stages
from tokenloom.loading import model_config, tokenizer_config
from tokenloom.loading.detection import RankOptions, format_of
from tokenloom.loading.folders import read_folder
from tokenloom.loading.model_config import ModelConfig
from tokenloom.loading.model_folder import Json, ModelFolder
from tokenloom.loading.tokenizer_config import STANDARD_ROLES, SavedByUs
from tokenloom.loading.transformers_classes import chosen_class
from tokenloom.loading.vocabulary_layouts import MODEL_FILES
from tokenloom.spec import Spec
from tokenloom.spec.vocabulary import Vocabulary, named_tokens

_CLASS = "PreTrainedTokenizerFast"  # The one that follows the tokenizer.json.
_VOCABULARY_FILES = ("tekken.json", "vocab.json", "merges.txt", "vocab.txt", *MODEL_FILES)


class FolderChanges(NamedTuple):
    written: dict[Path, bytes]
    removed: list[Path]
    doubts: list[str]
    """The reasons why transformers could give other ids for the folder."""


def folder_changes(spec: Spec, path: Path) -> FolderChanges:
    """What it takes for the folder to load as this Spec, whatever tokenizer it holds now."""
    folder = ModelFolder.local(path) if path.is_dir() else ModelFolder(path, str(path), ())
    model = ModelConfig(folder)
    config = _tokenizer_config(spec, model)
    written = {tokenizer_config.CONFIG: _json(config)}
    if (generation := _generation_config(spec, model)) != model.generation:
        written[model_config.GENERATION_CONFIG] = _json(generation)
    # A multimodal model's processor finds its template only in a file.
    template_files = {tokenizer_config.TEMPLATE, tokenizer_config.PROCESSOR_TEMPLATE}
    needs_file = "processor_class" in config or not template_files.isdisjoint(folder.names)
    template = config.get("chat_template")
    # Reading a file changes its line ends, so a template with a carriage return gets none.
    if needs_file and isinstance(template, str) and "\r" not in template:
        written[tokenizer_config.TEMPLATE] = template.encode()

    old = None
    with suppress(TokenloomError):
        old = read_folder(folder, RankOptions())
    stale = {tokenizer_config.TOKEN_MAP, tokenizer_config.ADDED_TOKENS, *template_files}
    stale |= set(tokenizer_config.template_files(folder).values())
    if old is None or old.model.pieces.texts() != spec.model.pieces.texts():
        stale |= {n for n in _VOCABULARY_FILES if n in folder.names and format_of(path / n)}
    elif old.added_tokens != spec.added_tokens:
        stale.add("tekken.json")  # transformers would read it, and miss the new tokens.
    return FolderChanges(
        {path / name: content for name, content in written.items()},
        [path / name for name in sorted(stale.intersection(folder.names) - written.keys())],
        _imposed_pipeline(spec, old, model),
    )


def _tokenizer_config(spec: Spec, model: ModelConfig) -> Json:
    settings = spec.settings
    added = {token.content for token in spec.added_tokens}
    special = {token.content for token in spec.added_tokens if token.special}
    with located("its other settings"):
        carried = decode_json((settings.other_config or "{}").encode(), Json)
    if listed := carried.pop("additional_special_tokens", None):
        carried["additional_special_tokens"] = [text for text in listed if text in added]
    single = spec.template.single
    for key, end in (("add_bos_token", single[:1]), ("add_eos_token", single[-1:])):
        if key in carried:
            carried[key] = any(isinstance(slot.content, int) for slot in end)

    templates = dict(settings.chat_templates)
    listing = [{"name": name, "template": source} for name, source in templates.items()]
    stated = {
        "padding_side": settings.padding_side,
        "truncation_side": settings.truncation_side,
        "model_max_length": settings.model_max_length,
        "model_input_names": settings.model_input_names or _input_names(spec),
        "chat_template": templates["default"] if [*templates] == ["default"] else listing or None,
    }
    return {
        "tokenizer_class": _CLASS,
        # A null keeps the default of any class from filling the role.
        **dict.fromkeys(STANDARD_ROLES),
        **{role: text for role, text in named_tokens(spec).items() if text in special},
        "clean_up_tokenization_spaces": False,
        **carried,
        **{key: value for key, value in stated.items() if value is not None},
        "tokenloom": msgspec.to_builtins(_own_section(spec, model)),
    }


def _own_section(spec: Spec, model: ModelConfig) -> SavedByUs:
    settings, vocabulary, named = spec.settings, Vocabulary(spec), named_tokens(spec)
    special = {token.content: token.id for token in spec.added_tokens if token.special}
    ordinary = {role: text for role, text in named.items() if text not in special}
    single = {"bos_token": settings.bos_id, "pad_token": settings.pad_id}
    single["unk_token"] = settings.unk_id
    own = {role: [] if id is None else [id] for role, id in single.items()}
    own["eos_token"] = list(settings.eos_ids)
    unnamed_ids, stale_ids = {}, {}
    for role, ids in own.items():
        if unnamed := [id for id in ids if role not in named or id != vocabulary[named[role]]]:
            unnamed_ids[role] = unnamed
        valid = {*ids, *special.values()} if role == "eos_token" else set(ids)
        if stale := sorted(set(model.ids(role)) - valid):
            stale_ids[role] = stale
    return SavedByUs(tokenizer_config.SAVED_VERSION, ordinary, unnamed_ids, stale_ids)


def _generation_config(spec: Spec, model: ModelConfig) -> Json:
    """The model's own, with the tokenizer's stop ids in place of those of another vocabulary."""
    settings, config = spec.settings, dict(model.generation)
    special = {token.id for token in spec.added_tokens if token.special}
    stated = list(dict.fromkeys(model.ids("eos_token")))
    kept = [id for id in stated if id in special or id in settings.eos_ids]
    stop_ids = list(dict.fromkeys((*kept, *settings.eos_ids)))
    if stop_ids != stated and (stated or len(stop_ids) > 1):
        config["eos_token_id"] = stop_ids or None
    for key, id in (("bos_token_id", settings.bos_id), ("pad_token_id", settings.pad_id)):
        if id is not None and config.get(key) not in (None, *special):
            config[key] = id
    return config


def _imposed_pipeline(spec: Spec, old: Spec | None, model: ModelConfig) -> list[str]:
    """For a few model types transformers builds its own stages, whatever the files hold."""
    class_ = chosen_class(_CLASS, model.model_type)
    if class_.pipeline is None:
        return []
    imposed = (
        read_stages(class_.pipeline["normalizer"], NORMALIZERS),
        read_stages(class_.pipeline["pre_tokenizer"], PRE_TOKENIZERS),
    )
    ours = translate(spec)[0]
    if (ours.normalizers, ours.pre_tokenizers) in (
        imposed,
        old and (old.normalizers, old.pre_tokenizers),
    ):
        return []
    return [
        f"the folder's config.json has the model type {model.model_type!r}, for which "
        f"transformers splits text as {class_.name}Tokenizer does"
    ]


def _input_names(spec: Spec) -> tuple[str, ...] | None:
    """transformers gives type ids only if told to, and a template with a separator wants them."""
    single, pair = spec.template.single, spec.template.pair
    separated = bool(single) and all(isinstance(single[end].content, int) for end in (0, -1))
    typed = separated and any(slot.type_id for slot in pair)
    return ("input_ids", "token_type_ids", "attention_mask") if typed else None


def _json(value: Json) -> bytes:
    return (json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode()
