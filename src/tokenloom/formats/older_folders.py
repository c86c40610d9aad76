"""Finds and reads the vocabulary of a folder that has no `tokenizer.json`."""

from pathlib import Path

from tokenloom.errors import NotFoundError
from tokenloom.formats import classes, plain, sentencepiece
from tokenloom.formats.companions import Companions
from tokenloom.formats.detection import RankOptions, looks_like_sentencepiece, read_any
from tokenloom.formats.files import read_file
from tokenloom.formats.presets import byt5_spec
from tokenloom.spec import Spec

_MODEL_FILES = ("tokenizer.model", "spiece.model", "sentencepiece.bpe.model")


def read_older(folder: Path, companions: Companions, options: RankOptions, name: str) -> Spec:
    if (folder / "tekken.json").exists():
        return read_any(folder / "tekken.json", options)
    layout, path = _find_vocabulary(folder)
    if path is None:
        if classes.class_name(companions) == "ByT5Tokenizer":
            return byt5_spec()
        raise NotFoundError(
            f"{name} holds no tokenizer: no tokenizer.json, tekken.json, vocab.json or vocab.txt, "
            "and not exactly one .model, .tiktoken or .gguf file"
        )
    if layout is None:
        return read_any(path, options)
    data, where = read_file(path), str(path)
    if layout == "sentencepiece" and not looks_like_sentencepiece(data):
        return read_any(path, options)  # Llama 3 calls its rank file tokenizer.model.
    options.refuse(path)
    class_ = classes.find_class(companions, layout)
    match layout:
        case "sentencepiece":
            spec = sentencepiece.read(data, where, fairseq_ids=bool(class_ and class_.fairseq_ids))
        case "wordpiece":
            spec = plain.read_vocab_txt(data, where)
        case "characters":
            spec = plain.read_characters(plain.read_vocab_json(data, where), where)
        case "merges":
            merges = folder / "merges.txt"
            pieces = plain.read_vocab_json(data, where)
            spec = plain.read_byte_bpe(pieces, read_file(merges), str(merges))
    return classes.build(spec, class_ or classes.unnamed_class(spec, layout), companions)


def _find_vocabulary(folder: Path) -> tuple[classes.Layout | None, Path | None]:
    """With no layout, the file says all that there is to say."""
    if (folder / "merges.txt").exists():
        return "merges", folder / "vocab.json"
    usual = (folder / name for name in _MODEL_FILES if (folder / name).exists())
    if model := next(usual, None) or _only(folder, "*.model") or _only(folder, "*.model.v[0-9]*"):
        return "sentencepiece", model
    if (folder / "vocab.txt").exists():
        return "wordpiece", folder / "vocab.txt"
    if (folder / "vocab.json").exists():
        return "characters", folder / "vocab.json"
    return None, _only(folder, "*.tiktoken") or _only(folder, "*.gguf")


def _only(folder: Path, pattern: str) -> Path | None:
    found = list(folder.glob(pattern))
    return found[0] if len(found) == 1 else None
