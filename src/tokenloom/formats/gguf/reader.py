"""Makes a Spec of GGUF metadata."""

from io import SEEK_END
from mmap import ACCESS_READ, mmap
from typing import BinaryIO

from msgspec.structs import replace

from tokenloom._util.file_checks import LARGEST_FILE, located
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
    with mmap(file.fileno(), size, access=ACCESS_READ) as mapped:
        return read(mapped, where)


def read(data: bytes | mmap, where: str) -> Spec:
    with located(where):
        metadata = Metadata(data)
        ollama.repair(metadata)
        kind = metadata.text("tokenizer.ggml.model")
        if kind in ("", "none", "no_vocab"):
            raise FormatError("this GGUF file holds no tokenizer (of a split model, load part 1)")
        if kind not in PIPELINES:
            raise UnsupportedError(
                f"the tokenizer {kind!r} (tokenizer.ggml.model) is not supported"
            )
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
