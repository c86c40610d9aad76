"""Counts the tokens of the same documents with several tokenizers."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tokenloom.corpus.pieces import Piece
from tokenloom.documents import streams
from tokenloom.documents.reader import Document
from tokenloom.documents.rows import Rows
from tokenloom.errors import InputError
from tokenloom.tokenizer import Tokenizer

_MOST_GROUPS = 1000
"""More values than this are those of a field such as "id", and would fill the memory."""


@dataclass
class Comparison:
    """The counts are by the tokenizers' names."""

    size: int = 0
    """The bytes of the documents, in UTF-8."""
    words: int = 0
    """The stretches between white space."""
    tokens: Counter[str] = field(default_factory=Counter)
    unknown: Counter[str] = field(default_factory=Counter)
    used: dict[str, NDArray[np.uint32]] = field(default_factory=dict)
    """The ids that occurred, each once."""

    @classmethod
    def empty(cls, names: Iterable[str]) -> Comparison:
        used = {name: np.zeros(0, np.uint32) for name in names}
        return cls(tokens=Counter(dict.fromkeys(used, 0)), used=used)

    def add(self, other: Comparison) -> None:
        self.size += other.size
        self.words += other.words
        self.tokens.update(other.tokens)
        self.unknown.update(other.unknown)
        self.used = {name: np.union1d(ids, other.used[name]) for name, ids in self.used.items()}


def compare(
    tokenizers: Mapping[str, Tokenizer], documents: Iterable[tuple[str, Document]]
) -> tuple[dict[str, Comparison], Comparison]:
    """For each group that is paired with some document, and for all.

    Special tokens are neither added nor parsed.
    """
    each: dict[str, Comparison] = {}
    total = Comparison.empty(tokenizers)
    for block in _blocks(documents):
        for (group, file), texts in block.items():
            counted = _count(tokenizers, file, texts)
            each.setdefault(group, Comparison.empty(tokenizers)).add(counted)
            total.add(counted)
    return each, total


def grouped_by_value(
    documents: Iterable[tuple[str, Document]], by: str
) -> Iterator[tuple[str, Document]]:
    """Values that differ only in case or normal form are one group, named as it is first seen."""
    groups: dict[str, str] = {}
    for value, document in documents:
        group = groups.setdefault(unicodedata.normalize("NFKC", value).casefold(), value)
        if len(groups) > _MOST_GROUPS:
            raise InputError(f"--by {by}: the field has more than {_MOST_GROUPS:,} values")
        yield group, document


def _blocks(
    documents: Iterable[tuple[str, Document]],
) -> Iterator[dict[tuple[str, str], list[str]]]:
    """Texts by their group and their file, so many at a time."""
    block: dict[tuple[str, str], list[str]] = {}
    size = 0
    for group, document in documents:
        block.setdefault((group, document.file), []).append(document.text)
        size += len(document.text) + 1
        if size >= streams.BLOCK_BYTES:
            yield block
            block, size = {}, 0
    yield block


def _count(tokenizers: Mapping[str, Tokenizer], file: str, texts: list[str]) -> Comparison:
    size = sum(len(text.encode(errors="surrogatepass")) for text in texts)
    counted = Comparison(size, sum(len(text.split()) for text in texts))
    piece = Piece(file, Rows(texts, [], size))
    for name, tok in tokenizers.items():
        ids, _, _ = piece.encode(tok, add_special=False, parse_special=False)
        counted.tokens[name] = len(ids)
        counted.unknown[name] = 0 if tok.unk_id is None else int((ids == tok.unk_id).sum())
        counted.used[name] = np.unique(ids)
    return counted
