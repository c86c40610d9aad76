"""Fetches a model's tokenizer files from the Hugging Face Hub, through its cache."""

import glob
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from tokenloom.errors import AccessError, NotFoundError, TokenloomError
from tokenloom.loading.model_folder import TEMPLATE_FOLDER, ModelFolder, file_names

_NAME = r"\w([\w.-]{0,94}\w)?"
_LOG_IN = "log in with `hf auth login`, HF_TOKEN or token="
_FILE_SUFFIXES = (".json", ".jsonl", ".model", ".tiktoken", ".txt", ".gguf")
# Nearly every load reads these, so they are fetched together.
_USUAL_FILES = {
    *("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "chat_template.jinja"),
    *("config.json", "generation_config.json"),
}
_LARGEST_MODEL_FILE = 32 << 20
_PATIENCE_IF_CACHED = 5  # seconds


class _Repository(NamedTuple):
    model: str
    revision: str | None
    inner: PurePosixPath
    token: str | bool | None

    def title(self, kind: str) -> str:
        whole = f"{kind} {self.model!r}"
        return f"{str(self.inner)!r} in {whole}" if self.inner.parts else whole

    def names_within(self, paths: Iterable[str]) -> set[str]:
        """Of the repository's files, those that loading may use. GGUF files hold weights."""
        parents = (self.inner, self.inner / TEMPLATE_FOLDER)
        files = (PurePosixPath(path) for path in paths if not path.endswith(".gguf"))
        return {str(file.relative_to(self.inner)) for file in files if file.parent in parents}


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


class HubFolder(ModelFolder):
    """A model on the Hub, whose files go into the Hub's cache as they are asked for."""

    def __init__(self, repository: _Repository, path: Path, names: Collection[str]) -> None:
        super().__init__(path, repository.title("the Hub model"), names)
        self._repository = repository

    def file(self, name: str, *, optional: bool = False) -> Path | None:
        path = super().file(name)
        if path is None or path.exists():
            return path
        import huggingface_hub as hub

        model, commit, inner, token = self._repository
        with _explaining(model, commit):
            # Weights are sometimes called *.model too, so the size is asked for first.
            url = hub.hf_hub_url(model, str(inner / name), revision=commit)
            size = hub.get_hf_file_metadata(url, token=token).size or 0
        if ".model" in name and size > _LARGEST_MODEL_FILE:
            raise NotFoundError(
                f"{self.title} holds no tokenizer: {name} has {size:,} bytes, which is too "
                "large for one, and was not fetched"
            )
        _download(self._repository, [name])
        return path


class CachedFolder(ModelFolder):
    """What the cache has of a model while the Hub is out of reach. It may lack any file."""

    def __init__(self, repository: _Repository, path: Path, why: str) -> None:
        self._repository, self._why = repository, why
        self._cached = file_names(path) if path.is_dir() else set()
        self._listed = _cached_listing(repository)
        title = repository.title("the cached copy of the Hub model")
        super().__init__(path, title, self._cached | self._listed)

    def file(self, name: str, *, optional: bool = False) -> Path | None:
        if name in self.names and name not in self._cached:
            if optional:
                return None
            raise self._incomplete(name)
        return super().file(name)

    def listing(self) -> list[str]:
        return [*super().listing(), "", *sorted(self._listed - self._cached)]

    def check_known(self, name: str) -> None:
        from huggingface_hub import try_to_load_from_cache

        # The cache also remembers the files that a model turned out not to have.
        model, commit, inner, _ = self._repository
        is_known = try_to_load_from_cache(model, str(inner / name), revision=commit) is not None
        if not (is_known or self._listed):
            raise self._incomplete(name)

    def _incomplete(self, name: str) -> AccessError:
        return AccessError(f"{self.title} lacks {name}, which bears on its ids, and {self._why}")


def open_folder(
    model: str, *, revision: str | None, subfolder: str | None, token: str | bool | None
) -> ModelFolder:
    import huggingface_hub as hub

    repository = _Repository(model, revision, PurePosixPath((subfolder or "").strip("/")), token)
    try:
        cached = _download(repository, [], local_files_only=True)
    except TokenloomError:
        cached = None
    # A server that stays silent is not waited for if the cache can serve.
    patience = _PATIENCE_IF_CACHED if cached else hub.constants.HF_HUB_ETAG_TIMEOUT
    try:
        with _explaining(model, revision):
            info = hub.model_info(model, revision=revision, token=token, timeout=patience)
        names = repository.names_within(file.rfilename for file in info.siblings or ())
        # A branch can move between two requests, so the files come from the commit that was listed.
        pinned = repository._replace(revision=info.sha)
        root = _download(pinned, names & _USUAL_FILES)
    except TokenloomError as error:
        if cached is None:
            raise
        why = "HF_HUB_OFFLINE is set" if is_offline() else f"the Hub did not serve it ({error})"
        pinned = repository._replace(revision=cached.name)
        return CachedFolder(pinned, cached / repository.inner, why)
    _remember(revision or "main", root)
    return HubFolder(pinned, root / repository.inner, names)


def _remember(revision: str, snapshot: Path) -> None:
    """Notes in the Hub's cache which commit a branch or tag is at, for loading offline."""
    ref, commit = snapshot.parents[1] / "refs" / revision, snapshot.name
    with suppress(OSError):  # The cache may be read-only.
        if revision != commit and not (ref.exists() and ref.read_text() == commit):
            ref.parent.mkdir(parents=True, exist_ok=True)
            ref.write_text(commit)


def _download(repository: _Repository, names: Iterable[str], **options: Any) -> Path:
    """Fetches those files. The result is the cache's folder for the commit, named after it."""
    from huggingface_hub import snapshot_download

    model, revision, inner, token = repository
    with _explaining(model, revision):
        root = snapshot_download(
            model,
            revision=revision,
            token=token,
            allow_patterns=[glob.escape(str(inner / name)) for name in names],
            tqdm_class=_no_bars(),
            **options,
        )
    return Path(root)


def _cached_listing(repository: _Repository) -> set[str]:
    """The model's files, if the cache has kept their list. Older libraries keep none."""
    import huggingface_hub as hub

    if not hasattr(hub, "get_cached_repo_tree"):
        return set()
    try:
        files = hub.get_cached_repo_tree(repository.model, revision=repository.revision)
    except hub.errors.CachedRepoTreeNotFoundError:
        return set()
    return repository.names_within(file.path for file in files)


@contextmanager
def _explaining(model: str, revision: str | None) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The Hub's HTTP library, and so its errors, vary with its version.
        raise _explained(error, model, revision) from error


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
    if is_offline():
        return NotFoundError(
            f"{not_local}; it is not in the Hub cache{at_revision}, and HF_HUB_OFFLINE is set"
        )
    said = " ".join(str(cause).split()) or type(cause).__name__
    return AccessError(f"{not_local}, and fetching it from the Hub failed: {said}")
