"""Tells the format of one file from its content, and reads it."""

import mmap
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec import Raw

from tokenloom.errors import FormatError, InputError
from tokenloom.formats import gguf, huggingface, plain, sentencepiece, tekken, tiktoken
from tokenloom.formats.checks import BYTE_ORDER_MARK, check_present, decode_json, located
from tokenloom.formats.files import accessing
from tokenloom.spec import Spec

_HEAD_SIZE = 4096
_LARGEST = 2**30  # Weights given by mistake should not be read into memory.


class RankOptions(NamedTuple):
    """What a rank file leaves unsaid."""

    pattern: str | None = None
    special_tokens: Mapping[str, int] | None = None

    def refuse(self, where: object) -> None:
        if self != RankOptions():
            raise InputError(
                f"{where} is not a rank file, so it takes no pattern or special_tokens"
            )


def read_any(path: Path, options: RankOptions) -> Spec:
    where = str(path)
    with accessing(path), path.open("rb") as file:
        head = file.read(_HEAD_SIZE)
        if head.startswith(gguf.MAGIC):
            options.refuse(path)
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
                return gguf.read(mapped, where)
        with located(path):
            check_present(head)
            if path.stat().st_size > _LARGEST:
                raise FormatError("this is too large to be a tokenizer, and is not a GGUF file")
        if path.is_file():
            file.seek(0)
            data = file.read()
        else:
            data = head + file.read(_LARGEST)
    start = head.removeprefix(BYTE_ORDER_MARK)
    if tiktoken.looks_like_ranks(start):
        return tiktoken.read(
            data, where, pattern=options.pattern, special_tokens=options.special_tokens
        )
    options.refuse(path)
    if re.match(rb'\s*\{\s*("|\}|\Z)', start):
        return _read_json(data, where)
    if sentencepiece.looks_like_model(head):
        return sentencepiece.read(data, where)
    if re.search(rb"(?m)^(\xef\xbb\xbf)?\[UNK\][ \t\r]*$", data):
        return plain.read_bert(data, where)
    if start.startswith(b"#version"):
        raise FormatError(f"{path}: merges need their vocab.json; load the folder that holds both")
    raise FormatError(
        f"{path}: this is not a tokenizer.json, tekken.json, vocab.json, vocab.txt (with [UNK]), "
        f"SentencePiece model, rank file or GGUF file; it starts with {head[:24]!r}"
    )


def _read_json(data: bytes, where: str) -> Spec:
    # As tokenizers writes it. This saves the usual case one pass over a large file.
    if re.match(rb'(\xef\xbb\xbf)?\s*\{\s*"version"\s*:\s*"1.0"\s*,\s*"truncation"', data):
        return huggingface.read(data, where)
    with located(where):
        values = decode_json(data, dict[str, Raw])
    openers = {key: chr(memoryview(value)[0]) for key, value in values.items()}
    if openers.get("model") == "{":
        return huggingface.read(data, where)
    if openers.get("config") == "{" and openers.get("vocab") == "[":
        return tekken.read(data, where)
    if openers and all(opener in "-0123456789" for opener in openers.values()):
        return plain.read_characters(plain.read_vocab_json(data, where), where)
    raise FormatError(
        f'{where}: this JSON is not a tokenizer: it has no "model" and is not a vocabulary. '
        "If it is a model's config, load its folder"
    )
