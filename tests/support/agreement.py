"""Holds tokenloom against tokenizers 0.23, and shrinks any text on which they differ."""

import pickle
from contextlib import ExitStack, contextmanager
from copy import copy
from functools import cached_property, partial
from unittest import mock

import tokenloom
from tests.support.interpreter import Encoded, Interpreter, UndefinedError, UnspellableError
from tests.support.reference import Reference
from tokenloom import _kernel
from tokenloom.errors import InputError
from tokenloom.formats import huggingface
from tokenloom.spec import Unigram

UNSPELLABLE = "an error for want of an unknown token"
_LEAST_SHARE = 0.9


@contextmanager
def engine(window=None, tier=None, cache_bytes=None):
    """Settings on which no result may depend. Make the tokenizer inside the block."""
    with ExitStack() as restore:
        chosen = {"window_size": window, "tier": tier}
        chosen = {name: value for name, value in chosen.items() if value is not None}
        pipeline = mock.Mock(wraps=partial(_kernel.Pipeline, **chosen))
        restore.enter_context(mock.patch("tokenloom.compiler.engine.Pipeline", pipeline))
        if cache_bytes is not None:
            restore.callback(_kernel.set_cache_bytes, _kernel.set_cache_bytes(cache_bytes))
        yield
    assert pipeline.called or not chosen, "no tokenizer was compiled with these settings"


def rows_of(batch):
    ids, word_ids = batch.ids.tolist(), batch.word_ids.tolist()
    offsets = list(map(tuple, batch.offsets.tolist()))
    rows = map(slice, batch.starts[:-1].tolist(), batch.starts[1:].tolist())
    return [Encoded(ids[row], offsets[row], word_ids[row]) for row in rows]


def outcome(encode, text):
    try:
        return encode(text)
    except (UnspellableError, InputError):
        return UNSPELLABLE


def check_floor(compared, tried):
    """A comparison that passes over what the reference cannot do must not pass over much."""
    assert compared >= max(1, _LEAST_SHARE * tried), f"only {compared} of {tried} were compared"


def shrunk(text, fails):
    """A short part of `text` for which `fails` is still true."""
    size = len(text)
    while size := (size + 1) // 2 if size > 1 else 0:
        start = 0
        while start < len(text):
            shorter = text[:start] + text[start + size :]
            if fails(shorter):
                text = shorter
            else:
                start += size
    return text


class Pair:
    """One `tokenizer.json`, in tokenloom and in the reference."""

    def __init__(self, json):
        self.json = json
        self.reference = Reference(json)

    @cached_property
    def ours(self):
        return tokenloom.Tokenizer.from_json(self.json)

    def recompiled(self):
        """The same pair, compiled anew with the settings of the enclosing `engine` block."""
        twin = copy(self)
        twin.ours = pickle.loads(pickle.dumps(self.ours))
        return twin

    @cached_property
    def spec(self):
        return huggingface.read(self.json.encode(), "tokenizer.json")

    @cached_property
    def interpreter(self):
        return Interpreter(self.spec)

    def encode(self, text):
        return rows_of(self.ours.encode_batch([text], offsets=True))[0]

    def expected(self, text):
        """The reference's answer, or None where it has none to hold us to."""
        return self.answer(self.reference.encode, text)

    def answer(self, encode, text):
        """None where the reference panics, or where Unigram with no unknown token fails.

        It fails as soon as it weighs an unknown token, even if the best path or the fallback bytes
        then spell the text. We fail only if the result needs one.
        """
        try:
            result = outcome(encode, text)
        except UndefinedError:
            return None
        return None if result == UNSPELLABLE and isinstance(self.spec.model, Unigram) else result

    def accepts(self, text, actual, expected):
        """Ids and word ids must be the reference's; so must offsets, unless those are wrong."""
        if actual == expected:
            return True
        if UNSPELLABLE in (actual, expected):
            return False
        if (actual.ids, actual.word_ids) != (expected.ids, expected.word_ids):
            return False
        defined = self.interpreter.encode(text)
        if "spelled affix" in defined.notes:
            return all(0 <= start <= end <= len(text) for start, end in actual.offsets)
        return "deleted" in defined.notes and actual.offsets == defined.offsets

    def difference(self, text):
        """How `text` alone comes out differently, if it does."""
        if (expected := self.expected(text)) is None:
            return None
        actual = outcome(self.encode, text)
        if not self.accepts(text, actual, expected):
            return f"{text!a}\n  ours:      {actual}\n  reference: {expected}"
        ids = UNSPELLABLE if expected == UNSPELLABLE else expected.ids
        if (plain := outcome(self.ours.encode, text)) != ids:
            return f"{text!a}\n  ours without offsets: {plain}\n  reference: {ids}"
        return None

    def explain(self, text):
        short = shrunk(text, self.difference) if self.difference(text) else text
        return self.difference(short) or f"{text[:200]!a} differs, but not when encoded alone"

    def differences(self, texts, expected, threads=None):
        """Compares every way to encode `texts` with the reference's `expected` encodings."""
        aligned = rows_of(self.ours.encode_batch(texts, offsets=True, threads=threads))
        plain = self.ours.encode_batch(texts, threads=threads).tolist()
        counts = self.ours.count_batch(texts, threads=threads).tolist()
        rows = zip(texts, expected, aligned, plain, counts, strict=True)
        for text, wanted, row, ids, count in rows:
            same = ids == wanted.ids == self.ours.encode(text) and count == len(ids)
            if not (same and self.accepts(text, row, wanted)):
                yield self.explain(text)

    def decoding_differences(self, rows, skip_special=False):
        texts = self.ours.decode_batch(rows, skip_special=skip_special)
        for ids, text in zip(rows, texts, strict=True):
            plain = self.reference.decode(ids, skip_special)
            if text != plain and text != self.reference.decode_mended(
                ids, self.spec.decoders, skip_special
            ):
                yield f"{ids[:50]}\n  ours:      {text[:200]!a}\n  reference: {plain[:200]!a}"

    def check(self, texts, threads=None):
        """Asserts agreement, and that it could compare the ids of nearly all of the texts."""
        compared = self.compare(texts, threads)
        check_floor(compared, len(texts))
        return compared

    def compare(self, texts, threads=None):
        """Asserts agreement wherever the reference does not panic. Counts the texts with ids."""
        answers = [(text, self.expected(text)) for text in texts]
        for text, expected in answers:
            if expected == UNSPELLABLE:
                assert not self.difference(text), self.explain(text)
            elif expected is None:
                outcome(self.encode, text)
        answers = [(text, expected) for text, expected in answers if isinstance(expected, Encoded)]
        texts, expected = [text for text, _ in answers], [expected for _, expected in answers]
        difference = next(self.differences(texts, expected, threads), None)
        assert difference is None, difference
        return len(texts)
