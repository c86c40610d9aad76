"""Each document of a table with the value of a second field, such as its language.

Every reader parses one field and skips the rest, so a file is read twice, side by side.
"""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from tokenloom._util.files import accessing
from tokenloom.documents.reader import Document, FileReader, OnSkip
from tokenloom.documents.rows import BadRow, LongText, ReadOptions, Row
from tokenloom.documents.sources import Source, open_local
from tokenloom.errors import FormatError, InputError


def iter_labelled(
    sources: Iterable[Source], options: ReadOptions, field: str, on_skip: OnSkip
) -> Iterator[tuple[str, Document]]:
    """A row that lacks either of the two fields is a bad row."""
    for given in sources:
        with _rereadable(given) as source:
            texts = _rows(source, options)
            labels = _labels(source, replace(options, field=field))
            number = 0
            for text, label in zip(texts, labels, strict=False):
                if isinstance(text, BadRow):
                    on_skip(text)
                elif isinstance(label, BadRow):
                    on_skip(label)
                else:
                    yield _as_str(label).strip(), Document(source.name, number, _as_str(text))
                    number += 1


def _labels(source: Source, options: ReadOptions) -> Iterator[Row]:
    try:
        yield from _rows(source, options)
    except FormatError as error:
        raise FormatError(str(error).replace("with --field)", "with --by)")) from error


def _rows(source: Source, options: ReadOptions) -> Iterator[Row]:
    """With each skipped row in its place."""
    reader = FileReader(source, options)
    for block in reader:
        if isinstance(block, LongText) or reader.is_text:
            raise InputError(f"{source.name} is read as plain text, which has no fields for --by")
        parsed = block.parse()
        rows: list[Row] = list(parsed.texts)
        for place, row in reversed(list(zip(parsed.skipped_before, parsed.skipped, strict=True))):
            rows.insert(place, row)
        yield from rows


@contextmanager
def _rereadable(source: Source) -> Iterator[Source]:
    if not source.is_pipe:
        yield source
        return
    with TemporaryDirectory() as folder:
        copy = Path(folder, "copy")
        with accessing(source.name), source.open() as pipe, copy.open("wb") as file:
            shutil.copyfileobj(pipe, file)
        yield replace(source, open=partial(open_local, str(copy)), is_pipe=False)


def _as_str(text: Row) -> str:
    assert isinstance(text, str | bytes), "conversations are not read with labels"
    return text if isinstance(text, str) else text.decode()
