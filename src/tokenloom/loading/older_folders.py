"""Reads a folder that has no `tokenizer.json`, where the tokenizer's class implies the pipeline."""

from msgspec.structs import replace

from tokenloom._util.file_checks import located
from tokenloom.errors import NotFoundError, UnsupportedError
from tokenloom.loading.class_recipes import Recipe, evident_recipe, find_recipe, refusal
from tokenloom.loading.class_steps import unnamed_special_tokens
from tokenloom.loading.detection import RankOptions, looks_like_sentencepiece, read_any
from tokenloom.loading.listed_tokens import with_listed_tokens
from tokenloom.loading.model_config import ModelConfig
from tokenloom.loading.model_folder import ModelFolder
from tokenloom.loading.special_tokens import with_stated_tokens
from tokenloom.loading.tokenizer_config import CONFIG, TokenizerConfig
from tokenloom.loading.transformers_classes import class_named
from tokenloom.loading.vocabulary_layouts import (
    WITHOUT_FILES,
    Layout,
    evident_layout,
    read_layout,
    usual_file,
)
from tokenloom.spec import Spec
from tokenloom.spec.editing import with_tokens
from tokenloom.spec.vocabulary import Vocabulary


def read_older(
    folder: ModelFolder, config: TokenizerConfig, model: ModelConfig, options: RankOptions
) -> Spec:
    class_name = config.options.tokenizer_class or model.tokenizer_class or model.model_type
    recipe = find_recipe(class_name) if class_name else None
    layout, name = _find_vocabulary(folder, recipe, options)
    if name is None:
        raise NotFoundError(
            f"{folder.title} holds no tokenizer: no tokenizer.json, tekken.json, vocab.json or "
            "vocab.txt, and not exactly one .model, .tiktoken or .gguf file"
        )
    # Without the tokenizer.json, the configs decide the ids.
    folder.check_known(CONFIG)
    if config.options.tokenizer_class is None:
        folder.check_known("config.json")
    if layout is None:
        spec = read_any(folder.file(name) or folder.path / name, options)
        # GGUF writes some tokens differently, and its ids are those of its own metadata.
        is_final = name.endswith(".gguf") or options.special_tokens is not None
        return _as_it_is(spec, folder, config, keep_own=is_final)
    if layout == "byt5":
        return _as_it_is(WITHOUT_FILES[layout](), folder, config)

    options.refuse(folder.path / name)
    with located(folder.path):
        if class_name and (recipe is None or recipe.layout != layout):
            raise refusal(class_name)
        if recipe and recipe.name == "QWen" and model.has_other_media:
            raise UnsupportedError("the tags of Qwen-VL and Qwen-Audio are not supported")
    known = recipe or Recipe("", layout)
    spec = read_layout(folder, layout, name, known.first_pieces, known.pattern)
    with located(folder.path / name):
        recipe = recipe or evident_recipe(spec, layout)
    with located(folder.path):
        return _built(spec, recipe, config)


def _find_vocabulary(
    folder: ModelFolder, recipe: Recipe | None, options: RankOptions
) -> tuple[Layout | None, str | None]:
    """The layout and its main file. With no layout, that file says all that there is to say."""
    layout, name = evident_layout(folder.names)
    if recipe and name != "tekken.json" and options == RankOptions():
        wanted = recipe.file or usual_file(folder.names, recipe.layout)
        if recipe.layout in WITHOUT_FILES and name is None:
            return recipe.layout, ""
        if wanted in folder.names and recipe.layout not in WITHOUT_FILES:
            layout, name = recipe.layout, wanted
    # Llama 3 calls its rank file tokenizer.model.
    if name and layout == "sentencepiece" and not looks_like_sentencepiece(folder.read(name)):
        return None, name
    return layout, name


def _as_it_is(
    spec: Spec, folder: ModelFolder, config: TokenizerConfig, *, keep_own: bool = False
) -> Spec:
    """For a vocabulary file that holds its own pipeline. The config adds only tokens."""
    with located(folder.path):
        spec = with_listed_tokens(spec, config, keep_own=keep_own)
    return replace(with_stated_tokens(spec, {}, config), model=spec.model)  # With its own unknown.


def _built(spec: Spec, recipe: Recipe, config: TokenizerConfig) -> Spec:
    """Adds to a bare vocabulary what the class and the config say."""
    last = enumerate(recipe.last_tokens(config), Vocabulary(spec).size)
    spec = with_tokens(spec, [text.replace("{id}", str(id)) for id, text in last], special=True)
    spec = with_listed_tokens(spec, config, in_sentencepiece="sentencepiece" in recipe.layout)
    usual = {**class_named(recipe.name).named_tokens, **recipe.named_tokens}
    if not recipe.adds_named_tokens:
        usual = {role: text for role, text in usual.items() if text in Vocabulary(spec)}
    spec = with_stated_tokens(spec, usual, config)
    for step in (*recipe.steps, unnamed_special_tokens):
        spec = step(spec, config)
    return spec
