import math
from collections import Counter

import pytest

import tokenloom
from tests.support.data import data_path, need, sample


def test_each_split_is_drawn_as_often_as_its_score_says():
    model = data_path("hub/t5/spiece.model")
    tok, text, draws = tokenloom.load(model), "at home", 40_000
    original = need("sentencepiece").SentencePieceProcessor(str(model))
    splits = original.nbest_encode(text, nbest_size=512, return_type="proto").nbests
    assert 20 < len(splits) < 512  # So these are all of them.
    for alpha in (0, 0.1, 0.5):
        weights = {tuple(p.id for p in s.pieces): math.exp(alpha * s.score) for s in splits}
        batch = tok.encode_batch([text] * draws, alpha=alpha, seed=0, add_special=False)
        counts = Counter(map(tuple, batch.tolist()))
        assert counts.keys() <= weights.keys()
        for ids, weight in weights.items():
            expected = draws * weight / sum(weights.values())
            assert abs(counts[ids] - expected) < 5 * math.sqrt(expected) + 3


@pytest.mark.parametrize("name", ["hub/t5", "hub/t5/spiece.model"])
def test_a_seed_repeats_a_split_that_decodes_to_the_same_text(name):
    tok, texts = tokenloom.load(data_path(name)), sample("english", 100)
    usual = tok.encode_batch(texts).tolist()
    rows = tok.encode_batch(texts, alpha=0.1, seed=1, threads=1).tolist()
    assert rows == tok.encode_batch(texts, alpha=0.1, seed=1, threads=3).tolist() != usual
    assert rows[0] == tok.encode(texts[0], alpha=0.1, seed=1)
    assert rows[0] != tok.encode(texts[0], alpha=0.1) != tok.encode(texts[0], alpha=0.1)
    assert tok.decode_batch(rows) == tok.decode_batch(usual)
    assert tok.encode_batch(texts).tolist() == usual
    assert tok.encode("Hello unbelievable", alpha=1000) == tok.encode("Hello unbelievable")


def test_sampling_gives_no_special_id_that_is_not_parsed():
    tok = tokenloom.load(data_path("hub/t5"))
    batch = tok.encode_batch(["a</s>"] * 100, alpha=0.1, parse_special=False, add_special=False)
    assert tok.eos_id not in batch.ids


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("hub/gpt2", {"alpha": 0.1}, "alpha needs Unigram, not BPE"),
        ("hub/t5", {"alpha": -1}, "alpha must be from 0"),
        ("hub/t5", {"alpha": math.nan}, "alpha must be from 0"),
        ("hub/t5", {"alpha": "0.1"}, "alpha must be a number"),
        ("hub/t5", {"alpha": 0.1, "dropout": 0.1}, "dropout needs BPE"),
    ],
)
def test_bad_options(name, options, message):
    with pytest.raises(tokenloom.TokenloomError, match=message):
        tokenloom.load(data_path(name)).encode("a", **options)
