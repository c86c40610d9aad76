"""A file that was found in a folder, with what a look at its start shows."""

from __future__ import annotations

import re
from contextlib import closing
from typing import NamedTuple

from tokenloom._kernel import first_invalid_utf8
from tokenloom.documents import streams
from tokenloom.documents.compression import decompressed
from tokenloom.documents.delimited import has_column
from tokenloom.documents.detection import TABLE_ENDINGS, Kind, ending_of, identify, survey_json
from tokenloom.documents.encodings import as_utf8, declared_encoding, decoded
from tokenloom.documents.rows import ReadOptions
from tokenloom.documents.sources import Source, read_stored
from tokenloom.errors import FormatError

_CONTROL = re.compile(rb"[\x01-\x06\x0e-\x19\x1c-\x1f]")


class Look(NamedTuple):
    kind: Kind
    is_table: bool = False
    """Whether it holds records, with the field or without."""
    may_be_text: bool = False
    """Whether it is JSON or CSV without the field, of a sort that a tree of text also has."""


class Entry:
    """Looking takes a request on a remote file system, so it is done on demand, and once."""

    __slots__ = ("_look", "_options", "ending", "is_chosen", "path", "source")

    def __init__(self, path: str, source: Source, options: ReadOptions, is_chosen: bool) -> None:
        self.path = path
        """From the folder that the user named, with slashes."""
        self.source = source
        self.is_chosen = is_chosen
        """Whether a glob has picked it by its name."""
        self.ending = ending_of(source.name)
        self._options = options
        self._look: Look | None = None

    @property
    def size(self) -> int:
        return self.source.size or 0

    @property
    def is_named_table(self) -> bool:
        return self.ending in TABLE_ENDINGS and self._options.input_format != "text"

    @property
    def look(self) -> Look:
        if self._look is None:
            self._look = self._take_look()
        return self._look

    def _take_look(self) -> Look:
        if self.is_named_table and self.ending not in ("json", "csv", "tsv"):
            return Look(TABLE_ENDINGS[self.ending], is_table=True)
        with closing(read_stored(self.source, streams.HEAD_BYTES)) as stored:
            start = streams.Lookahead(decompressed(stored, self.source.name, streams.HEAD_BYTES))
            try:
                return self._look_at(start)
            except FormatError:  # the reader reports the damage, if the file is read
                return Look("unsupported")

    def _look_at(self, start: streams.Lookahead) -> Look:
        name, options = self.source.name, self._options
        kind = identify(self.source, start, options).kind
        look = Look(kind, is_table=kind in ("json", "csv", "parquet", "arrow"))
        if kind == "json" and not options.input_format:
            survey = survey_json(name, start, options, is_named_json=self.ending == "json")
            may_be_text = not survey.has_field and (self.ending == "json" or survey.is_array)
            look = Look(kind, survey.has_field or survey.has_records, may_be_text)
        head = start.head(streams.HEAD_BYTES)
        if kind == "csv" and not options.input_format:
            blocks, _ = as_utf8(iter(start), name, options.encoding)
            look = Look(kind, True, not has_column(blocks, name, options))
        is_unsure = kind == "text" or look.may_be_text or not self.is_named_table
        fault = is_unsure and kind in ("text", "json", "csv") and self._why_not_text(head)
        return Look(fault) if fault else look

    def _why_not_text(self, head: bytes) -> Kind | None:
        """Text in an encoding that nobody has named is no binary: it must not be left out."""
        if encoding := declared_encoding(head, self._options.encoding):
            text = "".join(decoded(iter([head]), self.source.name, encoding, "replace"))
            return "binary" if "\0" in text else None
        if b"\0" in head:
            return "binary"
        invalid = first_invalid_utf8(head)
        if invalid is None or invalid > streams.HEAD_BYTES - 4:  # the head may end in a character
            return None
        return "binary" if _CONTROL.search(head) else "unsupported"
