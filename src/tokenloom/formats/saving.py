"""Writes a Spec as a folder, a `tokenizer.json` or a rank file."""

import os

from tokenloom.errors import InputError
from tokenloom.formats import tiktoken
from tokenloom.formats.companions import write_companions
from tokenloom.formats.files import checked_path, write_files
from tokenloom.formats.huggingface import writer
from tokenloom.spec import Spec

FORMATS = ("huggingface", "tiktoken")


def save(
    spec: Spec,
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    allow_inexact: bool = False,
) -> None:
    """A path that ends in `.json` or `.tiktoken` is one file. By default any other is a folder."""
    target = checked_path(path, "path")
    if format is None:
        format = "tiktoken" if target.suffix == ".tiktoken" else "huggingface"
    if format == "huggingface" and target.suffix in (".gguf", ".model") and not target.is_dir():
        raise InputError(
            f"{target}: tokenloom writes no {target.suffix} files; "
            "give a folder, or a name that ends in .json or .tiktoken"
        )
    if format not in FORMATS:
        raise InputError(f"there is no format {format!r}; the formats are {', '.join(FORMATS)}")
    if format == "tiktoken":
        if target.is_dir():
            raise InputError(f"{target} is a folder, but ranks are written as one file")
        write_files({target: tiktoken.write(spec, allow_inexact=allow_inexact)})
        return
    text = writer.write(spec, allow_inexact=allow_inexact).encode()
    if target.suffix == ".json" and not target.is_dir():
        write_files({target: text})
    elif target.is_file():
        raise InputError(f"{target} is a file; give a folder, or a name that ends in .json")
    else:
        write_files({target / "tokenizer.json": text, **write_companions(spec, target)})
