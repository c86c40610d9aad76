from functools import cache

import pytest

import tokenloom
from tests.support.data import data_path, need, sample
from tests.training.support import (
    mixed,
    random_subword_tokenizers,
    reference,
    reference_ids,
    tables,
)
from tokenloom.errors import InputError, UnsupportedError

COUNT = 600
MODELS = ["hub/gpt2", "hub/modernbert", "copies/llama3_1", "copies/mistral_v1"]


def new_text():
    return sample("multilingual", 30) + sample("cjk", 30)


@cache
def extended(name):
    old = tokenloom.load(data_path(name))
    new = old.extend(new_text(), count=COUNT)
    return old, new, reference(new)


@pytest.mark.parametrize("name", MODELS)
def test_old_ids_are_kept_and_text_gets_shorter(name):
    old, new, theirs = extended(name)
    assert new.vocab_size == old.vocab_size + COUNT
    assert old.vocab.items() <= new.vocab.items()
    assert new.special_tokens == old.special_tokens
    assert theirs.get_vocab() == dict(new.vocab)
    assert new.count_batch(new_text()).sum() < 0.95 * old.count_batch(new_text()).sum()
    texts = [*mixed(5), "a".join(old.special_tokens)]
    ids = new.encode_batch(texts).tolist()
    assert [encoding.ids for encoding in theirs.encode_batch_fast(texts)] == ids
    assert new.decode_batch(ids) == old.decode_batch(old.encode_batch(texts))


@pytest.mark.parametrize("name", MODELS)
def test_every_new_token_is_reached_by_merging(name):
    old, new, _ = extended(name)
    model = reference(new).model
    model.ignore_merges = False
    for id in range(old.vocab_size, new.vocab_size):
        assert [token.id for token in model.tokenize(new.id_to_token(id))] == [id]


@pytest.mark.parametrize("name", MODELS)
def test_decompose_gives_the_old_encoding(name):
    old, new, _ = extended(name)
    parts = new.decompose(old)
    assert list(parts) == list(range(old.vocab_size, new.vocab_size))
    for id, old_ids in parts.items():
        assert b"".join(map(old.token_bytes, old_ids)) == new.token_bytes(id)
    for text in new_text()[::6]:
        assert [part for id in new.encode(text) for part in parts.get(id, [id])] == old.encode(text)


def test_characters_that_fell_back_to_bytes_become_tokens():
    old = tokenloom.load(data_path("copies/mistral_v1"))
    new = old.extend(["𓀀𓀁"] * 9 + ["𓀂"] * 2, count=4)
    pieces = [new.id_to_token(id) for id in range(old.vocab_size, new.vocab_size)]
    assert pieces == ["𓀀", "𓀁", "▁𓀀", "▁𓀀𓀁"]


@pytest.mark.parametrize("name", ["copies/mistral_v1", "native/mistral-v1.model"])
def test_what_one_old_token_spells_gets_no_new_id(name):
    old = tokenloom.load(data_path(name))
    new = old.extend(["مرحبا\nبالعالم،\t2010 (نعم).\n\n  \x00"] * 10, count=10)
    known = set(map(old.token_bytes, range(old.vocab_size)))
    assert known.isdisjoint(map(new.token_bytes, range(old.vocab_size, new.vocab_size)))
    english = "Hello\n\n\tin 2010"
    assert new.encode(english) == old.encode(english)


def test_extending_equals_training_for_longer():
    short = tokenloom.train(mixed(), vocab_size=1000)
    long = tokenloom.train(mixed(), vocab_size=2000)
    twice = short.extend(mixed(), count=400).extend(mixed(), count=600, threads=1)
    assert tables(twice.to_json()) == tables(long.to_json())


def test_transformers_keeps_the_special_ids(tmp_path):
    _, new, _ = extended("copies/llama3_1")
    new.save(tmp_path)
    theirs = need("transformers").AutoTokenizer.from_pretrained(tmp_path)
    text = new_text()[-1] + "<|eot_id|>"
    assert theirs.encode(text) == new.encode(text)
    assert theirs.encode(text)[-1] == 128009


def test_a_rank_file_with_holes_in_its_ids():
    old = tokenloom.load(data_path("native/cl100k_base.tiktoken"))
    new = old.extend(new_text(), count=100)
    assert new.vocab_size == old.vocab_size + 100
    texts = [*new_text()[::9], "a<|endofprompt|>"]
    assert new.encode_batch(texts).tolist() == reference_ids(new, texts)


def test_added_tokens_are_not_learned_and_decompose_too():
    old = tokenloom.load(data_path("hub/gpt2"))
    added = old.with_tokens(["zqzqzq"])
    with pytest.warns(UserWarning, match="only 0 of the 5 new tokens") as caught:
        assert added.extend(["zqzqzq!"] * 9, count=5).vocab_size == added.vocab_size
    assert caught[0].filename == __file__
    assert added.decompose(old) == {50257: old.encode("zqzqzq")}


@pytest.mark.parametrize("name", ["hub/t5", "hub/bert"])
def test_unigram_and_wordpiece(name, tmp_path):
    old = tokenloom.load(data_path(name)).with_tokens(["<mine>"])
    texts = sample("multilingual", 60)
    new = old.extend(texts, count=COUNT, threads=2)
    assert new.to_json() == old.extend(texts, count=COUNT, threads=1).to_json()
    assert new.vocab_size == old.vocab_size + COUNT
    assert old.vocab.items() <= new.vocab.items()
    before, after = old.encode_batch(texts).ids, new.encode_batch(texts).ids
    assert (after == old.unk_id).sum() <= 0.05 * (before == old.unk_id).sum() + 9
    assert len(set(after[after >= old.vocab_size])) > 0.8 * COUNT
    known = [text for text in texts if old.unk_id not in old.encode(text)]
    assert new.count_batch(known).sum() < 0.97 * old.count_batch(known).sum()

    model = reference(new).model
    for id in range(old.vocab_size, new.vocab_size):
        assert model.tokenize(new.id_to_token(id).replace("##", "¶"))[-1].id == id
    new.save(tmp_path)
    theirs = need("transformers").AutoTokenizer.from_pretrained(tmp_path)
    texts = [*mixed(5), "a <mine> b"]
    assert theirs(texts).input_ids == new.encode_batch(texts).tolist()


@pytest.mark.filterwarnings("ignore:the text is enough")
def test_random_tokenizers():
    grown = 0
    for old, texts in random_subword_tokenizers(range(120, 190)):
        try:
            new = old.extend(texts * 2, count=10)
        except InputError:  # Its pipeline leaves no words.
            continue
        assert old.vocab.items() <= new.vocab.items()
        assert new.encode_batch(texts).tolist() == reference_ids(new, texts)
        grown += new.vocab_size > old.vocab_size
    assert grown > 40


def test_bad_input():
    gpt2 = tokenloom.load(data_path("hub/gpt2"))
    with pytest.raises(UnsupportedError, match="WordLevel"):
        tokenloom.train(["a a"], vocab_size=2, kind="word").extend(["text"], count=1)
    with pytest.raises(InputError, match="count"):
        gpt2.extend(["text"], count=0)
    with pytest.raises(InputError, match="no text"):
        gpt2.extend([], count=1)
