"""BPE dropout. The other options of a call are tested through the `Tokenizer`."""

import json
from collections import Counter
from itertools import pairwise

import pytest

from tests.support.corpus import tokenizer
from tests.support.data import data_path, need, sample


@pytest.fixture
def gpt2():
    return tokenizer("hub/gpt2")


@pytest.fixture
def bert():
    return tokenizer("hub/bert")


@pytest.mark.parametrize("name", ["hub/gpt2", "copies/mistral_v1"])
class TestDropout:
    def test_a_seed_repeats_it_for_any_number_of_threads(self, name):
        texts = sample("english", 150)
        texts.append(" ".join(texts))

        def ids(**options):
            return tokenizer(name).encode_batch(texts, dropout=0.1, **options).ids.tobytes()

        assert ids(seed=0, threads=1) == ids(seed=0, threads=2) == ids(seed=0, threads=5)
        assert len({ids(seed=0), ids(seed=1), ids(), ids()}) == 4

    def test_equal_texts_are_split_differently(self, name):
        first, second = tokenizer(name).encode_batch(sample("english", 1) * 2, dropout=0.3, seed=1)
        assert first.tolist() != second.tolist()

    def test_it_decodes_back_and_leaves_later_calls_alone(self, name):
        tok, text = tokenizer(name), "Tokenizers weave naïve 中文 into ids. " * 20
        usual = tok.encode(text, add_special=False)
        for dropout in (0.9, 1):
            ids = tok.encode(text, add_special=False, dropout=dropout, seed=3)
            assert len(ids) > len(usual)
            assert tok.decode(ids) == text
        assert tok.encode(text, add_special=False) == usual


def chances(symbols, ranks, dropout):
    """Of each split: at every step the best merge that is not dropped is made, if there is one."""
    pairs = enumerate(pairwise(symbols))
    result, all_dropped = Counter(), 1.0
    for _, at in sorted((ranks[pair], at) for at, pair in pairs if pair in ranks):
        merged = (*symbols[:at], symbols[at] + symbols[at + 1], *symbols[at + 2 :])
        for split, chance in chances(merged, ranks, dropout).items():
            result[split] += all_dropped * (1 - dropout) * chance
        all_dropped *= dropout
    result[symbols] = all_dropped
    return result


def gpt2_file():
    return json.loads(data_path("hub/gpt2/tokenizer.json").read_bytes())


def tokenizers_with(dropout):
    file = gpt2_file()
    file["model"]["dropout"] = dropout
    return need("tokenizers").Tokenizer.from_str(json.dumps(file))


@pytest.mark.parametrize("dropout", [0.1, 0.5])
def test_dropout_gives_each_split_its_chance(gpt2, dropout):
    merges = gpt2_file()["model"]["merges"]
    ranks = {tuple(merge.split()): rank for rank, merge in enumerate(merges)}
    expected, draws = chances(tuple("there"), ranks, dropout), 50_000
    rows = gpt2.encode_batch(["there"] * draws, dropout=dropout, seed=0).tolist()
    counts = Counter(tuple(map(gpt2.id_to_token, row)) for row in rows)
    assert counts.keys() <= expected.keys()
    for split, chance in expected.items():
        assert abs(counts[split] - draws * chance) < 4 * (draws * chance) ** 0.5 + 1, split


@pytest.mark.parametrize("dropout", [0.1, 0.5])
def test_dropout_splits_a_little_more_than_in_tokenizers(gpt2, dropout):
    texts = sample("english", 50)
    theirs = sum(map(len, tokenizers_with(dropout).encode_batch_fast(texts)))
    assert 1 < len(gpt2.encode_batch(texts, dropout=dropout, seed=0).ids) / theirs < 1.15


def test_dropout_needs_bpe(bert):
    with pytest.raises(ValueError, match="dropout needs BPE, not WordPiece"):
        bert.encode("a", dropout=0.1)
