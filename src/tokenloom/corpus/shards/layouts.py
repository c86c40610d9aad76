"""The shard formats. All numbers are little-endian.

Every shard grows as two plain files: NAME.bin holds the ids, and NAME.ends holds, as int64, the
place in those ids where each document ends. A layout makes its final files from these two without
changing what they hold, so a run that is killed meanwhile can go back to its checkpoint.
"""

from __future__ import annotations

import struct
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tokenloom._util.files import accessing
from tokenloom.corpus.shards.manifest import Format, IdType, Recipe, Shard
from tokenloom.corpus.shards.views import (
    Ends,
    FlatView,
    MegatronView,
    ParquetView,
    ShardView,
    check_header,
    mapped,
)
from tokenloom.documents.arrow import import_pyarrow
from tokenloom.errors import InputError

END = np.dtype("<i8")
_INT32_MAX = 2**31 - 1
_DOCUMENTS_AT_ONCE = 1 << 20


class Layout(ABC):
    default_shard_size: int | None
    suffixes: tuple[str, ...]
    """Of the final files."""
    largest_shard_size = 2**62
    longest_document = 2**62
    header_bytes = 0
    separator_first = False
    splits_documents = False
    """Whether a shard ends exactly at its size, or goes on to the end of the document."""

    def __init__(self, vocab_size: int) -> None:
        self.id_type = self._id_type(vocab_size)
        self.dtype = np.dtype(self.id_type).newbyteorder("<")

    @abstractmethod
    def _id_type(self, vocab_size: int) -> IdType: ...

    @abstractmethod
    def finish(self, stem: Path, documents: int, tokens: int) -> None:
        """Makes the final files beside the two plain ones."""

    @abstractmethod
    def open(self, stem: Path, shard: Shard) -> ShardView: ...


class Megatron(Layout):
    default_shard_size = 1_000_000_000
    suffixes = (".bin", ".idx")
    longest_document = _INT32_MAX

    _HEADER = struct.Struct("<9sQBQQ")

    def _id_type(self, vocab_size: int) -> IdType:
        if vocab_size - 1 > _INT32_MAX:
            raise InputError(f"id {vocab_size - 1:,} does not fit in Megatron's int32")
        return "uint16" if vocab_size < 65_500 else "int32"

    def _header(self, documents: int) -> bytes:
        type_code = 8 if self.id_type == "uint16" else 4
        return self._HEADER.pack(b"MMIDIDX\0\0", 1, type_code, documents, documents + 1)

    def finish(self, stem: Path, documents: int, tokens: int) -> None:
        with stem.with_suffix(".idx").open("wb") as index:
            index.write(self._header(documents))
            for bounds in _bounds(stem):
                index.write(np.diff(bounds).astype("<i4").data)
            for bounds in _bounds(stem):
                index.write((bounds[:-1] * self.dtype.itemsize).astype(END).data)
            for start in range(0, documents + 1, _DOCUMENTS_AT_ONCE):
                stop = min(start + _DOCUMENTS_AT_ONCE, documents + 1)
                index.write(np.arange(start, stop, dtype=END).data)

    def open(self, stem: Path, shard: Shard) -> ShardView:
        index = stem.with_suffix(".idx")
        check_header(index, self._header(shard.documents))
        lengths_end = self._HEADER.size + 4 * shard.documents
        starts = mapped(index, END, lengths_end, 2 * shard.documents + 1)[: shard.documents]
        return MegatronView(mapped(stem.with_suffix(".bin"), self.dtype, 0, shard.tokens), starts)


class _Flat(Layout):
    """Ids with no index. NAME.ends stays beside them, for `open_packed`."""

    suffixes = (".bin", ".ends")
    splits_documents = True

    def _header(self, tokens: int) -> bytes:
        return b""

    def finish(self, stem: Path, documents: int, tokens: int) -> None:
        with stem.with_suffix(".bin").open("r+b") as file:
            file.write(self._header(tokens))

    def open(self, stem: Path, shard: Shard) -> ShardView:
        path = stem.with_suffix(".bin")
        ids = mapped(path, self.dtype, self.header_bytes, shard.tokens)
        check_header(path, self._header(shard.tokens))
        return FlatView(ids, mapped(stem.with_suffix(".ends"), END, 0, shard.documents))


class NanoGPT(_Flat):
    default_shard_size = None

    def _id_type(self, vocab_size: int) -> IdType:
        if vocab_size > 2**16:
            raise InputError(
                f"id {vocab_size - 1:,} does not fit in nanoGPT's uint16; choose another format"
            )
        return "uint16"


class LlmC(_Flat):
    default_shard_size = 100_000_000
    largest_shard_size = _INT32_MAX
    header_bytes = 1024
    separator_first = True

    def _id_type(self, vocab_size: int) -> IdType:
        return "uint16" if vocab_size <= 2**16 else "uint32"

    def _header(self, tokens: int) -> bytes:
        magic, version = (20240520, 1) if self.id_type == "uint16" else (20240801, 7)
        return struct.pack("<iii", magic, version, tokens).ljust(self.header_bytes, b"\0")


class Parquet(Layout):
    """One row a document, in the column `input_ids`."""

    default_shard_size = 250_000_000
    suffixes = (".parquet",)
    longest_document = 1 << 24  # a row has to be held whole, several times over

    _ROW_GROUP_TOKENS = 1 << 21

    def _id_type(self, vocab_size: int) -> IdType:
        return "uint16" if vocab_size <= 2**16 else "uint32"

    def finish(self, stem: Path, documents: int, tokens: int) -> None:
        arrow = import_pyarrow()
        schema = arrow.schema([("input_ids", arrow.list_(arrow.type_for_alias(self.id_type)))])
        with (
            stem.with_suffix(".bin").open("rb") as plain,
            stem.with_suffix(".parquet").open("wb") as file,
            arrow.parquet.ParquetWriter(file, schema, compression="zstd") as writer,
        ):
            for offsets in self._row_groups(stem):
                ids = np.frombuffer(plain.read(int(offsets[-1]) * self.dtype.itemsize), self.dtype)
                rows = arrow.ListArray.from_arrays(offsets.astype(np.int32), ids)
                writer.write_table(arrow.table([rows], schema=schema))

    def _row_groups(self, stem: Path) -> Iterator[Ends]:
        for bounds in _bounds(stem):
            while len(bounds) > 1:
                fitting = np.searchsorted(bounds, bounds[0] + self._ROW_GROUP_TOKENS, "right") - 1
                rows = max(int(fitting), 1)
                yield bounds[: rows + 1] - bounds[0]
                bounds = bounds[rows:]

    def open(self, stem: Path, shard: Shard) -> ShardView:
        return ParquetView(stem.with_suffix(".parquet"), shard.documents, shard.tokens)


LAYOUTS: dict[Format, type[Layout]] = {
    "megatron": Megatron,
    "llmc": LlmC,
    "nanogpt": NanoGPT,
    "parquet": Parquet,
}


def layout_of(recipe: Recipe) -> Layout:
    return LAYOUTS[recipe.format](recipe.vocab_size)


def open_shard(folder: Path, recipe: Recipe, shard: Shard) -> ShardView:
    stem = (folder / shard.files[0].name).with_suffix("")
    with accessing(stem):
        return layout_of(recipe).open(stem, shard)


def _bounds(stem: Path) -> Iterator[Ends]:
    """The documents of NAME.ends in runs: the start of the first, then the end of each."""
    start = 0
    with stem.with_suffix(".ends").open("rb") as file:
        while data := file.read(_DOCUMENTS_AT_ONCE * END.itemsize):
            ends = np.frombuffer(data, END)
            yield np.concatenate([[start], ends])
            start = ends[-1]
