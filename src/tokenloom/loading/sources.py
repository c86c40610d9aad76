"""Finds what a source names: a file or folder, a built-in name, or a model of Ollama or the Hub."""

import os
from collections.abc import Mapping

from tokenloom._util.arguments import checked_path
from tokenloom._util.files import accessing
from tokenloom.errors import InputError, InputTypeError, NotFoundError
from tokenloom.formats.tiktoken.registry import OPENAI_NAMES, known_encodings
from tokenloom.loading import hub
from tokenloom.loading.detection import RankOptions, read_any
from tokenloom.loading.folders import read_folder
from tokenloom.loading.model_folder import ModelFolder
from tokenloom.spec import Spec
from tokenloom.spec.editing import with_ends

BUILT_IN_NAMES = ("bytes", "byt5", *OPENAI_NAMES)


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
    path = checked_path(source, "source")
    if add_bos not in (None, True, False) or add_eos not in (None, True, False):
        raise InputTypeError("add_bos and add_eos must be True, False or None")
    options = RankOptions(pattern, special_tokens)
    with accessing(path):
        exists = path.exists()
    if exists and path.is_dir():
        spec = read_folder(ModelFolder.local(path / (subfolder or "")), options)
    elif exists or source in BUILT_IN_NAMES:
        if subfolder:
            raise InputError(f"{path} is not a folder, so it has no subfolder {subfolder!r}")
        spec = read_any(path, options) if exists else _read_built_in(str(source), options)
    elif isinstance(source, str) and source.startswith("ollama:"):
        spec = _read_ollama(source.removeprefix("ollama:"), options)
    elif isinstance(source, str) and hub.could_be_id(source):
        spec = read_folder(_open_hub(source, revision, subfolder, token), options)
    else:
        raise NotFoundError(f"{path}: no such file or folder")
    return with_ends(spec, add_bos, add_eos)


def folder_of(source: str, revision: str | None, subfolder: str | None) -> ModelFolder | None:
    """For a source that loads, the folder that it is loaded from, if it is no file or name."""
    path = checked_path(source, "source")
    if path.is_dir():
        return ModelFolder.local(path / (subfolder or ""))
    if path.exists() or source in BUILT_IN_NAMES or not hub.could_be_id(source):
        return None
    return _open_hub(source, revision, subfolder, None)


def _read_built_in(name: str, options: RankOptions) -> Spec:
    from tokenloom.formats.tiktoken import rank_files
    from tokenloom.loading import downloads
    from tokenloom.spec import presets

    if name in presets.PRESETS:
        options.refuse(repr(name))
        return presets.PRESETS[name]()
    encoding = known_encodings()[name]
    return rank_files.read(
        downloads.fetch(encoding.address or "", encoding.sha256),
        name,
        pattern=options.pattern,
        special_tokens=options.special_tokens,
        encoding=encoding,
    )


def _read_ollama(name: str, options: RankOptions) -> Spec:
    from tokenloom.loading import ollama_store

    found = ollama_store.find(name)
    if isinstance(found, ModelFolder):
        return read_folder(found, options)
    return read_any(found, options)


def _open_hub(
    model: str, revision: str | None, subfolder: str | None, token: str | bool | None
) -> ModelFolder:
    try:
        return hub.open_folder(model, revision=revision, subfolder=subfolder, token=token)
    except NotFoundError as error:
        from difflib import get_close_matches

        if close := get_close_matches(model, BUILT_IN_NAMES, n=1):
            raise NotFoundError(f"{error}. Did you mean {close[0]!r}?") from error
        raise
