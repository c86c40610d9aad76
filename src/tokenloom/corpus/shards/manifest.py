"""manifest.json: what a packed folder holds and what it was made from."""

from __future__ import annotations

from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from tokenloom._util.files import accessing
from tokenloom.corpus.conversations import ChatOptions
from tokenloom.corpus.storage.paths import StoragePath
from tokenloom.documents.rows import ReadOptions
from tokenloom.errors import FormatError, UnsupportedError

VERSION = 1
RULES = 1
"""Goes up in a release that computes fingerprints anew, or may give other ids for one recipe."""
MANIFEST = "manifest.json"
SKIPPED = "skipped.jsonl"

Format = Literal["megatron", "llmc", "nanogpt", "parquet"]
Split = Literal["train", "val"]
SPLITS: tuple[Split, ...] = ("train", "val")
IdType = Literal["uint16", "int32", "uint32"]
Count = Annotated[int, Meta(ge=0, le=2**62)]

# Only files with these names are ever written or removed, whatever a manifest says.
SHARD_FILE = r"(train|val)(_\d{6,}\.(bin|idx|ends|parquet)|\.(bin|ends))"
FileName = Annotated[str, Meta(pattern=rf"\A({SHARD_FILE}|skipped\.jsonl)\Z")]

Record = TypeVar("Record")


class Recipe(Struct, frozen=True, kw_only=True):
    """Everything but the inputs that decides the bytes of the shards."""

    rules: int = 0
    """The `RULES` of the release that wrote it. The first release stated none."""
    tokenizer: str
    """Its fingerprint, which means something only under the same rules."""
    vocab_size: Count
    format: Format
    dtype: IdType
    separator: Count
    separator_token: str
    bos: Count | None
    """The id that starts each document, whatever the tokenizer calls it."""
    after_bos: tuple[Count, ...] = ()
    """The rest of an opening of several ids, such as Whisper's."""
    shard_size: Count | None
    validation: float
    shuffle_seed: int | None = None
    """`None` if the documents are in the order of the inputs."""
    reading: ReadOptions
    chat: ChatOptions | None = None
    """For conversations, which have no separator and no opening but their template's."""

    @property
    def opening(self) -> list[int]:
        return [] if self.bos is None else [self.bos, *self.after_bos]


class Choice(Struct, frozen=True, kw_only=True):
    """How the inputs were chosen from their folders. Only the inputs decide the shards."""

    split: str | None = None
    exclude: tuple[str, ...] = ()
    left_out: dict[str, Count] = {}
    """By reason. A folder that was left out whole counts once."""
    read_as_text: Count = 0
    """JSON and CSV files in a tree of text that lack the field."""


class Input(Struct, frozen=True):
    name: str
    size: Count
    xxh128: str


class File(Struct, frozen=True):
    name: FileName
    size: Count
    xxh128: str


class Shard(Struct, frozen=True, omit_defaults=True):
    split: Split
    documents: Count
    """Those that end in this shard."""
    tokens: Count
    files: Annotated[list[File], Meta(min_length=1)]
    rows: Count | None = None
    learnt: Count | None = None
    """Only a shard of conversations has these two."""


class Manifest(Struct, kw_only=True):
    """What `pack` wrote. Tokens are counted as they are stored, separators included."""

    version: int = VERSION
    recipe: Recipe
    documents: Count = 0
    tokens: Count = 0
    skipped: Count = 0
    skipped_file: File | None = None
    choice: Choice = Choice()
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


def read_record(path: StoragePath, kind: type[Record], newest: int = VERSION) -> Record:
    """Reads a manifest, or another record that has a version, from 1 to `newest`."""
    with accessing(str(path)):
        data = path.read()
    try:
        version = msgspec.json.decode(data, type=_Versioned).version
        if not 1 <= version <= newest:
            raise UnsupportedError(f"{path} has version {version}; this tokenloom reads {newest}")
        return msgspec.json.decode(data, type=kind)
    except (msgspec.MsgspecError, UnicodeDecodeError, RecursionError) as error:
        raise FormatError(f"{path} is damaged, or was not written by pack: {error}") from error


def storable(name: str) -> str:
    """A file's name may hold bytes that are not UTF-8, which JSON cannot."""
    return name.encode(errors="backslashreplace").decode()
