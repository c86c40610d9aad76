"""Finds what a source names: a file or folder, a built-in name, or a model of Ollama or the Hub.

No vocabulary is read here, and no reader imported: the compiled cache may make that needless.
"""

import os
from pathlib import Path

from tokenloom._util.arguments import checked_path
from tokenloom._util.files import accessing
from tokenloom.errors import InputError, NotFoundError
from tokenloom.loading.model_folder import ModelFolder

Found = Path | ModelFolder | str
"""A file, a folder, or a built-in name."""


def find(
    source: str | os.PathLike[str],
    revision: str | None = None,
    subfolder: str | None = None,
    token: str | bool | None = None,
) -> Found:
    path = checked_path(source, "source")
    with accessing(path):
        exists = path.exists()
    if exists and path.is_dir():
        return ModelFolder.local(path / (subfolder or ""))
    if exists or source in built_in_names():
        if subfolder:
            raise InputError(f"{path} is not a folder, so it has no subfolder {subfolder!r}")
        return path if exists else str(source)
    if isinstance(source, str) and source.startswith("ollama:"):
        from tokenloom.loading import ollama_store

        return ollama_store.find(source.removeprefix("ollama:"))
    from tokenloom.loading import hub

    if not (isinstance(source, str) and hub.could_be_id(source)):
        raise NotFoundError(f"{path}: no such file or folder")
    try:
        return hub.open_folder(source, revision=revision, subfolder=subfolder, token=token)
    except NotFoundError as error:
        from difflib import get_close_matches

        if close := get_close_matches(source, built_in_names(), n=1):
            raise NotFoundError(f"{error}. Did you mean {close[0]!r}?") from error
        raise


def built_in_names() -> tuple[str, ...]:
    from tokenloom.formats.tiktoken.registry import OPENAI_NAMES

    return "bytes", "byt5", *OPENAI_NAMES
