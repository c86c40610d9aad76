"""Finds a model in Ollama's store on this machine. No server is asked, and nothing is fetched.

A store has a manifest for each name, at `manifests/HOST/NAMESPACE/MODEL/TAG`. That lists the
model's layers, which lie in `blobs/` under their hashes.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from tokenloom._util.file_checks import decode_json, located
from tokenloom._util.files import accessing, read_file
from tokenloom.errors import NotFoundError
from tokenloom.loading.model_folder import ModelFolder, file_names

# Where the installer for Linux puts the models of its service.
SERVICE_STORE = Path("/usr/share/ollama/.ollama/models")

_DEFAULT_PLACE = ("registry.ollama.ai", "library")
_DEFAULT_TAG = "latest"
_GGUF_LAYER = "application/vnd.ollama.image.model"

_Name = tuple[str, ...]
"""Host, namespace, model and tag."""


class _Layer(Struct, rename="camel"):
    media_type: str
    digest: Annotated[str, Meta(pattern="^sha256[:-][0-9a-fA-F]{64}$")]
    name: str = ""


class _Manifest(Struct):
    layers: list[_Layer] | None = None


class _LayerFolder(ModelFolder):
    """A model that was not converted to GGUF has a layer for each of its files."""

    def __init__(self, path: Path, title: str, blobs: dict[str, Path]) -> None:
        super().__init__(path, title, blobs)
        self._blobs = blobs

    def file(self, name: str, *, optional: bool = False) -> Path | None:
        return self._blobs.get(name)


def find(name: str) -> Path | ModelFolder:
    """The GGUF file of a model such as "llama3.1:8b", or else the files that it has."""
    store, path = _find_manifest(name)
    data = read_file(path)
    with located(path):
        layers = decode_json(data, _Manifest).layers or []
    blobs = [(layer, store / "blobs" / layer.digest.replace(":", "-")) for layer in layers]
    for layer, blob in blobs:
        if layer.media_type == _GGUF_LAYER:
            return blob
    title = f"the Ollama model {name!r}"
    if files := {layer.name: blob for layer, blob in blobs if layer.name}:
        return _LayerFolder(path, title, files)
    raise NotFoundError(f"{title} has no tokenizer on this machine; a cloud model never has")


def _find_manifest(name: str) -> tuple[Path, Path]:
    """Its store, and its path. Letter case does not count in a name."""
    stores, wanted = _stores(), _parse(name.lower())
    known = [(store, parts) for store in stores for parts in _names(store / "manifests")]
    for store, parts in known:
        if tuple(map(str.lower, parts)) == wanted:
            return store, store.joinpath("manifests", *parts)
    place = " or ".join(map(str, stores))
    if not known:
        raise NotFoundError(f"Ollama has no models in {place}; OLLAMA_MODELS names another store")
    listed = ", ".join(sorted({_short_name(parts) for _, parts in known}))
    raise NotFoundError(f"Ollama has no model {name!r} in {place}. It has: {listed}")


def _stores() -> list[Path]:
    if stated := os.environ.get("OLLAMA_MODELS", "").strip().strip("\"'"):
        return [Path(stated)]
    return [Path.home() / ".ollama/models", SERVICE_STORE]


def _names(folder: Path, depth: int = 4) -> list[_Name]:
    if depth == 0:
        return [()]
    with suppress(NotFoundError), accessing(folder):
        if not folder.is_file():
            names = sorted(name for name in file_names(folder) if not name.startswith("."))
            return [(name, *rest) for name in names for rest in _names(folder / name, depth - 1)]
    return []


def _parse(name: str) -> _Name:
    *place, last = name.rpartition("://")[2].split("/")
    model, _, tag = last.partition(":")
    return (*_DEFAULT_PLACE[: max(2 - len(place), 0)], *place, model, tag or _DEFAULT_TAG)


def _short_name(parts: _Name) -> str:
    """As `ollama list` shows it."""
    skipped = 2 if parts[:2] == _DEFAULT_PLACE else int(parts[0] == _DEFAULT_PLACE[0])
    return f"{'/'.join(parts[skipped:-1])}:{parts[-1]}"
