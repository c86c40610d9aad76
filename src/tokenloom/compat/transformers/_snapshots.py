"""Keeps loaded stand-ins in the compiled cache, so that the next load skips transformers' work.

A first load has transformers build its tokenizer, and then converts that. A snapshot is the result:
the object's attributes and its pipeline. It is found by everything that the build could depend on.
"""

import logging
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
import tokenizers
import transformers
import xxhash

from tokenloom.compat.tokenizers._pipeline import Pipeline
from tokenloom.compat.tokenizers._tokenizer import from_pipeline, pipeline_of
from tokenloom.compat.transformers._adapter import Adapter, blank
from tokenloom.compiler.cache import folder, lookup
from tokenloom.compiler.engine import Compiled
from tokenloom.spec import serialization
from tokenloom.tokenizer import core_of, loaded_tokenizer


def loaded(
    class_: type, args: tuple[Any, ...], kwargs: dict[str, Any], load: Callable[[], Any]
) -> Any:
    """What `load` gives. The arguments are those of `_from_pretrained`."""
    key = _key(class_, args, kwargs)
    path = key and folder.path_for(key)
    if not path:
        return load()
    with suppress(OSError):
        if found := folder.mapped(path):
            return _restored(class_, found[0])
    with _logged_warnings() as warnings:
        tok = load()
    # A snapshot could not repeat a warning, such as that of Mistral's faulty pattern.
    if isinstance(tok, Adapter) and not warnings:
        with suppress(OSError, pickle.PicklingError):
            snapshot = _snapshot(tok)
            folder.store(path, lambda write: write(snapshot))
    return tok


def _key(class_: type, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bytes | None:
    """None if the result could depend on more: on code from elsewhere, or on other files."""
    if not (args and isinstance(args[0], dict) and folder.path_for(b"")):
        return None
    modules = {base.__module__ for base in class_.__mro__[:-1]}
    if not all(module.startswith("transformers.") for module in modules):
        return None
    if any(name.endswith("_file") and value for name, value in kwargs.items()):
        return None
    files = {role: Path(path) for role, path in args[0].items() if path}
    # transformers reads the model's config too, to decide whether to mend a pattern.
    files |= {f"config of {role}": path.with_name("config.json") for role, path in files.items()}
    try:
        given = msgspec.json.encode((args, kwargs), enc_hook=_as_json)
        hashes = {
            p: xxhash.xxh3_128_hexdigest(p.read_bytes()) for p in files.values() if p.exists()
        }
    except (OSError, TypeError):
        return None
    versions = transformers.__version__, tokenizers.__version__, Path(__file__).stat().st_mtime_ns
    return ascii(("transformers", versions, _patches(class_), class_, given, hashes)).encode()


def _as_json(value: Any) -> Any:
    if isinstance(value, Path | tokenizers.AddedToken):
        return [repr(value)]
    raise TypeError


def _patches(class_: type) -> list[tuple[str, str]]:
    """The methods that other packages have put into transformers' classes, as SGLang does."""
    members = (item for base in class_.__mro__[:-1] for item in vars(base).items())
    homes = ((name, getattr(member, "__module__", None)) for name, member in members)
    return sorted(
        (name, home) for name, home in homes if home and not home.startswith("transformers")
    )


@contextmanager
def _logged_warnings() -> Iterator[list[logging.LogRecord]]:
    records: list[logging.LogRecord] = []
    handler: Any = logging.Handler(logging.WARNING)
    handler.emit = records.append
    logger = logging.getLogger("transformers")
    logger.addHandler(handler)
    try:
        yield records
    finally:
        logger.removeHandler(handler)


def _snapshot(tok: Any) -> bytes:
    backend = tok.backend_tokenizer
    pipeline = pipeline_of(backend)
    attributes = vars(tok) | {"_tokenizer": None}
    spec = serialization.dumps(core_of(pipeline.tokenizer).spec)
    return pickle.dumps((attributes, spec, pipeline.shell, backend.encode_special_tokens))


def _restored(class_: type, snapshot: memoryview) -> Any:
    # The cache only gives files that this user wrote.
    attributes, spec, shell, encode_special_tokens = pickle.loads(snapshot)
    tokenizer = loaded_tokenizer(
        lookup.for_pickle(spec, lambda: Compiled(serialization.loads(spec)))
    )
    backend = from_pipeline(Pipeline(core_of(tokenizer).spec, shell, tokenizer), exact_scores=True)
    backend.encode_special_tokens = encode_special_tokens
    tok = blank(class_)
    vars(tok).update(attributes, _tokenizer=backend)
    return tok
