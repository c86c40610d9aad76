import random
from collections import Counter

import numpy as np
import pytest
from msgspec.structs import replace

import tokenloom
from tests.support.data import CORPORA, sample
from tests.training.support import BYTE_PIECES, assert_same_bpe, byte_alphabet, mixed
from tokenloom._kernel import Pieces, Strings, WordCounts
from tokenloom.spec import Spec, WhitespaceSplit
from tokenloom.spec.kinds import blank_spec
from tokenloom.training import merges
from tokenloom.training.options import checked_options

BLANK_BPE = blank_spec("byte-bpe").model


def without_rules():
    """A vocabulary with no pieces shows no rules, so this trains as tokenizers does."""
    return tokenloom.Tokenizer(blank_spec("sentencepiece-bpe"))


def learn(counts, count):
    words = WordCounts(Strings(counts), np.array(list(counts.values()), np.uint64))
    model = replace(BLANK_BPE, pieces=Pieces(Strings(sorted(set("".join(counts))))))
    return merges.learn(words, model, count, checked_options(1, None, 2, 1, None))


@pytest.mark.parametrize("corpus", CORPORA)
def test_byte_bpe_equals_tokenizers(corpus):
    texts = sample(corpus, 60)
    tok = tokenloom.train(texts, vocab_size=2500, special_tokens=["<|endoftext|>"])
    assert tok.vocab_size == 2500
    assert_same_bpe(tok, texts, initial_alphabet=byte_alphabet(), special_tokens=["<|endoftext|>"])


@pytest.mark.parametrize("options", [{}, {"max_token_length": 5}, {"min_frequency": 3}])
def test_bpe_with_byte_fallback_equals_tokenizers(options):
    texts = mixed()
    tok = tokenloom.train(texts, vocab_size=5000, like=without_rules(), **options)
    assert_same_bpe(tok, texts, special_tokens=BYTE_PIECES, **options)


@pytest.mark.filterwarnings("ignore:the text is enough")
@pytest.mark.parametrize("seed", range(200))
def test_ties_runs_and_options_equal_tokenizers(seed):
    rng = random.Random(seed)
    letters = rng.choice(["a", "ab", "aab", "abc", "abcdé漢"])
    words = ["".join(rng.choices(letters, k=rng.randint(1, 30))) for _ in range(rng.randint(1, 30))]
    # One very frequent word sets the floor on counts too high, so the pairs are counted again.
    texts = [" ".join(rng.choices(words, k=40)), "ab " * rng.choice([0, 30_000])]
    options = {
        "vocab_size": rng.randint(12, 100),
        "min_frequency": rng.choice([0, 1, 2, 5]),
        "special_tokens": rng.sample(["<s>", "ab", "a", "aaa"], rng.randint(0, 2)),
        "initial_alphabet": rng.choice([[], ["z", "A"]]),
    }
    if rng.random() < 0.4:
        options["max_token_length"] = rng.randint(2, 8)
    like = tokenloom.Tokenizer(Spec(BLANK_BPE, pre_tokenizers=(WhitespaceSplit(),)))
    assert_same_bpe(tokenloom.train(texts, like=like, **options), texts, **options)


def test_limit_alphabet_equals_tokenizers():
    texts = sample("english", 30)
    counts = [count for _, count in Counter("".join(texts)).most_common()]
    # tokenizers breaks a tie at the limit at random.
    limit = next(size for size in range(30, 60) if counts[size - 1] > counts[size])
    tok = tokenloom.train(texts, vocab_size=900, like=without_rules(), limit_alphabet=limit)
    assert sum(len(piece) == 1 for piece in tok.vocab) == limit
    assert_same_bpe(tok, texts, special_tokens=BYTE_PIECES, limit_alphabet=limit)


def test_counts_have_64_bits():
    learned = learn({"ab": 2**32 + 1, "cd": 2**31 + 5, "ef": 7, "xab": 2**40}, 4)
    assert learned.pieces == ["ab", "xab", "cd", "ef"]
    assert learned.counts.tolist() == [2**40 + 2**32 + 1, 2**40, 2**31 + 5, 7]


def test_one_long_word():
    sizes = [len(piece) for piece in learn({"a" * 2**21: 1}, 30).pieces]
    assert sizes == [2**power for power in range(1, 15)]  # Up to the longest token that loads.
    word = random.Random(0).randbytes(500_000).hex()
    assert len(learn({word: 1}, 5000).pieces) == 5000
