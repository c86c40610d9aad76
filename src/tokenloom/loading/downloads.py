"""Downloads published rank files, and shares tiktoken's cache folder for them."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from tokenloom._util.files import read_file, write_files
from tokenloom.errors import AccessError, FormatError


def fetch(address: str, sha256: str) -> bytes:
    """A published rank file, from tiktoken's cache folder if it is there, and kept there if not."""
    import tempfile

    default = Path(tempfile.gettempdir(), "data-gym-cache")
    folder = os.environ.get("TIKTOKEN_CACHE_DIR", os.environ.get("DATA_GYM_CACHE_DIR", default))
    cached = Path(folder, hashlib.sha1(address.encode(), usedforsecurity=False).hexdigest())
    if folder and cached.is_file():
        data = read_file(cached)
        if hashlib.sha256(data).hexdigest() == sha256:
            return data
    data = _download(address, cached)
    if hashlib.sha256(data).hexdigest() != sha256:
        raise FormatError(f"{address}: the download does not have the published hash; try again")
    if folder:
        with suppress(OSError):
            write_files({cached: data})
    return data


def _download(address: str, cached: Path) -> bytes:
    from http.client import HTTPException
    from urllib.request import urlopen

    try:
        with urlopen(address, timeout=60) as response:
            return bytes(response.read())
    except (OSError, HTTPException) as error:
        raise AccessError(
            f"cannot download {address}: {error}. To work offline, load a copy by its path, "
            f"or keep one as {cached}"
        ) from None
