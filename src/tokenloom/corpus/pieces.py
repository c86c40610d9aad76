"""A corpus as pieces that can be encoded apart from one another, on any thread."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from msgspec import Struct, field

from tokenloom.documents.jsonl import JsonLines
from tokenloom.documents.reader import FileReader
from tokenloom.documents.rows import BadRow, LongText, Rows
from tokenloom.encoding.columns import documents_of
from tokenloom.encoding.incremental import NoSafeCutError, Part, count_part, cut_blocks, encode_part
from tokenloom.errors import InputError
from tokenloom.tokenizer import Tokenizer, core_of

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Piece(Struct):
    """Whole documents, or a part of one. By default it is empty."""

    file: str
    content: Rows | JsonLines | Part = field(default_factory=lambda: Rows([], [], 0))

    @property
    def size(self) -> int:
        return len(self.content.data) + 1 if isinstance(self.content, Part) else self.content.size

    @property
    def starts_document(self) -> bool:
        return not isinstance(self.content, Part) or self.content.first

    @property
    def ends_document(self) -> bool:
        return not isinstance(self.content, Part) or self.content.last

    def encode(
        self, tok: Tokenizer, *, add_special: bool, parse_special: bool, dtype: str = "uint32"
    ) -> tuple[NDArray[Any], NDArray[np.int64], list[BadRow]]:
        """The ids, the bounds of their rows, and the rows that were skipped."""
        import numpy as np  # Late, since `count` starts much sooner without it.

        options: dict[str, Any] = {"add_special": add_special, "parse_special": parse_special}
        if isinstance(self.content, Part):
            with self._locating([self.content.data]):
                ids = encode_part(core_of(tok), self.content, threads=1, **options)
            return ids.astype(dtype, copy=False), np.array([0, len(ids)], np.int64), []
        rows = self.content.parse()
        with self._locating(rows.texts):
            batch = tok.encode_batch(rows.texts, dtype=dtype, threads=1, **options)
        return batch.ids, batch.starts, rows.skipped

    def count(
        self, tok: Tokenizer, *, add_special: bool, parse_special: bool
    ) -> tuple[int, list[BadRow]]:
        options: dict[str, Any] = {"add_special": add_special, "parse_special": parse_special}
        if isinstance(self.content, Part):
            with self._locating([self.content.data]):
                return count_part(core_of(tok), self.content, threads=1, **options), []
        rows = self.content.parse()
        with self._locating(rows.texts):
            return core_of(tok).call(**options).count_all(documents_of(rows.texts), 1), rows.skipped

    @contextmanager
    def _locating(self, texts: Sequence[str | bytes]) -> Iterator[None]:
        """The tokenizer names a text by its index in the batch, which the user never saw."""
        try:
            yield
        except InputError as error:
            place = self.file
            if error.row is not None:
                start = texts[error.row][:40]
                shown = start if isinstance(start, str) else start.decode(errors="ignore")
                place = f"{place}, in the text that starts {shown!r}"
            raise InputError(f"{place}: {error.cause}") from error


def iter_pieces(tok: Tokenizer, reader: FileReader) -> Iterator[Piece]:
    for block in reader:
        contents = (
            cut_blocks(core_of(tok), block.blocks) if isinstance(block, LongText) else [block]
        )
        try:
            yield from (Piece(reader.source.name, content) for content in contents)
        except NoSafeCutError as error:
            raise InputError(f"{reader.source.name}: {error}") from None
