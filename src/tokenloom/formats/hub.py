"""Fetches a model's tokenizer files from the Hugging Face Hub, through its cache."""

import glob
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tokenloom.errors import AccessError, NotFoundError

_NAME = r"\w([\w.-]{0,94}\w)?"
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
    from huggingface_hub import errors, snapshot_download

    prefix = f"{glob.escape(subfolder.strip('/'))}/" if subfolder else ""
    patterns = [prefix + name for name in names]
    not_local = f"{model!r} is not a file, a folder or a built-in name"
    try:
        root = snapshot_download(
            model, revision=revision, token=token, allow_patterns=patterns, tqdm_class=_no_bars()
        )
    except errors.GatedRepoError as error:
        raise AccessError(
            f"the Hub model {model!r} is gated: accept its terms on its page, then run "
            "`hf auth login` or pass token="
        ) from error
    except errors.RevisionNotFoundError as error:
        raise NotFoundError(f"the Hub model {model!r} has no revision {revision!r}") from error
    except errors.RepositoryNotFoundError as error:
        raise NotFoundError(
            f"{not_local}, and the Hub has no such model (a private one needs token=)"
        ) from error
    except errors.LocalEntryNotFoundError as error:
        reason = "HF_HUB_OFFLINE is set" if is_offline() else f"the Hub did not give it ({error})"
        raise NotFoundError(f"{not_local}; it is not in the Hub cache, and {reason}") from error
    except Exception as error:  # The Hub's HTTP library, and so its errors, vary with its version.
        raise AccessError(f"{not_local}, and fetching it from the Hub failed: {error}") from error
    return Path(root, (subfolder or "").strip("/"))
