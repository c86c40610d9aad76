"""Where a packed corpus lies: a local or mounted folder, or one behind a URL."""

from __future__ import annotations

import os
from pathlib import Path

from tokenloom.corpus.storage.local import LocalPath
from tokenloom.corpus.storage.paths import StoragePath
from tokenloom.documents.sources import PathName, is_url, is_web
from tokenloom.errors import InputError, InputTypeError


def storage_path(given: PathName) -> StoragePath:
    """The folder that a user names."""
    if not isinstance(given, str | os.PathLike):
        raise InputTypeError(f"a folder must be a path or a URL, not {type(given).__name__}")
    name = os.fspath(given)
    folder: StoragePath
    if is_url(name) and not name.startswith("file://"):
        from tokenloom.corpus.storage.remote import RemotePath

        folder = RemotePath(name.rstrip("/"))
    else:
        path = Path(name.removeprefix("file://"))
        folder = LocalPath(path.absolute(), path)
    if not is_web(name) and folder.size() is not None:
        raise InputError(f"{folder} is a file, not a folder")
    return folder
