"""What a file's first bytes give away: its compression, or that it holds no plain text."""

from __future__ import annotations

import re
import sys
from typing import IO, Any

from tokenloom.documents.streams import Blocks, as_file, peek, read_blocks
from tokenloom.errors import FormatError, TokenloomError

PARQUET_START = b"PAR1\x15"

_COMPRESSIONS = {
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "xz": rb"\xfd7zXZ\x00",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
}
# Some of these are valid UTF-8, and all would pass for text with --encoding latin-1.
_NOT_TEXT = {
    "a zip archive, or an Office file; unpack it, or save it as text or CSV": rb"PK\x03\x04",
    "an Office file; save it as text or CSV": rb"\xd0\xcf\x11\xe0",
    "a tar archive; unpack it": rb"(?s).{257}ustar(\x0000|  \x00)",
    "a PDF file; save it as text": rb"%PDF-\d\.\d",
    "an Arrow file; save it as Parquet": rb"ARROW1\x00\x00|\xff{4}",
    "a Parquet file; decompress it, or pass --input-format parquet": PARQUET_START,
}


def why_not_text(head: bytes) -> str | None:
    kind = _told_from(head, _NOT_TEXT)
    return kind and f"this is {kind}"


def decompressed(blocks: Blocks, name: str) -> Blocks:
    head, blocks = peek(blocks)
    kind = _told_from(head, _COMPRESSIONS)
    if kind is None:
        yield from blocks
        return
    file, damage = _decompressor(kind, as_file(blocks))
    try:
        yield from read_blocks(file)
    except TokenloomError:  # from the stored file, and may be an OSError too
        raise
    except EOFError as error:
        raise FormatError(f"{name}: the {kind} data is cut off") from error
    except (damage, OSError) as error:
        raise FormatError(f"{name}: the {kind} data is damaged: {error}") from error


def _told_from(head: bytes, starts: dict[str, bytes]) -> str | None:
    return next((kind for kind, start in starts.items() if re.match(start, head)), None)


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
