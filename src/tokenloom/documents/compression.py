"""gzip, zstd, xz and bzip2, which are told by a file's first bytes."""

from __future__ import annotations

import re
import sys
from typing import IO, Any

from tokenloom.documents import streams
from tokenloom.errors import FormatError, TokenloomError

SIGNATURE_BYTES = 10

_COMPRESSIONS = {
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "xz": rb"\xfd7zXZ\x00",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
}
_SIGNATURE = re.compile(
    b"|".join(b"(?P<%s>%s)" % (kind.encode(), start) for kind, start in _COMPRESSIONS.items())
)


def compression_of(head: bytes) -> str | None:
    found = _SIGNATURE.match(head)
    return found and found.lastgroup


def decompressed(blocks: streams.Blocks, name: str, size: int | None = None) -> streams.Blocks:
    """The content, whether it is compressed or not. `size` is that of a decompressed block."""
    first = streams.take_first(blocks, SIGNATURE_BYTES)
    kind, blocks = compression_of(first), streams.with_first(first, blocks)
    return blocks if kind is None else _inflated(kind, blocks, name, size)


def _inflated(kind: str, blocks: streams.Blocks, name: str, size: int | None) -> streams.Blocks:
    file, damage = _decompressor(kind, streams.as_file(blocks))
    try:
        yield from streams.read_blocks(file, size)
    except TokenloomError:  # from the stored file, and may be an OSError too
        raise
    except EOFError as error:
        raise FormatError(f"{name}: the {kind} data is cut off") from error
    except (damage, OSError) as error:
        raise FormatError(f"{name}: the {kind} data is damaged: {error}") from error


def _decompressor(kind: str, file: IO[bytes]) -> tuple[Any, type[Exception]]:
    """A file to read from, and how it reports damage."""
    if kind == "gzip":
        import gzip
        import zlib

        return gzip.GzipFile(fileobj=file), zlib.error
    if kind == "xz":
        import lzma

        return lzma.LZMAFile(file), lzma.LZMAError
    if kind == "bzip2":
        import bz2

        return bz2.BZ2File(file), OSError
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    # Some corpora are made with `zstd --long=31`, which decoders refuse by default.
    options: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
    return zstd.ZstdFile(file, options=options), zstd.ZstdError
