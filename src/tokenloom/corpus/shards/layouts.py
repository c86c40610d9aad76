"""The shard formats. All numbers are little-endian.

A shard's counts are known before it is written, so each of its files is written once, from start
to end. That is all that an object store allows.
"""

from __future__ import annotations

import struct
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager

import numpy as np

from tokenloom._util.files import accessing
from tokenloom.corpus.shards.chat_rows import COLUMNS, table_of
from tokenloom.corpus.shards.checksums import HashingWriter
from tokenloom.corpus.shards.manifest import Format, IdType, Recipe, Shard
from tokenloom.corpus.shards.parts import Stretch
from tokenloom.corpus.shards.views import (
    END,
    ChatView,
    FlatView,
    MegatronView,
    ParquetView,
    ShardView,
    check_header,
    mapped,
)
from tokenloom.corpus.storage.paths import StoragePath
from tokenloom.documents.arrow import import_pyarrow
from tokenloom.errors import InputError

Create = Callable[[str], AbstractContextManager[HashingWriter]]
"""Makes the shard's file that has this suffix."""
Find = Callable[[str], StoragePath]
"""Gives the shard's file that has this suffix."""

_INT32_MAX = 2**31 - 1
_DOCUMENTS_AT_ONCE = 1 << 20


class Layout(ABC):
    default_shard_size: int | None
    suffixes: tuple[str, ...]
    largest_shard_size = 2**62
    longest_document = 2**62
    header_bytes = 0
    has_separator = True
    separator_first = False
    splits_documents = False
    """Whether a shard ends exactly at its size, or goes on to the end of the document."""

    def __init__(self, vocab_size: int) -> None:
        self.id_type = self._id_type(vocab_size)
        self.dtype = np.dtype(self.id_type).newbyteorder("<")

    @abstractmethod
    def _id_type(self, vocab_size: int) -> IdType: ...

    @abstractmethod
    def write(self, stretch: Stretch, create: Create) -> dict[str, int] | None:
        """Makes the files, in the order of `suffixes`. Gives any further fields of `Shard`."""

    @abstractmethod
    def open(self, find: Find, shard: Shard) -> ShardView: ...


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

    def write(self, stretch: Stretch, create: Create) -> None:
        with create(".bin") as file:
            file.writelines(ids.data for ids in stretch.id_blocks())
        with create(".idx") as index:
            index.write(self._header(stretch.documents))
            for bounds in stretch.bounds():
                index.write(np.diff(bounds).astype("<i4").data)
            for bounds in stretch.bounds():
                index.write((bounds[:-1] * self.dtype.itemsize).astype(END).data)
            for start in range(0, stretch.documents + 1, _DOCUMENTS_AT_ONCE):
                stop = min(start + _DOCUMENTS_AT_ONCE, stretch.documents + 1)
                index.write(np.arange(start, stop, dtype=END).data)

    def open(self, find: Find, shard: Shard) -> ShardView:
        index = find(".idx")
        check_header(index, self._header(shard.documents))
        lengths_end = self._HEADER.size + 4 * shard.documents
        starts = mapped(index, END, lengths_end, 2 * shard.documents + 1)
        ids = mapped(find(".bin"), self.dtype, 0, shard.tokens)
        return MegatronView(ids, starts, shard.documents, self.dtype.itemsize)


class _Flat(Layout):
    """Ids with no index. NAME.ends has, as int64, where each document ends, for `open_packed`."""

    suffixes = (".bin", ".ends")
    splits_documents = True

    def _header(self, tokens: int) -> bytes:
        return b""

    def write(self, stretch: Stretch, create: Create) -> None:
        with create(".bin") as file:
            file.write(self._header(stretch.tokens))
            file.writelines(ids.data for ids in stretch.id_blocks())
        with create(".ends") as file:
            file.writelines(bounds[1:].astype(END).data for bounds in stretch.bounds())

    def open(self, find: Find, shard: Shard) -> ShardView:
        ids = mapped(find(".bin"), self.dtype, self.header_bytes, shard.tokens)
        check_header(find(".bin"), self._header(shard.tokens))
        return FlatView(ids, mapped(find(".ends"), END, 0, shard.documents))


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

    def write(self, stretch: Stretch, create: Create) -> None:
        arrow = import_pyarrow()
        schema = arrow.schema([("input_ids", arrow.list_(arrow.type_for_alias(self.id_type)))])
        with (
            create(".parquet") as file,
            arrow.parquet.ParquetWriter(file, schema, compression="zstd") as writer,
        ):
            for ids, bounds in stretch.batches(self._ROW_GROUP_TOKENS):
                rows = arrow.ListArray.from_arrays(bounds.astype(np.int32), ids)
                writer.write_table(arrow.table([rows], schema=schema))

    def open(self, find: Find, shard: Shard) -> ShardView:
        return ParquetView(find(".parquet"), shard.documents, shard.tokens)


class ChatParquet(Layout):
    """Rows of whole conversations, in the columns `input_ids`, `labels` and `seq_lengths`."""

    default_shard_size = 100_000_000
    suffixes = (".parquet",)
    longest_document = Parquet.longest_document
    has_separator = False

    # Each row group is filled on its own, and may leave about one row empty.
    _ROWS_IN_A_GROUP = 256
    _ROW_GROUP_TOKENS = (1 << 21, 1 << 25)

    def __init__(self, vocab_size: int, seq_len: int | None) -> None:
        super().__init__(vocab_size)
        self._seq_len = seq_len

    def _id_type(self, vocab_size: int) -> IdType:
        return "int32"

    def write(self, stretch: Stretch, create: Create) -> dict[str, int]:
        arrow = import_pyarrow()
        schema = arrow.schema([(name, arrow.list_(arrow.int32())) for name in COLUMNS])
        least, most = self._ROW_GROUP_TOKENS
        tokens = min(max(self._ROWS_IN_A_GROUP * (self._seq_len or 0), least), most)
        counts = {"rows": 0, "learnt": 0}
        with (
            create(".parquet") as file,
            arrow.parquet.ParquetWriter(
                file, schema, compression="zstd", use_dictionary=False
            ) as writer,
        ):
            for ids, bounds in stretch.batches(tokens):
                table = table_of(ids, bounds, self._seq_len)
                writer.write_table(table, row_group_size=len(table))
                counts["rows"] += len(table)
                counts["learnt"] += int(np.count_nonzero(ids < 0))
        return counts

    def open(self, find: Find, shard: Shard) -> ShardView:
        return ChatView(find(".parquet"), shard.documents, shard.tokens)


LAYOUTS: dict[Format, type[Layout]] = {
    "megatron": Megatron,
    "llmc": LlmC,
    "nanogpt": NanoGPT,
    "parquet": Parquet,
}


def layout_of(recipe: Recipe) -> Layout:
    if recipe.chat:
        return ChatParquet(recipe.vocab_size, recipe.chat.seq_len)
    return LAYOUTS[recipe.format](recipe.vocab_size)


def open_shard(folder: StoragePath, recipe: Recipe, shard: Shard) -> ShardView:
    stem = shard.files[0].name.partition(".")[0]
    with accessing(str(folder / stem)):
        return layout_of(recipe).open(lambda suffix: folder / (stem + suffix), shard)
