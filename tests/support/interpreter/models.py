"""Each model turns one word into rows of (id, first byte, end byte)."""

from itertools import pairwise

from tests.support.interpreter.text import UnspellableError
from tokenloom import spec


def model_of(model):
    kinds = {spec.BPE: BPE, spec.Unigram: Unigram, spec.WordLevel: WordLevel}
    return kinds.get(type(model), WordPiece)(model)


def size(text):
    return len(text.encode())


class Model:
    def __init__(self, model):
        self.model = model
        self.find = model.pieces.find

    def unknown(self):
        unigram = isinstance(self.model, spec.Unigram)
        id = self.model.unk_id if unigram else self.find(self.model.unk_token)
        if id is None:
            raise UnspellableError
        return id

    def fallback(self, text):
        """The ids of the bytes of `text`, if the model falls back on bytes and has them all."""
        ids = [self.find(f"<0x{byte:02X}>") for byte in text.encode()]
        return ids if self.model.byte_fallback and None not in ids else None


class WordLevel(Model):
    def tokenize(self, word, notes):
        id = self.find(word)
        return [(self.unknown() if id is None else id, 0, size(word))]


class WordPiece(Model):
    def tokenize(self, word, notes):
        tokens = []
        start = 0
        while start < len(word) <= self.model.max_input_chars_per_word:
            prefix = self.model.continuing_subword_prefix if start else ""
            for end in range(len(word), start, -1):
                if (id := self.find(prefix + word[start:end])) is not None:
                    break
            else:
                break
            tokens.append((id, size(word[:start]), size(word[:end])))
            start = end
        return tokens if start == len(word) else [(self.unknown(), 0, size(word))]


class BPE(Model):
    def __init__(self, model):
        super().__init__(model)
        rows = model.merges.tolist()
        ranks = range(len(rows)) if model.ranks is None else model.ranks.tolist()
        self.merges = {(a, b): (rank, both) for rank, (a, b, both) in zip(ranks, rows, strict=True)}

    def tokenize(self, word, notes):
        if self.model.ignore_merges and (id := self.find(word)) is not None:
            return [(id, 0, size(word))]
        symbols = []
        done = 0
        for id, length in self.spelled(word, notes):
            if id is not None:
                symbols.append((id, done, done + length))
            done += length
        while candidates := [
            (merge[0], index, merge[1])
            for index, (left, right) in enumerate(pairwise(symbols))
            if (merge := self.merges.get((left[0], right[0])))
        ]:
            _, index, merged = min(candidates)
            symbols[index : index + 2] = [(merged, symbols[index][1], symbols[index + 1][2])]
        return symbols

    def spelled(self, word, notes):
        """Rows of (id, bytes covered) before any merge. A dropped character has no id."""
        model = self.model
        waiting = []  # An unknown token, which later fallback bytes overtake.
        for index, char in enumerate(word):
            prefix = model.continuing_subword_prefix if index else ""
            suffix = model.end_of_word_suffix if index == len(word) - 1 else ""
            if (id := self.find(prefix + char + suffix)) is not None:
                yield from waiting
                yield id, size(char)
                waiting = []
            elif ids := self.fallback(prefix + char + suffix):
                if prefix or suffix:
                    notes.add("spelled affix")
                yield from ((id, 1) for id in ids)
            elif model.unk_token is None:
                notes.add("deleted")
                yield None, 0 if notes.shifting else size(char)
            elif waiting and model.fuse_unk:
                waiting = [(self.unknown(), waiting[0][1] + size(char))]
            else:
                yield from waiting
                waiting = [(self.unknown(), size(char))]
        yield from waiting


class Unigram(Model):
    def __init__(self, model):
        super().__init__(model)
        self.scores = model.scores.tolist()
        self.unknown_score = min(self.scores, default=0) - 10

    def tokenize(self, word, notes):
        tokens = []
        done = 0
        for text in self.best_split(word):
            id = self.find(text)
            ids = [id] if id is not None else self.fallback(text) or [self.unknown()]
            tokens += [(id, done, done + size(text)) for id in ids]
            done += size(text)
        return tokens

    def best_split(self, word):
        """The first path found keeps a tie, and a run of unknown tokens becomes one."""
        best = {0: (0.0, [])}
        for start in range(len(word)):
            total, path = best[start]
            for end in range(start + 1, len(word) + 1):
                id = self.find(word[start:end])
                if id is None and end > start + 1:
                    continue
                score = total + (self.unknown_score if id is None else self.scores[id])
                if end not in best or score > best[end][0]:
                    step = (self.unknown() if id is None else id, word[start:end])
                    best[end] = (score, [*path, step])
        texts = []
        previous = None
        for id, text in best[len(word)][1]:
            texts += [texts.pop() + text] if id == previous == self.model.unk_id else [text]
            previous = id
        return texts
