"""From a piece of text to each split's ids as they are stored."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import xxhash
from msgspec import Struct
from numpy.typing import NDArray

from tokenloom.corpus.pieces import Piece, iter_pieces
from tokenloom.corpus.shards.chat_rows import encode_conversations
from tokenloom.corpus.shards.layouts import layout_of
from tokenloom.corpus.shards.manifest import SPLITS, Recipe, Split
from tokenloom.corpus.shards.views import Ends, Ids
from tokenloom.corpus.workers import PieceThreads
from tokenloom.documents.reader import FileReader
from tokenloom.documents.rows import BadRow, LongText
from tokenloom.encoding.incremental import Part
from tokenloom.tokenizer import Tokenizer

# Copying one row from Python costs about as much as passing this many ids through a mask.
_IDS_WORTH_A_COPY = 300


class Framed(Struct):
    """Ids with their separators, and where among them documents end."""

    ids: Ids
    ends: Ends
    skipped: list[BadRow]
    held_out: NDArray[np.bool_] | bool = False
    """Whether each document goes to the validation split, or whether all do."""

    def by_split(self) -> dict[Split, tuple[Ids, Ends]]:
        """The ids and ends of each split that gets any."""
        ids, ends, held_out = self.ids, self.ends, self.held_out
        if isinstance(held_out, bool):
            return {SPLITS[held_out]: (ids, ends)} if len(ids) or len(ends) else {}
        lengths = np.diff(ends, prepend=0)
        return {
            split: (ids[np.repeat(chosen, lengths)], np.cumsum(lengths[chosen]))
            for split, chosen in zip(SPLITS, (~held_out, held_out), strict=True)
            if chosen.any()
        }


def frame_files(
    tok: Tokenizer, recipe: Recipe, readers: Iterable[FileReader], threads: PieceThreads
) -> Generator[tuple[str, int, Framed], None, None]:
    """Each piece in order, after its file's name and the bytes that have been read of all files."""

    def pieces() -> Iterator[tuple[tuple[str, int, bool], Piece]]:
        bytes_before = 0
        for reader in readers:
            is_held_out = False
            for piece in iter_pieces(tok, reader):
                if recipe.validation and isinstance(piece.content, Part) and piece.starts_document:
                    is_held_out = _is_long_text_held_out(reader, recipe.validation)
                yield (reader.source.name, bytes_before + reader.bytes_done, is_held_out), piece
            bytes_before += reader.bytes_done

    with closing(threads.map(partial(encode_framed, recipe=recipe), tok, pieces())) as results:
        for (name, bytes_done, is_held_out), framed in results:
            if is_held_out:
                framed.held_out = True
            yield name, bytes_done, framed


def encode_framed(piece: Piece, tok: Tokenizer, recipe: Recipe) -> Framed:
    if recipe.chat:
        ids, ends, skipped, texts = encode_conversations(piece, tok, recipe)
        return Framed(ids, ends, skipped, held_out(texts, recipe.validation) if texts else False)
    layout = layout_of(recipe)
    before, after = [], []
    if piece.starts_document:
        before += [recipe.separator] if layout.separator_first else []
        before += recipe.opening
    if piece.ends_document and not layout.separator_first:
        after.append(recipe.separator)
    chosen: NDArray[np.bool_] | bool = False
    if recipe.validation and not isinstance(piece.content, Part):
        rows = piece.content.parse()
        piece, chosen = Piece(piece.file, rows), held_out(rows.texts, recipe.validation)
    own, starts, skipped = piece.encode(
        tok, add_special=False, parse_special=False, dtype=layout.id_type
    )
    ids, ends = _frame(own, starts, before, after, layout.dtype)
    return Framed(ids, ends if piece.ends_document else ends[:0], skipped, chosen)


def held_out(texts: Sequence[str | bytes], share: float) -> NDArray[np.bool_]:
    """Which of the texts have a hash in the lowest `share` of all hashes."""
    encoded = (t.encode(errors="surrogatepass") if isinstance(t, str) else t for t in texts)
    hashes = np.fromiter(map(xxhash.xxh3_64_intdigest, encoded), np.uint64, len(texts))
    return hashes < np.uint64(int(share * 2**64))


def _is_long_text_held_out(reader: FileReader, share: float) -> bool:
    """Its split must be known before its first ids are written, so the file is read once more."""
    checksum = xxhash.xxh3_64()
    for text in FileReader(reader.source, reader.options):
        for block in text.blocks if isinstance(text, LongText) else ():
            checksum.update(block)
    return checksum.intdigest() < int(share * 2**64)


def _frame(
    ids: Ids, starts: Ends, before: list[int], after: list[int], dtype: np.dtype[Any]
) -> tuple[Ids, Ends]:
    """Puts ids before and after each row, and gives where the rows then end."""
    bounds = starts + (len(before) + len(after)) * np.arange(len(starts), dtype=np.int64)
    framed = np.empty(bounds[-1], dtype)
    places = [bounds[:-1] + step for step in range(len(before))]
    places += [bounds[1:] + step for step in range(-len(after), 0)]
    for place, token in zip(places, before + after, strict=True):
        framed[place] = token
    if len(ids) > _IDS_WORTH_A_COPY * len(starts):
        targets = (bounds + len(before)).tolist()
        for target, (start, end) in zip(targets, pairwise(starts.tolist()), strict=False):
            framed[target : target + end - start] = ids[start:end]
    else:
        is_text = np.ones(len(framed), np.bool_)
        for place in places:
            is_text[place] = False
        framed[is_text] = ids
    return framed, bounds[1:]
