"""Tells the format of one file from its content, and reads it.

A reader is imported only for a file that needs it.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Raw, Struct, ValidationError

from tokenloom._util.file_checks import check_present, decode_json, located
from tokenloom._util.files import accessing, read_file, read_rest
from tokenloom.errors import FormatError, InputError, UnsupportedError
from tokenloom.spec import Spec

_HEAD_SIZE = 4096
_FIRST_RANK = rb"\s*([A-Za-z0-9+/]+={0,2}|=)[ \t]+\d+[ \t]*([\r\n]|\Z)"
_FIRST_RWKV_TOKEN = rb"""\s*\d+ b?['"][^\r\n]+['"] \d+[ \t]*([\r\n]|\Z)"""
_PART = re.compile(r"(.+)-(\d{5})(-of-\d{5}\.gguf)")


Format = Literal[
    "tokenizer.json", "tekken.json", "ranks", "sentencepiece", "rwkv",
    "vocab.json", "vocab.txt", "merges.txt",
]  # fmt: skip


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


def first_part(name: str) -> str:
    """Of a GGUF model in several files, the one that has the tokenizer. Other names stay."""
    return f"{part[1]}-00001{part[3]}" if (part := _PART.fullmatch(name)) else name


def read_any(path: Path, options: RankOptions) -> Spec:
    path = path.with_name(first_part(path.name))
    where = str(path)
    with accessing(path), path.open("rb") as file:
        head = file.read(_HEAD_SIZE)
        if head.startswith(b"GGUF"):
            from tokenloom.formats import gguf

            options.refuse(path)
            return gguf.read_open(file, where)
        with located(path):
            data = read_rest(file, head)
    with located(path):
        format = _detect(data)
    if format == "ranks":
        from tokenloom.formats.tiktoken import rank_files

        return rank_files.read(data, where, **options._asdict())
    options.refuse(path)
    match format:
        case "tokenizer.json":
            from tokenloom.formats import huggingface

            return huggingface.read(data, where)
        case "tekken.json":
            from tokenloom.formats import tekken

            return tekken.read(data, where)
        case "sentencepiece":
            from tokenloom.formats import sentencepiece

            return sentencepiece.read(data, where)
        case "rwkv":
            from tokenloom.formats import rwkv

            return rwkv.read(data, where)
        case "merges.txt":
            raise FormatError(
                f"{path}: merges need their vocab.json; load the folder that holds both"
            )
    from tokenloom.formats import vocab_files

    if format == "vocab.txt":
        return vocab_files.read_bert(data, where)
    return vocab_files.read_characters(vocab_files.read_vocab_json(data, where), where)


def format_of(path: Path) -> Format | None:
    """The format of a file that is about to be replaced, or `None` if it may be anything else."""
    from tokenloom.formats.tiktoken import rank_files

    try:
        data = read_file(path)
        format = _detect(data)
        if format == "tokenizer.json":
            decode_json(data, _TokenizerJson)
        # A table of words and numbers can pass for base64, but it has no tokens of one byte.
        if format == "ranks" and 1 not in map(
            len, filter(None, rank_files.read_ranks(data).raws())
        ):
            return None
    except (FormatError, UnsupportedError, ValidationError, RecursionError):
        return None
    return format


def _detect(data: bytes) -> Format:
    check_present(data)
    head = data[:_HEAD_SIZE]
    if re.match(rb'\s*\{\s*("|\}|\Z)', head):
        return _detect_json(data)
    if re.match(_FIRST_RANK, head):
        return "ranks"
    if re.match(_FIRST_RWKV_TOKEN, head):
        return "rwkv"
    if looks_like_sentencepiece(head):
        return "sentencepiece"
    if re.search(rb"(\A|[\r\n])\[UNK\][ \t]*([\r\n]|\Z)", data):
        return "vocab.txt"
    if head.startswith(b"#version"):
        return "merges.txt"
    raise FormatError(
        "this is not a tokenizer.json, tekken.json, vocab.json, vocab.txt (with [UNK]), "
        f"SentencePiece model, rank file, RWKV vocabulary or GGUF file; "
        f"it starts with {head[:24]!r}"
    )


def _detect_json(data: bytes) -> Format:
    # As tokenizers writes it. This saves the usual case one pass over a large file.
    if re.match(rb'\s*\{\s*"version"\s*:\s*"1.0"\s*,\s*"truncation"', data):
        return "tokenizer.json"
    values = decode_json(data, dict[str, Raw])
    openers = {key: chr(memoryview(value)[0]) for key, value in values.items()}
    if openers.get("model") == "{":
        return "tokenizer.json"
    if openers.get("config") == "{" and openers.get("vocab") == "[":
        return "tekken.json"
    if openers and all(opener in "-0123456789" for opener in openers.values()):
        return "vocab.json"
    raise FormatError(
        'this JSON is not a tokenizer: it has no "model" and is not a vocabulary. '
        "If it is a model's config, load its folder"
    )
