import pickle
from functools import cache
from random import Random

import numpy as np
import pytest

import tokenloom
from tests.support.adapters import GPT2
from tests.support.data import data_path, need, sample
from tests.support.random_text import nasty_texts
from tests.training.support import (
    BYTE_PIECES,
    mixed,
    random_subword_tokenizers,
    reference,
    reference_ids,
)
from tokenloom.errors import InputError, UnsupportedError

SIZES = {
    "hub/roberta": 3000,
    "copies/llama3_1": 3000,
    "copies/mistral_v1": 2000,
    "hub/t5": 2000,
    "hub/bert": 4000,
}


def english():
    return sample("english", 100)


@cache
def pruned(name):
    old = tokenloom.load(data_path(name))
    return old, old.prune(english(), vocab_size=SIZES[name], threads=2)


@pytest.mark.parametrize("name", SIZES)
def test_any_text_still_encodes_and_the_reference_agrees(name):
    old, new = pruned(name)
    assert new.vocab_size == len(new.vocab) == SIZES[name]
    texts = [*mixed(4), *nasty_texts(Random(1), 100), " a ".join(old.special_tokens)]
    ids = new.encode_batch(texts).tolist()
    assert (
        ids
        == reference_ids(new, texts)
        == pickle.loads(pickle.dumps(new)).encode_batch(texts).tolist()
    )
    assert new.decode_batch(ids) == old.decode_batch(old.encode_batch(texts))


@pytest.mark.parametrize("name", SIZES)
def test_special_tokens_and_roles_stay(name, tmp_path):
    old, new = pruned(name)
    new.save(tmp_path)
    new = tokenloom.load(tmp_path)
    rows = new.ids_from(old)
    assert (np.diff(rows) > 0).all()
    assert {text: rows[id] for text, id in new.special_tokens.items()} == old.special_tokens
    assert rows[[*new.eos_ids, *new.encode("")]].tolist() == [*old.eos_ids, *old.encode("")]
    assert new.named_tokens == old.named_tokens
    theirs = need("transformers").AutoTokenizer.from_pretrained(tmp_path)
    assert (theirs.encode(english()[1]), theirs.pad_token_id) == (
        new.encode(english()[1]),
        new.pad_id,
    )


@pytest.mark.parametrize("name", SIZES)
def test_every_kept_token_is_reachable(name):
    _, new = pruned(name)
    theirs = reference(new)
    model = theirs.model
    if hasattr(model, "ignore_merges"):
        model.ignore_merges = False
    listed = {
        *BYTE_PIECES,
        *(token.content for token in theirs.get_added_tokens_decoder().values()),
    }
    for piece, id in new.vocab.items():
        word = "¶" + piece[2:] if name == "hub/bert" and piece.startswith("##") else piece
        assert piece in listed or model.tokenize(word)[-1].id == id or len(piece) == 1, piece
    assert not any("unused" in piece for piece in new.vocab.keys() - listed if "[" in piece)


@pytest.mark.parametrize("name", SIZES)
def test_a_word_whose_tokens_are_kept_keeps_its_split(name):
    old, new = pruned(name)
    rows = new.ids_from(old)
    kept = set(rows.tolist())
    words = [word for word in set(" ".join(english()).split()) if kept >= set(old.encode(word))]
    assert len(words) > 500
    assert [rows[new.encode(word)].tolist() for word in words] == list(map(old.encode, words))


@pytest.mark.parametrize("name", ["copies/mistral_v1", "hub/t5", "hub/bert"])
def test_the_text_decides_and_threads_do_not(name):
    old, new = pruned(name)
    assert old.prune(english(), vocab_size=SIZES[name], threads=1).to_json() == new.to_json()
    blind = old.prune(["a"], vocab_size=SIZES[name])
    assert new.count_batch(english()).sum() < 0.9 * blind.count_batch(english()).sum()


def test_qwen_at_40000_needs_few_more_tokens():
    texts = sample("english", 1200, 8000)
    held_out, texts = texts[::10], [text for at, text in enumerate(texts) if at % 10]
    old = tokenloom.load(data_path("copies/qwen3"))
    new = old.prune(texts, vocab_size=40_000)
    assert new.count_batch(held_out).sum() <= 1.03 * old.count_batch(held_out).sum()
    talk = [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": "No."}]
    assert new.ids_from(old)[new.chat(talk).ids].tolist() == old.chat(talk).ids


def test_a_model_with_its_embedding_cut_gives_the_same_logits():
    torch, transformers = need("torch"), need("transformers")
    model = transformers.AutoModelForCausalLM.from_pretrained(GPT2).eval()
    old = tokenloom.load(GPT2)
    new = old.prune(english(), vocab_size=5000)
    rows = torch.from_numpy(new.ids_from(old))
    text = "The driver can use this function to read the device."
    assert rows[new.encode(text)].tolist() == old.encode(text) != new.encode(text)
    with torch.no_grad():
        before = model(torch.tensor([old.encode(text)])).logits[..., rows]
        kept = model.get_input_embeddings().weight[rows].clone()
        model.resize_token_embeddings(new.vocab_size).weight.copy_(kept)
        after = model(torch.tensor([new.encode(text)])).logits
    torch.testing.assert_close(after, before)


def test_a_rank_file_loses_the_holes_in_its_ids():
    old = tokenloom.load(data_path("native/cl100k_base.tiktoken"))
    new = old.prune(english(), vocab_size=1000)
    assert new.special_tokens["<|endofprompt|>"] == 999
    assert new.encode_batch(mixed(2)).tolist() == reference_ids(new, mixed(2))


@pytest.mark.filterwarnings("ignore:only")
def test_random_tokenizers():
    compared = 0
    for old, texts in random_subword_tokenizers(range(60)):
        try:
            new = old.prune(texts[:5], vocab_size=old.vocab_size - 5)
        except InputError:  # Its alphabet is all that it has, or the texts have no words.
            continue
        assert new.vocab_size <= old.vocab_size - 5
        assert new.encode_batch(texts).tolist() == reference_ids(new, texts)
        compared += 1
    assert compared > 40


def test_a_size_that_cannot_be_met():
    with pytest.raises(UnsupportedError, match="WordLevel"):
        tokenloom.train(["a a"], vocab_size=2, kind="word").prune(["a"], vocab_size=1)
    old = tokenloom.load(data_path("hub/gpt2"))
    with pytest.raises(InputError, match="it takes 257 to keep"):
        old.prune(map(pytest.fail, ["read"]), vocab_size=256)
    with pytest.raises(InputError, match="more than the tokenizer's 50257"):
        old.prune(["text"], vocab_size=60_000)
    with pytest.warns(UserWarning, match="only 29527 tokens are left of the 30000") as caught:
        tokenloom.load(data_path("hub/bert")).prune(["text"], vocab_size=30_000)
    assert caught[0].filename == __file__
