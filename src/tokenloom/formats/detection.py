"""Tells the format of one file from its content, and reads it.

A reader is imported only for a file that needs it.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec import Raw, Struct, ValidationError

from tokenloom.errors import FormatError, InputError, UnsupportedError
from tokenloom.formats.checks import BYTE_ORDER_MARK, check_present, decode_json, located
from tokenloom.formats.files import accessing, read_file, read_rest
from tokenloom.spec import Spec

_HEAD_SIZE = 4096
_FIRST_RANK = rb"\s*([A-Za-z0-9+/]+={0,2}|=)[ \t]+\d+[ \t]*([\r\n]|\Z)"


class _Model(Struct):
    vocab: Raw


class _TokenizerJson(Struct):
    model: _Model


class RankOptions(NamedTuple):
    """What a rank file leaves unsaid."""

    pattern: str | None = None
    special_tokens: Mapping[str, int] | None = None

    def refuse(self, where: object) -> None:
        if self != RankOptions():
            raise InputError(
                f"{where} is not a rank file, so it takes no pattern or special_tokens"
            )


def looks_like_sentencepiece(head: bytes) -> bool:
    """A model starts with its first piece, and that with its text: both are field 1."""
    return len(head) > 4 and head[0] == head[2] == 0x0A and head[3] + 2 <= head[1] < 0x80


def read_any(path: Path, options: RankOptions) -> Spec:
    where = str(path)
    with accessing(path), path.open("rb") as file:
        head = file.read(_HEAD_SIZE)
        if head.startswith(b"GGUF"):
            from tokenloom.formats import gguf

            options.refuse(path)
            return gguf.read_open(file, where)
        with located(path):
            check_present(head)
            data = read_rest(file, head)
    start = head.removeprefix(BYTE_ORDER_MARK)
    if re.match(rb'\s*\{\s*("|\}|\Z)', start):
        options.refuse(path)
        return _read_json(data, where)
    if re.match(_FIRST_RANK, start):
        from tokenloom.formats import tiktoken

        return tiktoken.read(data, where, **options._asdict())
    options.refuse(path)
    if looks_like_sentencepiece(head):
        from tokenloom.formats import sentencepiece

        return sentencepiece.read(data, where)
    if re.search(rb"(\A|\A\xef\xbb\xbf|[\r\n])\[UNK\][ \t]*([\r\n]|\Z)", data):
        from tokenloom.formats import plain

        return plain.read_bert(data, where)
    if start.startswith(b"#version"):
        raise FormatError(f"{path}: merges need their vocab.json; load the folder that holds both")
    raise FormatError(
        f"{path}: this is not a tokenizer.json, tekken.json, vocab.json, vocab.txt (with [UNK]), "
        f"SentencePiece model, rank file or GGUF file; it starts with {head[:24]!r}"
    )


def is_tokenizer_file(path: Path) -> bool:
    """Whether all of a file is what `save` writes: a `tokenizer.json`, or ranks."""
    from tokenloom.formats import tiktoken

    try:
        data = read_file(path)
        if re.match(_FIRST_RANK, data.removeprefix(BYTE_ORDER_MARK)):
            ranks = tiktoken.read_ranks(data)
            # A table of words and numbers can pass for base64, but lacks tokens of one byte.
            return any(ranks.find(bytes([byte])) is not None for byte in range(256))
        return bool(decode_json(data, _TokenizerJson).model.vocab)
    except (FormatError, UnsupportedError, ValidationError, RecursionError):
        return False


def _read_json(data: bytes, where: str) -> Spec:
    from tokenloom.formats import huggingface

    # As tokenizers writes it. This saves the usual case one pass over a large file.
    if re.match(rb'(\xef\xbb\xbf)?\s*\{\s*"version"\s*:\s*"1.0"\s*,\s*"truncation"', data):
        return huggingface.read(data, where)
    with located(where):
        values = decode_json(data, dict[str, Raw])
    openers = {key: chr(memoryview(value)[0]) for key, value in values.items()}
    if openers.get("model") == "{":
        return huggingface.read(data, where)
    if openers.get("config") == "{" and openers.get("vocab") == "[":
        from tokenloom.formats import tekken

        return tekken.read(data, where)
    if openers and all(opener in "-0123456789" for opener in openers.values()):
        from tokenloom.formats import plain

        return plain.read_characters(plain.read_vocab_json(data, where), where)
    raise FormatError(
        f'{where}: this JSON is not a tokenizer: it has no "model" and is not a vocabulary. '
        "If it is a model's config, load its folder"
    )
