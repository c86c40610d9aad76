"""manifest.json: what a packed folder holds and what it was made from."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec
import xxhash
from msgspec import Meta, Struct

from tokenloom.documents import streams
from tokenloom.documents.rows import ReadOptions
from tokenloom.documents.sources import access
from tokenloom.errors import FormatError, UnsupportedError

VERSION = 1
MANIFEST = "manifest.json"
SKIPPED = "skipped.jsonl"

Format = Literal["megatron", "llmc", "nanogpt", "parquet"]
Split = Literal["train", "val"]
IdType = Literal["uint16", "int32", "uint32"]
Count = Annotated[int, Meta(ge=0, le=2**62)]

# Only files with these names are ever written or removed, whatever a manifest says.
SHARD_FILE = r"(train|val)(_\d{6,}\.(bin|idx|ends|parquet)|\.(bin|ends))"
FileName = Annotated[str, Meta(pattern=rf"\A({SHARD_FILE}|skipped\.jsonl)\Z")]

Record = TypeVar("Record")


class Recipe(Struct, frozen=True, kw_only=True):
    """Everything but the inputs that decides the bytes of the shards."""

    tokenizer: str
    """Its fingerprint."""
    vocab_size: Count
    format: Format
    dtype: IdType
    separator: Count
    separator_token: str
    bos: Count | None
    shard_size: Count | None
    validation: float
    reading: ReadOptions


class Input(Struct, frozen=True):
    name: str
    size: Count
    """How many of its bytes were read: in a finished folder, all."""
    xxh128: str


class File(Struct, frozen=True):
    name: FileName
    size: Count
    xxh128: str


class Shard(Struct, frozen=True):
    split: Split
    documents: Count
    """Those that end in this shard."""
    tokens: Count
    files: Annotated[list[File], Meta(min_length=1)]


class Manifest(Struct, kw_only=True):
    """What `pack` wrote. Tokens are counted as they are stored, separators included."""

    version: int = VERSION
    recipe: Recipe
    documents: Count = 0
    tokens: Count = 0
    skipped: Count = 0
    skipped_file: File | None = None
    inputs: list[Input] = []
    shards: list[Shard] = []

    @property
    def files(self) -> list[File]:
        files = [file for shard in self.shards for file in shard.files]
        return [*files, self.skipped_file] if self.skipped_file else files

    def __repr__(self) -> str:
        return (
            f"<{self.documents:,} documents and {self.tokens:,} tokens in {len(self.shards):,} "
            f"{self.recipe.format} shards, {self.skipped:,} rows skipped>"
        )


class _Versioned(Struct):
    version: int


def read_record(path: Path, kind: type[Record]) -> Record:
    """Reads a manifest, or another record that has its version."""
    with access(str(path)):
        data = path.read_bytes()
    try:
        version = msgspec.json.decode(data, type=_Versioned).version
        if version != VERSION:
            raise UnsupportedError(f"{path} has version {version}; this tokenloom reads {VERSION}")
        return msgspec.json.decode(data, type=kind)
    except (msgspec.MsgspecError, UnicodeDecodeError, RecursionError) as error:
        raise FormatError(f"{path} is damaged, or was not written by pack: {error}") from error


def describe(path: Path) -> File:
    checksum = xxhash.xxh3_128()
    with path.open("rb") as file:
        for block in streams.read_blocks(file):
            checksum.update(block)
        return File(path.name, file.tell(), checksum.hexdigest())


def find_damage(folder: Path, file: File, *, read: bool) -> str | None:
    """What is wrong with a file, if anything. Without `read`, only its size is looked at."""
    path = folder / file.name
    with access(str(path)):
        if not path.is_file():
            return f"{path} is missing"
        if (size := path.stat().st_size) != file.size:
            return f"{path} has {size:,} bytes, but should have {file.size:,}"
        if read and describe(path) != file:
            return f"{path} does not match its checksum"
    return None


def storable(name: str) -> str:
    """A file's name may hold bytes that are not UTF-8, which JSON cannot."""
    return name.encode(errors="backslashreplace").decode()
