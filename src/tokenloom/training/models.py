"""From word counts to a model of each type."""

import dataclasses
import warnings
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from tokenloom._kernel import LONGEST_TOKEN, Pieces, Strings, WordCounts
from tokenloom.errors import InputError
from tokenloom.spec import BPE, Model, Unigram, WordLevel, WordPiece
from tokenloom.training import alphabet, merges, unigram
from tokenloom.training.blueprint import Blueprint, falls_back_to_bytes, is_byte_level
from tokenloom.training.options import Options


@dataclass(frozen=True)
class Job:
    blueprint: Blueprint
    size: int
    initial_alphabet: frozenset[str]
    limit_alphabet: int | None
    options: Options
    characters_only: bool
    superwords: int = 0
    """How many tokens will follow the `size` that this job makes."""

    def check(self) -> None:
        """Refuse what no text could make work, before any is read."""
        required = alphabet.choose({}, self._required(), self.limit_alphabet)
        self._room_after(list(dict.fromkeys((*self.blueprint.reserved, *required))))
        if is_byte_level(self.blueprint.pattern):
            for token in self.blueprint.special:
                if token.content in required and not token.content.isascii():
                    raise InputError(
                        f"{token.content!r} stands for a byte, so it cannot be a special token"
                    )

    def run(self, words: WordCounts) -> Model:
        match self.blueprint.pattern.model:
            case BPE() as model if self.characters_only:
                return self._characters(words, model)
            case BPE() as model:
                return self._bpe(words, model)
            case WordPiece() as model:
                return self._wordpiece(words, model)
            case Unigram() as model:
                return self._unigram(words, model)
            case WordLevel() as model:
                return self._words(words, model)

    def _bpe(self, words: WordCounts, model: BPE) -> BPE:
        pieces, learned = self._merged(words, model, self.options)
        return replace(
            model,
            pieces=pieces,
            merges=learned.merges,
            ranks=None,
            unk_token=self.blueprint.unknown,
        )

    def _wordpiece(self, words: WordCounts, model: WordPiece) -> WordPiece:
        # The model gives up on a longer word, so a longer piece could never be used.
        limit = self.options.max_token_length or model.max_input_chars_per_word + 1
        options = dataclasses.replace(self.options, max_token_length=limit)
        pieces, _ = self._merged(words, model, options)
        return replace(model, pieces=pieces, unk_token=self.blueprint.unknown)

    def _merged(
        self, words: WordCounts, model: BPE | WordPiece, options: Options
    ) -> tuple[Pieces, merges.Learned]:
        characters = self._alphabet(words)
        affixed = alphabet.with_affixes(words, characters, *merges.affixes(model))
        symbols = dict.fromkeys((*characters, *affixed))
        first = list(dict.fromkeys((*self.blueprint.reserved, *symbols)))
        # As in tokenizers, a merge that makes a special token takes that token's id. In a
        # byte-level vocabulary, only ASCII means the same in both.
        literal = not is_byte_level(self.blueprint.pattern)
        claimable = [
            token.id
            for token in self.blueprint.special
            if token.content not in symbols and (literal or token.content.isascii())
        ]
        start = replace(model, pieces=Pieces(Strings(first)))
        learned = merges.learn(words, start, self._room_after(first), options, claimable=claimable)
        return Pieces(Strings(first + learned.pieces)), learned

    def _unigram(self, words: WordCounts, model: Unigram) -> Unigram:
        characters = self._alphabet(words)
        first = list(dict.fromkeys((*self.blueprint.reserved, *characters)))
        start = replace(model, pieces=Pieces(Strings(first)))
        count = self._room_after(first)
        pieces, scores = unigram.fit(words, start, characters, count, self.options)
        unk_id = pieces.find(self.blueprint.unknown or "")
        return replace(
            model,
            pieces=pieces,
            scores=scores,
            unk_id=unk_id,
            float32_sums=False,
            longest_first=False,
        )

    def _characters(self, words: WordCounts, model: BPE) -> BPE:
        reserved = self.blueprint.reserved
        counts = alphabet.symbol_counts(words)
        wanted = alphabet.choose(counts, self._required(), self.limit_alphabet)
        free = {text: counts.get(text, 0) for text in wanted if text not in reserved}
        required = self._required().difference(reserved)
        kept = alphabet.choose(free, required, self.size - len(reserved))
        if len(kept) < len(free):
            warnings.warn(
                f"vocab_size={self.size} has room for {len(kept)} of the {len(free)} characters; "
                "the rarest were left out",
                stacklevel=4,
            )
        pieces = Pieces(Strings((*reserved, *kept)))
        return replace(model, pieces=pieces, unk_token=self.blueprint.unknown)

    def _words(self, words: WordCounts, model: WordLevel) -> WordLevel:
        if model.segmenter or model.word_mark:
            raise InputError("a model of this kind cannot be trained; give a kind in its place")
        counts = words.counts()
        # Only the words that can make the cut become Python strings.
        cut = np.sort(counts)[-self.size :][0]
        chosen = np.flatnonzero(counts >= max(int(cut), self.options.min_frequency)).tolist()
        found = ((words.words[at], int(counts[at])) for at in chosen)
        ranked = alphabet.by_frequency(
            {word: count for word, count in found if len(word.encode()) <= LONGEST_TOKEN}
        )
        pieces = list(dict.fromkeys((*self.blueprint.reserved, *ranked)))[: self.size]
        return replace(model, pieces=Pieces(Strings(pieces)), unk_token=self.blueprint.unknown)

    def _required(self) -> frozenset[str]:
        """The characters without which some text would not come back from its ids."""
        pattern = self.blueprint.pattern
        if isinstance(pattern.model, WordLevel):
            return frozenset()
        if is_byte_level(pattern):
            return frozenset(alphabet.byte_alphabet())
        required = self.initial_alphabet
        if falls_back_to_bytes(pattern.model):
            required |= {"▁"}
            if isinstance(pattern.model, Unigram):
                required |= unigram.BYTE_NAME_CHARACTERS
        return required

    def _alphabet(self, words: WordCounts) -> list[str]:
        counts = {} if is_byte_level(self.blueprint.pattern) else alphabet.symbol_counts(words)
        if falls_back_to_bytes(self.blueprint.pattern.model):
            counts.pop("\0", None)  # sentencepiece takes no such piece, and its byte is as short.
        return alphabet.choose(counts, self._required(), self.limit_alphabet)

    def _room_after(self, first: list[str]) -> int:
        if len(first) > self.size:
            reserved = len(self.blueprint.reserved)
            can_limit = len(first) > reserved + len(self._required())
            raise InputError(
                f"vocab_size={self.size + self.superwords} is too small: {reserved} reserved "
                f"tokens and an alphabet of {len(first) - reserved} need {len(first)}"
                + (f", besides {self.superwords} superwords" if self.superwords else "")
                + ("; raise it, or set limit_alphabet" if can_limit else "")
            )
        return self.size - len(first)
