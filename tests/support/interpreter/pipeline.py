from typing import NamedTuple

from tests.support.interpreter.models import model_of
from tests.support.interpreter.normalizers import normalize
from tests.support.interpreter.pre_tokenizers import is_word, pre_tokenize
from tests.support.interpreter.text import (
    Notes,
    UndefinedError,
    chars_of,
    count_leading,
    is_space,
    string,
)


class Encoded(NamedTuple):
    ids: list[int]
    offsets: list[tuple[int, int]]
    word_ids: list[int]
    notes: frozenset[str] = frozenset()
    """Why the reference's offsets are wrong, if they are.

    "deleted": they shift around a character that a character map or BPE deleted; these are right.
    "spelled affix": BPE spelled its prefix or suffix in fallback bytes, which cover no text, so
    the reference's spans run past the word; these mean nothing either.
    """


class Interpreter:
    def __init__(self, spec):
        self.spec = spec
        self.model = model_of(spec.model)
        self.raw_tokens = {t.content: t for t in spec.added_tokens if not t.normalized}
        normalized = [token for token in spec.added_tokens if token.normalized]
        self.normalized_tokens = {
            string(self.normalized(chars_of(token.content), Notes())): token for token in normalized
        }
        if "" in self.normalized_tokens or len(self.normalized_tokens) < len(normalized):
            raise UndefinedError("added tokens normalize to nothing, or to the same text")

    def encode(self, text, add_special=True, shifting=False):
        """With `shifting`, offsets shift around a deleted character as the reference's do."""
        notes = Notes(shifting)
        rows = []
        for word_id, (chars, added) in enumerate(self.words(text, notes)):
            origins = [char.origin for char in chars for _ in char.text.encode()]
            word = string(chars)
            tokens = [(added.id, 0, len(origins))] if added else self.model.tokenize(word, notes)
            for id, start, end in tokens:
                span = origins[min(start, len(origins) - 1)], origins[:end][-1] + 1
                for trim in self.spec.template.trims:
                    piece = word if added else self.spelling(id, word.encode()[start:end])
                    span = trimmed(span, piece, trim, is_first=not rows)
                rows.append((id, span, word_id))
        filled = []
        for slot in self.spec.template.single:
            if slot.content == "A":
                filled += rows
            elif add_special:
                filled.append((slot.content, (0, 0), -1))
        ids, offsets, word_ids = ([row[column] for row in filled] for column in range(3))
        return Encoded(ids, offsets, word_ids, frozenset(notes))

    def spelling(self, id, covered):
        """A token's piece, except that Unigram's unknown token is spelled as what it covers."""
        if id == getattr(self.spec.model, "unk_id", None):
            return covered.decode()
        return self.spec.model.pieces.text(id)

    def words(self, text, notes):
        """Rows of (characters, the added token that they are or None)."""
        for outer, added in split_added(chars_of(text), self.raw_tokens):
            if added:
                yield outer, added
                continue
            for inner, added in split_added(self.normalized(outer, notes), self.normalized_tokens):
                words = [inner]
                for stage in () if added else self.spec.pre_tokenizers:
                    words = [part for word in words for part in pre_tokenize(stage, word) if part]
                yield from ((word, added) for word in words)

    def normalized(self, chars, notes):
        for stage in self.spec.normalizers:
            chars = normalize(stage, chars, notes)
        return chars


def split_added(chars, tokens):
    text = string(chars)
    parts = []
    done = 0
    for start, end, token in leftmost_longest(text, tokens):
        neighbours = text[:start][-1:] + text[end:][:1]
        if token.single_word and any(map(is_word, neighbours)):
            continue
        if token.lstrip:
            start = max(start - count_leading(text[:start][::-1], is_space), done)
        if token.rstrip:
            end += count_leading(text[end:], is_space)
        if start > end:
            raise UndefinedError("an added token lies inside the spaces that another one took")
        parts += [(chars[done:start], None), (chars[start:end], token)]
        done = end
    parts.append((chars[done:], None))
    return [(part, token) for part, token in parts if part]


def leftmost_longest(text, tokens):
    start = 0
    while start < len(text):
        found = max((key for key in tokens if text.startswith(key, start)), key=len, default="")
        if found:
            yield start, start + len(found), tokens[found]
        start += len(found) or 1


def trimmed(span, piece, trim, is_first):
    def is_blank(char):
        return char == "Ġ" or is_space(char)

    start, end = span
    leading = count_leading(piece, is_blank)
    trailing = count_leading(piece[::-1], is_blank)
    if not (leading == 1 and trim.add_prefix_space and (is_first or start == 0)):
        start = min(start + leading, end)
    if trailing <= end:
        end = max(end - trailing, start)
    return start, end
