"""Writes a Spec as a folder, a `tokenizer.json`, a rank file or a SentencePiece model."""

import os
from pathlib import Path
from typing import Literal

from tokenloom._util.arguments import checked_path
from tokenloom._util.files import accessing, write_files
from tokenloom.errors import InputError
from tokenloom.formats import sentencepiece_writer
from tokenloom.formats.huggingface import writer
from tokenloom.formats.refusals import inexact
from tokenloom.formats.tiktoken import rank_files
from tokenloom.loading.detection import format_of
from tokenloom.saving.configs import folder_changes
from tokenloom.spec import Spec

FORMATS = ("huggingface", "tiktoken", "sentencepiece")
_FORMAT_BY_ENDING = {".tiktoken": "tiktoken", ".model": "sentencepiece"}
# A table of counts or a list of words can pass for the other formats.
_SURELY_TOKENIZERS = ("tokenizer.json", "tekken.json", "ranks", "sentencepiece")
Layout = Literal["folder", "json", "ranks", "sentencepiece"]


def save(
    spec: Spec,
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    allow_inexact: bool = False,
    overwrite: bool = False,
) -> None:
    """A path that ends in `.json`, `.tiktoken` or `.model` is one file. Any other is a folder."""
    target = checked_path(path, "path")
    layout = check_target(target, format=format, overwrite=overwrite)
    if layout == "ranks":
        write_files({target: rank_files.write(spec, allow_inexact=allow_inexact)})
        return
    if layout == "sentencepiece":
        write_files({target: sentencepiece_writer.write(spec, allow_inexact=allow_inexact)})
        return
    text = writer.write(spec, allow_inexact=allow_inexact).encode()
    if layout == "json":
        write_files({target: text})
        return
    changes = folder_changes(spec, target)
    if changes.doubts and not allow_inexact:
        raise inexact("a folder for transformers", changes.doubts)
    write_files({target / "tokenizer.json": text, **changes.written})
    for stale in changes.removed:
        with accessing(stale, "remove"):
            stale.unlink()


def check_target(target: Path, *, format: str | None = None, overwrite: bool = False) -> Layout:
    """What `save` would write there. It refuses what it could not write, or must not replace."""
    layout = _layout(target, format)
    replaced = target / "tokenizer.json" if layout == "folder" else target
    with accessing(replaced):
        is_occupied = replaced.is_file() and replaced.stat().st_size > 0
    if is_occupied and not overwrite and format_of(replaced) not in _SURELY_TOKENIZERS:
        raise InputError(
            f"{replaced} is not a tokenizer, so it was left as it is. "
            "To replace it, pass overwrite=True (--overwrite)"
        )
    return layout


def _layout(target: Path, format: str | None) -> Layout:
    if format is None:
        format = _FORMAT_BY_ENDING.get(target.suffix, "huggingface")
        # A folder with a name such as "my.model" is still a folder.
        format = "huggingface" if format == "sentencepiece" and target.is_dir() else format
    if format not in FORMATS:
        raise InputError(f"there is no format {format!r}; the formats are {', '.join(FORMATS)}")
    if target.is_dir():
        if format != "huggingface":
            raise InputError(f"{target} is a folder, but the format {format} is one file")
        return "folder"
    if format != "huggingface":
        return "ranks" if format == "tiktoken" else "sentencepiece"
    if target.suffix in (".gguf", ".model"):
        raise InputError(
            f"{target}: tokenloom writes no {target.suffix} files in the format {format}; "
            "give a folder, or a name that ends in .json, .tiktoken or .model"
        )
    if target.suffix == ".json":
        return "json"
    if target.is_file():
        raise InputError(f"{target} is a file; give a folder, or a name that ends in .json")
    return "folder"
