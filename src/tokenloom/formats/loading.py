"""Finds what a source names, and hands it to the reader of its format."""

import os
from collections.abc import Mapping
from pathlib import Path

from tokenloom.errors import NotFoundError
from tokenloom.formats import hub, huggingface
from tokenloom.spec import Spec


def load_spec(
    source: str | os.PathLike[str],
    *,
    revision: str | None = None,
    subfolder: str | None = None,
    token: str | bool | None = None,
    pattern: str | None = None,
    special_tokens: Mapping[str, int] | None = None,
    add_bos: bool | None = None,
    add_eos: bool | None = None,
) -> Spec:
    path = Path(source)
    if not path.exists() and isinstance(source, str) and hub.could_be_id(source):
        names = ["tokenizer.json"]
        path = hub.download(source, names, revision=revision, subfolder=subfolder, token=token)
    if path.is_dir():
        path /= "tokenizer.json"
    if not path.exists():
        raise NotFoundError(f"{path}: no such file or folder")
    return huggingface.read(path.read_bytes(), str(path))
