"""Finds and reads the vocabulary of a folder that has no `tokenizer.json`."""

from fnmatch import fnmatchcase

from msgspec.structs import replace

from tokenloom._util.file_checks import located
from tokenloom.errors import NotFoundError
from tokenloom.formats import sentencepiece, vocab_files
from tokenloom.loading import class_pipelines
from tokenloom.loading.detection import RankOptions, first_part, looks_like_sentencepiece, read_any
from tokenloom.loading.listed_tokens import with_listed_tokens
from tokenloom.loading.model_folder import ModelFolder
from tokenloom.loading.tokenizer_config import CONFIG, TokenizerConfig
from tokenloom.spec import Spec
from tokenloom.spec.presets import byt5_spec

MODEL_FILES = ("tokenizer.model", "spiece.model", "sentencepiece.bpe.model", "tiktoken.model")


def read_older(
    folder: ModelFolder, config: TokenizerConfig, class_name: str, options: RankOptions
) -> Spec:
    """`class_name` is a tokenizer class or a model type, or empty."""
    layout, name = _find_vocabulary(folder)
    if name is None and class_name != "ByT5Tokenizer":
        raise NotFoundError(
            f"{folder.title} holds no tokenizer: no tokenizer.json, tekken.json, vocab.json or "
            "vocab.txt, and not exactly one .model, .tiktoken or .gguf file"
        )
    # Without the tokenizer.json, the configs decide the ids.
    folder.check_known(CONFIG)
    if config.options.tokenizer_class is None:
        folder.check_known("config.json")
    if name is None:
        return _as_it_is(byt5_spec(), folder, config)
    path = folder.file(name) or folder.path / name
    data = b"" if layout is None else folder.read(name)
    # Llama 3 calls its rank file tokenizer.model.
    if layout is None or (layout == "sentencepiece" and not looks_like_sentencepiece(data)):
        spec = read_any(path, options)
        # GGUF writes some tokens differently, and its ids are those of its own metadata.
        is_final = name.endswith(".gguf") or options.special_tokens is not None
        return _as_it_is(spec, folder, config, keep_own=is_final)

    options.refuse(path)
    class_, where = class_pipelines.find_class(class_name, layout, folder), str(path)
    match layout:
        case "sentencepiece":
            spec = sentencepiece.read(data, where, fairseq_ids=bool(class_ and class_.fairseq_ids))
        case "wordpiece":
            spec = vocab_files.read_vocab_txt(data, where)
        case "characters":
            spec = vocab_files.read_characters(vocab_files.read_vocab_json(data, where), where)
        case "merges":
            pieces, merges = vocab_files.read_vocab_json(data, where), folder.read("merges.txt")
            spec = vocab_files.read_byte_bpe(pieces, merges, str(folder.path / "merges.txt"))
    with located(path):
        class_ = class_ or class_pipelines.evident_class(spec, layout)
    with located(folder.path):
        spec = with_listed_tokens(spec, config, in_sentencepiece=layout == "sentencepiece")
    return class_pipelines.build(spec, class_, config, folder)


def _as_it_is(
    spec: Spec, folder: ModelFolder, config: TokenizerConfig, *, keep_own: bool = False
) -> Spec:
    """For a vocabulary file that holds its own pipeline. The config adds only tokens."""
    with located(folder.path):
        spec = with_listed_tokens(spec, config, keep_own=keep_own)
    named = class_pipelines.with_stated_tokens(spec, {}, config)
    return replace(named, model=spec.model)  # Its unknown token is its own.


def _find_vocabulary(folder: ModelFolder) -> tuple[class_pipelines.Layout | None, str | None]:
    """With no layout, the file says all that there is to say."""
    names = folder.names

    def only(pattern: str) -> str | None:
        found = {first_part(name) for name in names if fnmatchcase(name, pattern)}
        # A projector is the part of a GGUF model that sees images.
        found = {name for name in found if "mmproj" not in name}
        return found.pop() if len(found) == 1 else None

    if "tekken.json" in names:
        return None, "tekken.json"
    if "merges.txt" in names:
        return "merges", "vocab.json"
    usual = next((name for name in MODEL_FILES if name in names), None)
    if usual is None and "vocab.txt" in names:
        return "wordpiece", "vocab.txt"
    if model := usual or only("*.model") or only("*.model.v[0-9]*"):
        return "sentencepiece", model
    if "vocab.json" in names:
        return "characters", "vocab.json"
    return None, only("*.tiktoken") or only("rwkv_vocab*.txt") or only("*.gguf")
