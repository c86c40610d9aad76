"""From bytes to text. A byte-order mark names the encoding, else `--encoding`, else it is UTF-8."""

from __future__ import annotations

import codecs
import itertools
from collections.abc import Iterator
from typing import Any

import webencodings

from tokenloom.documents.streams import Blocks, take_first, with_first
from tokenloom.errors import FormatError

HAS_NUL = (
    "this is not text, since it has NUL bytes; if it is text, name its encoding with --encoding, "
    "such as utf-16-le or utf-8"
)

# webencodings knows no UTF-32, and would take its little-endian mark for that of UTF-16.
_UTF32_MARKS = (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)
# Python's incremental decoders of the first two insist on a mark.
_WITHOUT_MARK = {"utf-16": "utf-16-le", "utf-32": "utf-32-le", "utf-8-sig": "utf-8"}
_UNMARKED = webencodings.Encoding("unmarked", codecs.lookup("latin-1"))


def declared_encoding(head: bytes, given: str | None) -> str | None:
    """Python's name for the codec that the file's mark names, or else the user."""
    if head.startswith(_UTF32_MARKS):
        return "utf-32"
    if not head[:3].isascii():
        _, marked = webencodings.decode(head[:3], _UNMARKED)
        if marked is not _UNMARKED:
            return str(marked.codec_info.name)
    name = given and codecs.lookup(given).name
    return name and _WITHOUT_MARK.get(name, name)


def as_utf8(blocks: Blocks, name: str, given: str | None) -> tuple[Blocks, str | None]:
    """The text without its mark, and its declared encoding.

    UTF-8 passes unchecked, because each format checks it and can then skip a single bad row.
    """
    first = take_first(blocks, len(codecs.BOM_UTF32))
    encoding = declared_encoding(first, given)
    if encoding in (None, "utf-8"):
        return with_first(first.removeprefix(codecs.BOM_UTF8), blocks), encoding
    texts = decoded(with_first(first, blocks), name, encoding)
    return (text.encode(errors="surrogatepass") for text in texts), encoding


def decoded(
    blocks: Blocks, name: str, encoding: str | None, errors: str = "strict"
) -> Iterator[str]:
    """The text without its mark. `encoding` is the declared one."""
    codec = codecs.lookup(encoding or "utf-8")
    decoder: Any = webencodings.IncrementalDecoder(webencodings.Encoding(codec.name, codec), errors)
    if encoding == "utf-32":
        decoder = codec.incrementaldecoder(errors)
    line = 1
    for block in itertools.chain(filter(None, blocks), [b""]):
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object[: error.start].decode(codec.name, "replace").count("\n")
            raise FormatError(f"{name}, line {line}: {wrong_encoding(encoding)}") from error
        line += text.count("\n")
        if text:
            yield text


def wrong_encoding(encoding: str | None = None) -> str:
    encoding = "UTF-8" if encoding in (None, "utf-8") else encoding
    return f"not valid {encoding}; name the file's encoding with --encoding, such as cp1252"
