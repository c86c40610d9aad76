"""Counts the tokens of the same files with several tokenizers, reading each file once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby

from tokenloom.corpus.pieces import Piece
from tokenloom.documents import streams
from tokenloom.documents.reader import Document
from tokenloom.documents.rows import Rows
from tokenloom.tokenizer import Tokenizer


@dataclass
class Comparison:
    """The counts are by the tokenizers' names."""

    size: int
    """The bytes of the documents, in UTF-8."""
    tokens: Counter[str]
    unknown: Counter[str]

    @classmethod
    def empty(cls, names: Iterable[str]) -> Comparison:
        return cls(0, Counter(dict.fromkeys(names, 0)), Counter())

    def add(self, other: Comparison) -> None:
        self.size += other.size
        self.tokens.update(other.tokens)
        self.unknown.update(other.unknown)


def compare(
    tokenizers: Mapping[str, Tokenizer], documents: Iterable[Document]
) -> tuple[dict[str, Comparison], Comparison]:
    """For each file that has documents, and for all. Special tokens are not added or parsed."""
    each: dict[str, Comparison] = {}
    total = Comparison.empty(tokenizers)
    for file, of_file in groupby(documents, lambda document: document.file):
        for rows in _gathered(of_file):
            counted = _count(tokenizers, Piece(file, rows))
            each.setdefault(file, Comparison.empty(tokenizers)).add(counted)
            total.add(counted)
    return each, total


def _gathered(documents: Iterable[Document]) -> Iterator[Rows]:
    texts: list[str | bytes] = []
    size = 0
    for document in documents:
        texts.append(document.text)
        size += len(document.text.encode(errors="surrogatepass"))
        if size + len(texts) >= streams.BLOCK_BYTES:
            yield Rows(texts, [], size)
            texts, size = [], 0
    yield Rows(texts, [], size)


def _count(tokenizers: Mapping[str, Tokenizer], piece: Piece) -> Comparison:
    counted = Comparison(piece.size, Counter(), Counter())
    for name, tok in tokenizers.items():
        ids, _, _ = piece.encode(tok, add_special=False, parse_special=False)
        counted.tokens[name] = len(ids)
        counted.unknown[name] = 0 if tok.unk_id is None else int((ids == tok.unk_id).sum())
    return counted
