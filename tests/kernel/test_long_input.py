"""Unbroken input, which takes the paths for long words, and caches that fill."""

import base64
import random
from itertools import pairwise

import numpy as np
import pytest

import tokenloom
from tests.support.data import CORPORA, data_path, need, sample
from tokenloom.config import DEFAULT_CACHE_BYTES

MODELS = ["hub/gpt2", "copies/llama3_1", "copies/qwen3", "copies/mistral_v1", "hub/bert", "hub/t5"]


def unbroken(size):
    rng = random.Random(3)
    yield from (unit * size for unit in ("a", " ", "7", "\u0301", "-", "\n"))
    yield "e" + "\u0301\u0323" * size
    yield "".join(rng.choices("ACGT", k=size))
    yield "".join(rng.choices("的一是不了人我在有他这为之大来以个中上们", k=size))
    yield base64.b64encode(rng.randbytes(size)).decode()


@pytest.fixture(scope="module", params=MODELS)
def folder(request):
    return data_path(request.param)


@pytest.fixture(scope="module")
def tok(folder):
    return tokenloom.load(folder)


def test_unbroken_input_equals_the_reference(folder, tok):
    reference = need("tokenizers").Tokenizer.from_file(str(folder / "tokenizer.json"))
    for text in unbroken(40_000):
        assert tok.encode(text) == reference.encode(text).ids, text[:10]


@pytest.mark.parametrize("cache_bytes", [0, 1 << 19, DEFAULT_CACHE_BYTES])
def test_one_large_document_is_the_same_for_any_cache_and_threads(tok, cache_bytes):
    text = "\n".join(text for corpus in CORPORA for text in sample(corpus, 200))
    expected = tok.encode_batch([text], offsets=True, threads=1)
    tokenloom.configure(cache_bytes=cache_bytes)
    try:
        found = tok.encode_batch([text.encode()], offsets=True, threads=5)
    finally:
        tokenloom.configure(cache_bytes=DEFAULT_CACHE_BYTES)
    for field in ("ids", "starts", "offsets", "word_ids"):
        np.testing.assert_array_equal(getattr(found, field), getattr(expected, field))


def bpe_pair(alphabet, merges):
    """The reference and ours, with no pre-tokenizer, so that a text is one word."""
    tokenizers = need("tokenizers")
    pieces = dict.fromkeys([*alphabet, *map("".join, merges)])
    vocab = {piece: id for id, piece in enumerate(pieces)}
    reference = tokenizers.Tokenizer(tokenizers.models.BPE(vocab, merges))
    return reference, tokenloom.Tokenizer.from_json(reference.to_str())


@pytest.mark.parametrize("size", [255, 256, 257, 700, 701, 5000, 5001])
def test_the_last_letter_of_a_long_word_can_decide_its_first_token(size):
    letters = [chr(0x4E00 + number) for number in range(size)]
    reference, tok = bpe_pair(letters, list(pairwise(letters))[::-1])
    assert tok.encode("".join(letters)) == reference.encode("".join(letters)).ids


@pytest.mark.parametrize("seed", range(40))
def test_long_words_equal_the_reference_for_merges_in_any_order(seed):
    rng = random.Random(seed)
    alphabet = "abc"[: rng.randint(1, 3)]
    pieces, merges = list(alphabet), {}
    for _ in range(rng.choice([5, 30, 200])):
        pair = (rng.choice(pieces), rng.choice(pieces))
        if len("".join(pair)) < 600:
            merges[pair] = None
            pieces.append("".join(pair))
    order = rng.sample(list(merges), len(merges)) if seed % 2 else list(merges)
    reference, tok = bpe_pair(alphabet, order)
    text = "".join(rng.choices(pieces, k=6000))[:6000]
    expected = reference.encode(text)
    found = tok.encode_batch([text], offsets=True)
    assert found.ids.tolist() == expected.ids
    assert list(map(tuple, found.offsets.tolist())) == expected.offsets
