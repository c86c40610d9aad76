"""From a file's encoding to UTF-8."""

from __future__ import annotations

import codecs
import itertools

from tokenloom.documents.streams import Blocks, count_lines
from tokenloom.errors import FormatError

# UTF-32 LE comes before UTF-16 LE, whose mark it starts with.
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def as_utf8(blocks: Blocks, name: str, encoding: str | None) -> Blocks:
    """Drops a byte-order mark and converts other encodings. UTF-8 passes unchecked."""
    head = next(blocks, b"")
    mark = next((mark for mark in _MARKS if head.startswith(mark)), b"")
    encoding = _MARKS[mark] if mark else _unmarked_encoding(head, encoding)
    blocks = filter(None, itertools.chain([head[len(mark) :]], blocks))
    return blocks if encoding == "utf-8" else _converted(blocks, name, encoding)


def _unmarked_encoding(head: bytes, given: str | None) -> str:
    given = given and codecs.lookup(given).name
    if given not in (None, "utf-16"):
        return {"utf-8-sig": "utf-8", "utf-32": "utf-32-le"}.get(given, given)
    # In UTF-16, every ASCII character has a NUL on the same side. That would pass for UTF-8.
    even, odd = head[0:4096:2], head[1:4096:2]
    for high, low, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if len(head) % 2 == 0 and high.count(0) > max(len(high) // 10, 10 * low.count(0), 1):
            return encoding
    return "utf-16-le" if given else "utf-8"


def _converted(blocks: Blocks, name: str, encoding: str) -> Blocks:
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    for block in itertools.chain(blocks, [b""]):
        try:
            data = decoder.decode(block, final=not block).encode()
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object[: error.start].decode(encoding, "replace").count("\n")
            raise FormatError(f"{name}, line {line}: {wrong_encoding(encoding)}") from error
        line += count_lines(data)
        if data:
            yield data


def wrong_encoding(encoding: str = "UTF-8") -> str:
    return f"not valid {encoding}; name the file's encoding with --encoding, such as cp1252"
