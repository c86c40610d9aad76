"""Decodes with the kernel's table where the decoders allow it, and otherwise in Python."""

from array import array
from collections.abc import Container, Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenloom._kernel import Pieces, Strings, TokenTable
from tokenloom.compiler.folding import MARK
from tokenloom.compiler.stages import normalize
from tokenloom.decoding.chain import ChainReader
from tokenloom.decoding.ids import BLOCK, as_array, as_id, in_blocks, narrowed, no_token
from tokenloom.decoding.stages import LiteralText
from tokenloom.decoding.table import TableReader, layout_of
from tokenloom.errors import InputError, InputTypeError
from tokenloom.spec import BPE, SentencePieceDecoder, Spec, serialization
from tokenloom.spec.token_ids import with_pieces


class Detokenizer:
    """Turns ids into text as a `Spec` says. Safe to share between threads."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        marked = _tokens_with_space_marks(spec)
        self._pieces = pieces = with_pieces(spec.model.pieces, marked)
        self._decoders = spec.decoders or ()
        self._literal = _literal_tokens(spec, marked)
        self.special_ids = frozenset(token.id for token in spec.added_tokens if token.special)
        self._layout = layout = layout_of(spec.decoders)
        self._table = None
        if layout:
            ids = np.fromiter(self._literal, np.int64)
            self._table = TokenTable(
                pieces,
                Pieces(Strings(self._literal.values()), ids),
                list(self.special_ids),
                layout.rewrites,
                layout.stripped,
                layout.strip_count,
                layout.first_until_text,
            )

    def decode(self, ids: Any, skip_special: bool = False, skip_invalid: bool = False) -> str:
        text = self._table.decode(ids, bool(skip_special), False) if self._table else None
        if text is None:
            text = self._decode_any(ids, skip_special, skip_invalid, as_bytes=False)
        return text

    def decode_bytes(self, ids: Any) -> bytes:
        """What `decode` gives, before invalid UTF-8 is replaced."""
        data = self._table.decode(ids, False, True) if self._table else None
        if data is None:
            data = self._decode_any(ids, False, False, as_bytes=True)
        return data

    def decode_batch(
        self, rows: Any, skip_special: bool = False, skip_invalid: bool = False
    ) -> list[str]:
        if flat := _flattened(rows):
            ids, starts = flat
            if texts := self._decode_flat(ids, starts, skip_special, as_bytes=False):
                return texts
            rows = [ids[start:end] for start, end in pairwise(starts)]
        elif isinstance(rows, str | bytes) or not isinstance(rows, Iterable):
            raise InputTypeError(f"rows must be a sequence of rows, not {type(rows).__name__}")
        texts = []
        for row, ids in enumerate(rows):
            text = self._table.decode(ids, bool(skip_special), False) if self._table else None
            if text is None:
                text = self._decode_any(ids, skip_special, skip_invalid, as_bytes=False, row=row)
            texts.append(text)
        return texts

    def token_bytes(self, id: Any) -> bytes:
        """The bytes that a token adds in the middle of a text."""
        id = as_id(id)
        if not self.has(id):
            raise InputError(f"the id {id} has no token")
        if self._table:
            return self._table.decode_token(id, False) or b""
        # Decoders treat the first and last tokens differently. So the token is decoded between two
        # that no decoder edits, and what those two give by themselves is cut off again.
        before, after = LiteralText("("), LiteralText(")")
        text = self._read_pieces([before, self._piece(id), after])
        alone = self._read_pieces([before, after])
        ending = len(alone) - len(self._read_pieces([before]))
        return text[len(alone) - ending : len(text) - ending].encode(errors="surrogateescape")

    def has(self, id: int) -> bool:
        in_model = 0 <= id < len(self._pieces) and self._pieces.raw(id) is not None
        return in_model or id in self._literal

    def kept(
        self, ids: Any, skip_special: bool, skip_invalid: bool, row: int | None = None
    ) -> Sequence[int]:
        """The ids that give text. Raises at one with no token, unless `skip_invalid`."""
        kept = array("I")
        special = self.special_ids if skip_special else ()
        for number, block in enumerate(in_blocks(ids, row)):
            invalid = {id for id in set(block) if not self.has(id)}
            if invalid and not skip_invalid:
                index = next(index for index, id in enumerate(block) if id in invalid)
                raise no_token(block[index], number * BLOCK + index, row)
            kept.fromlist([id for id in block if id not in invalid and id not in special])
        return kept

    def reader(self) -> TableReader | ChainReader:
        """A reader for one stream of ids, each of which must have a token."""
        if self._table and self._layout and not self._layout.marks_last:
            return TableReader(self._table, self._layout, self._literal)
        return ChainReader(self._decoders, self._piece, "replace")

    def __getstate__(self) -> bytes:
        """A pickled stream holds its detokenizer, so this class keeps its module and name."""
        return serialization.dumps(self._spec)

    def __setstate__(self, state: bytes) -> None:
        Detokenizer.__init__(self, serialization.loads(state))

    def __deepcopy__(self, memo: object) -> "Detokenizer":
        return self

    def _piece(self, id: int) -> str:
        if id in self._literal:
            return LiteralText(self._literal[id])
        return self._pieces.text(id) or ""

    def _read_pieces(self, pieces: list[str]) -> str:
        reader = ChainReader(self._decoders, pieces.__getitem__, "surrogateescape")
        return reader.read(range(len(pieces)))

    def _decode_flat(
        self, ids: NDArray[Any], starts: NDArray[np.int64], skip_special: bool, as_bytes: bool
    ) -> list[Any] | None:
        if not self._table or ids.dtype.kind not in "iu":
            return None
        return self._table.decode_rows(narrowed(ids), starts, bool(skip_special), as_bytes)

    def _decode_row(self, ids: Any, skip_special: bool, as_bytes: bool) -> list[Any] | None:
        starts = np.array([0, len(ids)], np.int64)
        return self._decode_flat(np.asarray(ids), starts, skip_special, as_bytes)

    def _decode_any(
        self,
        ids: Any,
        skip_special: bool,
        skip_invalid: bool,
        as_bytes: bool,
        row: int | None = None,
    ) -> Any:
        """The general way, for when the table has answered `None`.

        The table takes only plain sequences of valid ids. So this converts arrays, raises or skips
        at an id with no token, and tries the table again before it runs the decoders in Python.
        """
        flat = as_array(ids)
        is_row = flat is not None and flat.ndim == 1
        if is_row and (texts := self._decode_row(flat, skip_special, as_bytes)):
            return texts[0]
        kept = self.kept(ids, skip_special, skip_invalid, row)
        if texts := self._decode_row(kept, False, as_bytes):
            return texts[0]
        if as_bytes:
            text = ChainReader(self._decoders, self._piece, "surrogateescape").read(kept)
            return text.encode(errors="surrogateescape")
        return ChainReader(self._decoders, self._piece, "replace").read(kept)


def _tokens_with_space_marks(spec: Spec) -> dict[int, str]:
    """The added tokens whose match includes a space, each with the piece that decodes to it.

    A normalizer that prepends "▁" also does so to an added token, so tokenizers looks for "Quillet"
    as "▁Quillet". Decoded as written, that token would lose the space before it.
    """
    tokens = [t for t in spec.added_tokens if t.normalized and not (t.special or t.verbatim)]
    if not tokens:
        return {}
    spaced, *forms = normalize(spec.normalizers, ["a a", *(token.content for token in tokens)])
    if MARK not in spaced:
        return {}
    marked = {
        token.id: form
        for token, form in zip(reversed(tokens), reversed(forms), strict=True)
        if form.startswith(MARK) or MARK in token.content
    }
    # Where the model gives the same id, that has to decode as its piece.
    pieces, model = spec.model.pieces, spec.model
    shared = {id for id in marked if pieces.text(id) is not None}
    if shared and isinstance(model, BPE):
        merged = set(model.merges[:, 2].tolist())
        shared = {id for id in shared if id in merged or len(pieces.text(id) or "") == 1}
    return {id: form for id, form in marked.items() if id not in shared}


def _literal_tokens(spec: Spec, marked: Container[int]) -> dict[int, str]:
    """The text of each id that no decoder may edit.

    An added token that is not special but is one of the model's pieces is left to the decoders,
    since merges make it too. Of several added tokens with one id, the first counts.
    """
    pieces = spec.model.pieces
    literal = {}
    for token in {token.id: token for token in reversed(spec.added_tokens)}.values():
        if token.id in marked:
            continue
        piece = pieces.text(token.id)
        if piece is None or not (token.verbatim or (piece == token.content and not token.special)):
            literal[token.id] = token.content
    match spec.decoders:
        case [SentencePieceDecoder(unk_piece, unk_surface)]:
            if (unknown := pieces.find(unk_piece)) is not None:
                literal[unknown] = unk_surface
    return literal


def _flattened(rows: Any) -> tuple[NDArray[Any], NDArray[np.int64]] | None:
    """The ids and row boundaries of a `Batch`, or of a table with a row for each text."""
    if hasattr(rows, "starts"):
        return np.asarray(rows.ids), np.ascontiguousarray(rows.starts, np.int64)
    table = as_array(rows) if getattr(rows, "ndim", None) == 2 else None
    if table is None:
        return None
    return table.ravel(), np.arange(len(table) + 1, dtype=np.int64) * table.shape[1]
