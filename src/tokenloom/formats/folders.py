"""Reads a model's folder: its best vocabulary file, and the companion files."""

from pathlib import Path

from tokenloom.formats import huggingface
from tokenloom.formats.companions import Companions
from tokenloom.formats.detection import RankOptions
from tokenloom.formats.files import read_file
from tokenloom.spec import Spec

FALLBACK_FILES = (
    *("tekken.json", "vocab.json", "merges.txt", "vocab.txt", "added_tokens.json"),
    *("*.model", "*.model.v[0-9]*", "*.tiktoken"),
)
"""What may be needed where there is no `tokenizer.json`."""


def read_folder(folder: Path, options: RankOptions, name: str) -> Spec:
    """`name` is what the caller knows the folder as."""
    companions = Companions(folder)
    path = folder / "tokenizer.json"
    if path.exists() or path.is_symlink():
        options.refuse(path)
        spec = huggingface.read(read_file(path), str(path))
    else:
        from tokenloom.formats.older_folders import read_older

        spec = read_older(folder, companions, options, name)
    return companions.applied_to(spec)
