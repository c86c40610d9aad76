"""What a file holds, as far as its name and its first bytes tell."""

from __future__ import annotations

import itertools
import re
from contextlib import suppress
from typing import Literal, NamedTuple

from tokenloom.documents import json_values, streams
from tokenloom.documents.encodings import HAS_NUL, declared_encoding, decoded
from tokenloom.documents.rows import BadRow, ReadOptions
from tokenloom.documents.sources import Source
from tokenloom.errors import FormatError

Kind = Literal["text", "json", "csv", "parquet", "arrow", "zip", "tar", "binary", "unsupported"]

TABLE_ENDINGS: dict[str, Kind] = {
    **dict.fromkeys(("jsonl", "jsonlines", "ndjson", "ldjson", "json"), "json"),
    **dict.fromkeys(("csv", "tsv"), "csv"),
    **dict.fromkeys(("parquet", "pq"), "parquet"),
    **dict.fromkeys(("arrow", "arrows", "feather"), "arrow"),
}


class Content(NamedTuple):
    kind: Kind
    cause: str = ""
    """Why the reader takes no documents from it, if it does not."""


class JsonSurvey(NamedTuple):
    """What the first two records of JSON show."""

    has_field: bool
    has_records: bool
    """Whether it starts with two objects, or is an array that starts with one."""
    is_array: bool


# After the ending may come a compression and a shard's number, in any order.
_ENDING = re.compile(r"(?:\.([a-z]\w*?))??(?:\.(?:gz|gzip|zst|zstd|xz|bz2)|[-._]\d+|-of)*\Z")
_KIND_OF_FORMAT: dict[str, Kind] = {"text": "text", "jsonl": "json", "parquet": "parquet"}

_OFFICE = Content("binary", "this is an Office file or an e-book; save it as text or CSV")
_NAME_THE_ARCHIVE = "archive, which is read only from a file whose ending is not that of a table"
# Some of these are valid UTF-8, and all would pass for text with --encoding latin-1.
_SIGNATURES = {
    rb"PAR1\x15": Content("parquet"),
    rb"ARROW1\x00\x00|\xff{4}...\x00[\x04-\x40]\x00{3}": Content("arrow"),
    rb"\xd0\xcf\x11\xe0": _OFFICE,
    rb"PK\x03\x04.{26}(?:\[Content_Types\]\.xml|_rels/|docProps/|xl/|word/|mimetype)": _OFFICE,
    rb"PK(?:\x03\x04|\x05\x06)": Content("zip", f"this is a zip {_NAME_THE_ARCHIVE}"),
    rb".{257}ustar(?:\x0000|  \x00)": Content("tar", f"this is a tar {_NAME_THE_ARCHIVE}"),
    rb"%PDF-\d\.\d": Content("binary", "this is a PDF file; save it as text"),
    rb"version https://git-lfs\.github\.com/spec/v1\r?\n": Content(
        "binary", "this is a pointer of Git LFS, not the file itself; run `git lfs pull`"
    ),
    rb"WARC/\d\.\d+\r?\n": Content(
        "unsupported", "this is a web archive (WARC or WET); extract its texts to JSONL"
    ),
    rb"<mediawiki xmlns=": Content(
        "unsupported", "this is a MediaWiki dump; extract its texts to JSONL"
    ),
}
_SIGNATURE = re.compile(b"|".join(b"(%s)" % start for start in _SIGNATURES), re.DOTALL)
_SIGNED = list(_SIGNATURES.values())

_RECORD_START = re.compile(r'\s*(\[\s*)?\{\s*["}]')
_OPENING_BYTES = 256
_FIRST_LINE = re.compile(rb"[^\r\n]*")
_LONGEST_SURVEYED = 1 << 22


def ending_of(name: str) -> str:
    """In lower case, such as "jsonl" for train.JSONL-00000-of-00004.gz. It may be empty."""
    # In a chained URL, such as zip://a.csv::s3://b/c.zip, the file comes first.
    file = name.partition("::")[0] if "://" in name else name
    found = _ENDING.search(file.rpartition("/")[2].lower())
    return (found and found[1]) or ""


def identify(source: Source, start: streams.Lookahead, options: ReadOptions) -> Content:
    """`start` has the file's decompressed bytes."""
    head = start.head(streams.HEAD_BYTES)
    asked = options.input_format and _KIND_OF_FORMAT.get(options.input_format, "csv")
    if content := _by_signature(head, asked):
        return content
    kind = asked or TABLE_ENDINGS.get(ending_of(source.name))
    if kind in ("parquet", "arrow"):
        return Content(kind)
    # Further down a table, a NUL spoils only its own row.
    sample = _FIRST_LINE.findall(head)[0] if kind in ("json", "csv") and b"\0" in head else head
    if b"\0" in sample and not declared_encoding(head, options.encoding):
        return Content("binary", HAS_NUL)
    if kind:
        return Content(kind)
    may_be_json = not options.lines and b"{" in head[:_OPENING_BYTES]
    return Content("json" if may_be_json and _is_json(source, start, options) else "text")


def _by_signature(head: bytes, asked: Kind | None) -> Content | None:
    found = _SIGNATURE.match(head)
    if not found or not found.lastindex:
        return None
    content = _SIGNED[found.lastindex - 1]
    if content.kind == "unsupported" and asked == "text":
        return None
    if content.kind in ("parquet", "arrow") and asked not in (None, content.kind):
        return Content("binary", f"this is {content.kind.title()}; leave out --input-format")
    return content


def _is_json(source: Source, start: streams.Lookahead, options: ReadOptions) -> bool:
    """For a file whose name does not tell. A single object from a pipe is meant as it is typed."""
    survey = survey_json(source.name, start, options, is_named_json=False)
    return survey.has_records or (survey.has_field and (options.chat or not source.is_pipe))


def survey_json(
    name: str, start: streams.Lookahead, options: ReadOptions, *, is_named_json: bool
) -> JsonSurvey:
    head = start.head(streams.HEAD_BYTES)
    encoding = declared_encoding(head, options.encoding)
    opening = _RECORD_START.match(
        "".join(decoded(iter([head[:_OPENING_BYTES]]), name, encoding, "replace"))
    )
    records: list[object] = []
    if opening:
        texts = decoded(iter(start), name, encoding, "replace")
        with suppress(FormatError):
            found = json_values.iter_records(texts, name, _LONGEST_SURVEYED)
            for _, record in itertools.islice(found, 2):
                records.append(record)
    documents = [json_values.document_of(record, name, 1, options) for record in records]
    has_field = not all(isinstance(document, BadRow) for document in documents)
    # The first record is broken or very long. If it seems to hold the field, the reader decides.
    if not records and (is_named_json or (opening and len(head) == streams.HEAD_BYTES)):
        key = "|".join(re.escape(field.rpartition(".")[2]) for field in options.fields)
        value = r"\[" if options.chat else '"'
        text = "".join(decoded(iter([head]), name, encoding, "replace"))
        has_field = bool(re.search(rf'"({key})"\s*:\s*{value}', text))
    is_array = bool(opening and opening[1])
    objects = sum(isinstance(record, dict) for record in records)
    return JsonSurvey(has_field, objects >= (1 if is_array else 2), is_array)
