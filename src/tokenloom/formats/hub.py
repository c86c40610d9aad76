"""Fetches a model's tokenizer files from the Hugging Face Hub, through its cache."""

import glob
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Any

from tokenloom.errors import AccessError, NotFoundError

_NAME = r"\w([\w.-]{0,94}\w)?"
_LOG_IN = "log in with `hf auth login`, HF_TOKEN or token="
_FILE_SUFFIXES = (".json", ".jsonl", ".model", ".tiktoken", ".txt", ".gguf")


def could_be_id(source: str) -> bool:
    """Whether a name that is no file may be sent to the Hub. A mistyped path should not be."""
    well_formed = re.fullmatch(f"({_NAME}/)?{_NAME}", source, re.ASCII) is not None
    return well_formed and not source.endswith(_FILE_SUFFIXES) and not re.search(r"--|\.\.", source)


def is_offline() -> bool:
    from huggingface_hub import constants

    return bool(constants.HF_HUB_OFFLINE)


def _no_bars() -> type:
    """The Hub's library would draw progress bars on every load, even from its cache."""
    from huggingface_hub.utils.tqdm import tqdm

    class Silent(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": True})  # type: ignore[no-untyped-call]

    return Silent


def download(
    model: str,
    names: Iterable[str],
    *,
    revision: str | None,
    subfolder: str | None,
    token: str | bool | None,
) -> Path:
    """A folder with those of the files that the model has. `names` may have wildcards."""
    from huggingface_hub import snapshot_download

    inner = PurePosixPath((subfolder or "").strip("/"))
    prefix = "".join(f"{glob.escape(part)}/" for part in inner.parts)
    names = list(names)
    # The library's * also matches a slash, and a .model further down may be weights.
    deeper = [prefix + name.replace("*", "*/*", 1) for name in names if "*" in name]
    try:
        root = snapshot_download(
            model,
            revision=revision,
            token=token,
            allow_patterns=[prefix + name for name in names],
            ignore_patterns=deeper,
            tqdm_class=_no_bars(),
        )
    except Exception as error:  # The Hub's HTTP library, and so its errors, vary with its version.
        raise _explained(error, model, revision) from error
    return Path(root, inner)


def _explained(error: Exception, model: str, revision: str | None) -> Exception:
    from huggingface_hub import errors

    not_local = f"{model!r} is not a file, a folder or a built-in name"
    at_revision = f" at revision {revision!r}" if revision else ""
    # Having looked in its cache in vain, the library wraps what the Hub said.
    uncached = isinstance(error, errors.LocalEntryNotFoundError)
    cause = (error.__cause__ or error) if uncached else error
    if isinstance(cause, errors.GatedRepoError):
        return AccessError(
            f"the Hub model {model!r} is gated: accept its terms on its page, and {_LOG_IN}"
        )
    if isinstance(cause, errors.RevisionNotFoundError):
        return NotFoundError(f"the Hub model {model!r} has no revision {revision or 'main'!r}")
    if isinstance(cause, errors.RepositoryNotFoundError):
        return NotFoundError(
            f"{not_local}, and the Hub has no such model (for a private one, {_LOG_IN})"
        )
    if uncached and is_offline():
        how = "only partly" if hasattr(error, "snapshot_path") else "not"
        return NotFoundError(
            f"{not_local}; it is {how} in the Hub cache{at_revision}, and HF_HUB_OFFLINE is set"
        )
    said = " ".join(str(cause).split()) or type(cause).__name__
    return AccessError(f"{not_local}, and fetching it from the Hub failed: {said}")
