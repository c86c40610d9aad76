"""Every real `tokenizer.json`, on samples. tools/compare_tokenizers.py does the same at length."""

from random import Random

import pytest

from tests.support.agreement import Pair, engine
from tests.support.data import CORPORA, JSON_MODELS, data_path, sample
from tests.support.random_text import nasty_texts
from tokenloom import _kernel


@pytest.fixture(scope="module", params=JSON_MODELS)
def pair(request):
    return Pair(data_path(f"{request.param}/tokenizer.json").read_text(encoding="utf-8"))


def nasty(pair, seed, count):
    added = sorted(token.content for token in pair.reference.added.values())
    return nasty_texts(Random(seed), count, added[:8] + added[-8:] + added[:: len(added) // 8 + 1])


@pytest.mark.parametrize("corpus", CORPORA)
def test_real_text(pair, corpus):
    texts = sample(corpus, 20, 1500)
    expected = pair.reference.encode_batch(texts)
    assert not list(pair.differences(texts, expected))
    assert not list(pair.decoding_differences([row.ids for row in expected]))


def test_random_strings(pair):
    pair.check(nasty(pair, 0, 400))


def test_random_strings_cut_often_and_shared_among_threads(pair):
    with engine(window=3):
        pair.recompiled().check(nasty(pair, 1, 200), threads=3)


def test_each_lesser_tier(pair):
    texts = nasty(pair, 2, 100) + sample("multilingual", 10, 500)
    expected = pair.reference.encode_batch(texts)
    for tier in _kernel.tiers()[1:]:
        with engine(tier=tier):
            assert not list(pair.recompiled().differences(texts, expected)), tier


@pytest.mark.parametrize("skip_special", [False, True])
def test_decoding_random_ids(pair, skip_special):
    random = Random(0)
    everything = range(pair.reference.tokenizer.get_vocab_size())
    pools = [everything, range(600), [*range(600, 700), *sorted(pair.reference.added)[:100]]]
    rows = [random.choices(pool, k=random.randint(0, 12)) for pool in pools * 100]
    assert not list(pair.decoding_differences(rows, skip_special))


def test_plain_text_never_yields_a_special_id(pair):
    special = pair.reference.special_ids
    names = [pair.reference.added[id].content for id in sorted(special)]
    texts = [f"{name} a{name}{name}b {name}" for name in names[:150]] + nasty(pair, 3, 100)
    batch = pair.ours.encode_batch(texts, add_special=False, parse_special=False)
    for text, ids in zip(texts, batch.tolist(), strict=True):
        assert not special & set(ids) - {pair.ours.unk_id}, ascii(text)
        expected = pair.reference.encode(text, add_special=False, parse_special=False).ids
        if not special & set(expected):
            assert ids == expected, ascii(text)


def test_the_vocabulary(pair):
    expected = pair.reference.tokenizer.get_vocab()
    assert dict(pair.ours.vocab) == expected
    assert pair.ours.vocab_size == max(expected.values()) + 1
    assert set(pair.ours.special_tokens.values()) == pair.reference.special_ids
