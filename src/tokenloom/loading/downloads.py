"""Downloads published rank files, and shares tiktoken's cache folder for them."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from tokenloom._util.files import accessing, read_file, write_files
from tokenloom.errors import FormatError


def fetch(address: str, sha256: str) -> bytes:
    """A published file, from tiktoken's cache folder if it is there, and kept there if not."""
    if (data := cached(address, sha256)) is not None:
        return data
    path = _cache_path(address)
    data = _download(address, path)
    if hashlib.sha256(data).hexdigest() != sha256:
        raise FormatError(f"{address}: the download does not have the published hash; try again")
    if path:
        with suppress(OSError):
            write_files({path: data})
    return data


def cached(address: str, sha256: str) -> bytes | None:
    """The copy in tiktoken's cache folder, if there is one and it is undamaged."""
    path = _cache_path(address)
    data = read_file(path) if path and path.is_file() else None
    return data if data and hashlib.sha256(data).hexdigest() == sha256 else None


def _cache_path(address: str) -> Path | None:
    import tempfile

    default = Path(tempfile.gettempdir(), "data-gym-cache")
    folder = os.environ.get("TIKTOKEN_CACHE_DIR", os.environ.get("DATA_GYM_CACHE_DIR", default))
    name = hashlib.sha1(address.encode(), usedforsecurity=False).hexdigest()
    return Path(folder, name) if folder else None


def _download(address: str, path: Path | None) -> bytes:
    # tiktoken downloads with requests too, so the same proxy and certificate settings apply.
    import requests

    advice = "to work offline, load a copy by its path" + (
        f", or keep one as {path}" if path else ""
    )
    with accessing(address, "download", advice):
        response = requests.get(address, timeout=60)
        response.raise_for_status()
    return bytes(response.content)
