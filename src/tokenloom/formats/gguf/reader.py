"""Makes a Spec of GGUF metadata."""

from io import SEEK_END
from mmap import ACCESS_READ, mmap
from os import fstat
from typing import BinaryIO

from msgspec.structs import replace

from tokenloom._util.file_checks import LARGEST_FILE, located
from tokenloom._util.observed_files import note_read
from tokenloom.errors import FormatError, UnsupportedError
from tokenloom.formats.gguf import ollama
from tokenloom.formats.gguf.metadata import Metadata
from tokenloom.formats.gguf.pipelines import PIPELINES
from tokenloom.formats.gguf.tokens import Tokens
from tokenloom.spec import Spec
from tokenloom.spec.vocabulary import named_tokens

_NORMALIZER = "tokenizer.ggml.normalizer."


def read_open(file: BinaryIO, where: str) -> Spec:
    """Maps as much of the file as its metadata may take, so that its weights stay on the disk."""
    if not file.seekable():
        raise UnsupportedError(f"{where}: GGUF cannot be read from a pipe; save it as a file")
    size = min(file.seek(0, SEEK_END), LARGEST_FILE + 1)
    modified = fstat(file.fileno()).st_mtime_ns
    with mmap(file.fileno(), size, access=ACCESS_READ) as mapped, located(where):
        metadata = Metadata(mapped)
        spec = _read_metadata(metadata)
        parsed = mapped[: metadata.bytes_read]
    # A mapped file can change while it is parsed.
    note_read(file, parsed if fstat(file.fileno()).st_mtime_ns == modified else None, whole=False)
    return spec


def _read_metadata(metadata: Metadata) -> Spec:
    ollama.repair(metadata)
    kind = metadata.text("tokenizer.ggml.model")
    if kind in ("", "none", "no_vocab"):
        raise FormatError("this GGUF file holds no tokenizer (of a split model, load part 1)")
    if kind not in PIPELINES:
        raise UnsupportedError(f"the tokenizer {kind!r} (tokenizer.ggml.model) is not supported")
    _check_normalizer(metadata)
    tokens = Tokens(metadata)
    spec = PIPELINES[kind](tokens)
    named = named_tokens(spec) | tokens.special.further_named_tokens()
    settings = replace(
        spec.settings,
        chat_templates=_chat_templates(metadata),
        named_tokens=tuple(named.items()),
    )
    return replace(spec, added_tokens=tokens.special.added_tokens(), settings=settings)


def _check_normalizer(metadata: Metadata) -> None:
    """Files for later builds of llama.cpp can ask for other ids, which must not go unnoticed."""
    known = [_NORMALIZER + name for name in ("nfc", "lowercase", "strip_accents")]
    for key, value in metadata.values.items():
        if key.startswith(_NORMALIZER) and key not in known and value is not False:
            raise UnsupportedError(
                f"{key} is {value!r:.40}, which is not supported; "
                "load the model's tokenizer.json instead"
            )


def _chat_templates(metadata: Metadata) -> tuple[tuple[str, str], ...]:
    prefix = "tokenizer.chat_template"
    keys = (key for key in metadata.values if key == prefix or key.startswith(f"{prefix}."))
    return tuple((key[len(prefix) + 1 :] or "default", metadata.text(key)) for key in keys)
