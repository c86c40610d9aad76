"""`with_tokens` in SentencePiece-style models."""

import io
import json
import pickle
import random
from functools import cache

import pytest

import tokenloom
from tests.support.corpus import tokenizer
from tests.support.data import data_path, need, sample, shared_path
from tests.training.support import mixed, reference
from tokenloom import Tokenizer
from tokenloom.encoding.incremental import cut_blocks, encode_part
from tokenloom.errors import UnsupportedError
from tokenloom.spec import Pattern, Replace
from tokenloom.spec.dummy_prefix import DropPrefix, as_drop_prefix
from tokenloom.tokenizer import core_of

TOKENS = ["Quillet", "<|a.b|>", "New York", "(?\\z)", "\n", "²"]
WORDS = ["We", "saw", "there", ",", "'s", "(", "2", "boat."]


def with_metaspace(scheme, split):
    file = json.loads((data_path("copies/mistral_v1") / "tokenizer.json").read_bytes())
    stage = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": split}
    return Tokenizer.from_json(json.dumps(file | {"normalizer": None, "pre_tokenizer": stage}))


MODELS = {
    "prepend": lambda: tokenizer("copies/mistral_v1"),
    "metaspace-always": lambda: with_metaspace("always", True),
    "metaspace-first": lambda: with_metaspace("first", False),
    "no-prefix": lambda: tokenizer("copies/gemma3"),
    "t5": lambda: tokenizer("hub/t5"),
    "xlmr": lambda: tokenizer("hub/xlmr"),
    "bpe.model": lambda: tokenizer("native/mistral-v1.model"),
    "unigram.model": lambda: tokenizer("hub/t5/spiece.model"),
    "gguf": lambda: tokenloom.load(shared_path("gguf/ggml-vocab-llama-spm.gguf")),
    "trained": lambda: tokenloom.train(mixed(3), vocab_size=2000, kind="unigram", eos="</s>"),
}
SAVED_EXACTLY = ["prepend", "metaspace-always", "metaspace-first", "t5", "xlmr", "trained"]


@cache
def extended(name, special):
    old = MODELS[name]()
    return old, old.with_tokens(TOKENS[:2], special=special).with_tokens(TOKENS[2:])


def texts_of(parts, seed=0, count=150, spaces=("", " ")):
    rng = random.Random(seed)
    rows = (rng.choices(parts, k=rng.randint(1, 6)) for _ in range(count))
    return [row[0] + "".join(rng.choice(spaces) + part for part in row[1:]) for row in rows]


@pytest.mark.parametrize("special", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_text_decodes_as_it_was_written(name, special):
    _, tok = extended(name, special)
    for text in texts_of(TOKENS + WORDS):
        ids = tok.encode(text, add_special=False)
        for token in set(TOKENS) - {"\n" * (name == "no-prefix")}:  # Gemma has runs of them
            assert ids.count(tok.vocab[token]) == text.count(token), text
        assert tok.decode(ids) == tok.decode_bytes(ids).decode() == text
        stream = tok.stream(ids[:1])
        assert tok.decode(ids[:1]) + "".join([*map(stream.push, ids[1:]), stream.finish()]) == text


@pytest.mark.parametrize("name", MODELS)
def test_text_without_the_tokens_keeps_its_ids(name):
    old, new = extended(name, False)
    parts = [*WORDS, *list(old.special_tokens)[:5], "▁", " ", "\t", "\u3000", "\x01", "Quill", "ﬁ"]
    texts = texts_of(parts, count=600, spaces=("", "", " ", "  ")) + mixed(2)
    texts = [text.replace("\n", "\r").replace("²", "") for text in texts]
    assert new.encode_batch(texts).tolist() == old.encode_batch(texts).tolist()


@pytest.mark.parametrize("special", [False, True])
@pytest.mark.parametrize("name", SAVED_EXACTLY)
def test_the_references_give_the_same_ids_and_text(name, special, tmp_path):
    old, tok = extended(name, special)
    # The Metaspace decoder of tokenizers drops every mark in a text's first token.
    plain = [text for text in texts_of(TOKENS + WORDS) if not text.startswith("New York")]
    texts = plain + texts_of([*TOKENS, *WORDS, *list(old.special_tokens)[:3], " ", "▁"], seed=1)
    ids = tok.encode_batch(texts).tolist()
    tok.save(tmp_path)
    theirs = need("transformers").AutoTokenizer.from_pretrained(tmp_path)
    assert theirs(texts)["input_ids"] == ids
    bare = theirs(plain, add_special_tokens=False)["input_ids"]
    assert theirs.batch_decode(bare, clean_up_tokenization_spaces=False) == plain
    for again in (tokenloom.load(tmp_path), pickle.loads(pickle.dumps(tok))):
        assert again.encode_batch(texts).tolist() == ids
        assert again.decode_batch(again.encode_batch(plain, add_special=False)) == plain


@pytest.mark.parametrize("name", ["bpe.model", "unigram.model", "gguf"])
def test_so_does_the_nearest_tokenizer_json_of_another_format(name, tmp_path):
    _, tok = extended(name, True)
    texts = texts_of(TOKENS + WORDS)
    tok.save(tmp_path / "a.json", allow_inexact=True)
    theirs = need("tokenizers").Tokenizer.from_file(str(tmp_path / "a.json"))
    assert [row.ids for row in theirs.encode_batch(texts)] == tok.encode_batch(texts).tolist()
    again = tokenloom.load(tmp_path / "a.json")
    assert again.decode_batch(again.encode_batch(texts, add_special=False)) == texts


@pytest.mark.parametrize("name", ["prepend", "metaspace-always", "t5"])
def test_offsets_and_cuts_are_right(name):
    _, tok = extended(name, True)
    texts = texts_of([*TOKENS, *WORDS, "</s>", "</s>"], seed=2)
    for text, theirs in zip(texts, reference(tok).encode_batch(texts), strict=True):
        assert [(token.start, token.end) for token in tok.tokenize(text)] == theirs.offsets, text
    data = "".join([*texts * 20, *sample("english", 10)]).encode()
    parts = list(cut_blocks(core_of(tok), (data[at : at + 997] for at in range(0, len(data), 997))))
    assert len(parts) > 10
    assert [id for part in parts for id in encode_part(core_of(tok), part)] == tok.encode(data)


@pytest.mark.parametrize("name", ["prepend", "no-prefix", "t5", "unigram.model"])
@pytest.mark.parametrize("token", ["▁Quillet", " Quillet"])
def test_a_token_that_starts_a_word(name, token):
    tok = MODELS[name]().with_tokens([token])
    sentence = "We saw Quillet, not (Quillet)"
    assert tok.encode(sentence).count(tok.vocab[token]) == 1
    for text in (sentence, "Quillet", "Quillet there"):
        assert tok.decode(tok.encode(text, add_special=False)) == text


@pytest.mark.parametrize("name", ["prepend", "t5"])
def test_indentation(name):
    tok = MODELS[name]().with_tokens(["\n", "    "])
    for text in ["if a:\n    b\n        c", "    a", "a     b"]:
        ids = tok.encode(text, add_special=False)
        assert tok.vocab["    "] in ids
        assert tok.decode(ids) == text


def test_a_model_that_marks_the_ends_of_words(tmp_path):
    model = io.BytesIO()
    need("sentencepiece").SentencePieceTrainer.train(
        sentence_iterator=iter(sample("english", 20)),
        model_writer=model,
        vocab_size=400,
        treat_whitespace_as_suffix=True,
        minloglevel=2,
    )
    (tmp_path / "a.model").write_bytes(model.getvalue())
    old, text = tokenloom.load(tmp_path / "a.model"), "saw Quillet there, Quillets"
    new = old.with_tokens(["Quillet"])
    assert new.encode(text).count(old.vocab_size) == 2
    assert new.decode(new.encode(text)).rstrip() == text


def test_many_tokens():
    old = MODELS["prepend"]()
    tok = old.with_tokens(f"<sound_{number}>" for number in range(40_000))
    assert tok.encode("<sound_39999><sound_4>", add_special=False) == [71_999, 32_004]


def test_a_token_that_tokenizers_added_gives_its_space_back():
    theirs = reference(MODELS["prepend"]())
    theirs.add_tokens(["Quillet"])
    tok, text = Tokenizer.from_json(theirs.to_str()), "Quillet saw Quillet's boat"
    ids = theirs.encode(text, add_special_tokens=False).ids
    assert ids.count(32_000) == 2
    assert tok.decode(ids) == tok.stream().push(ids) == theirs.decode(ids) == text
    assert tok.extend(["καλημέρα"] * 2, count=1).decode(ids) == text


def test_only_the_exact_form_is_taken_for_a_list_of_tokens():
    step = DropPrefix("▁", ("a|b", "\\", "\\z", "\n"), (" x",))
    assert as_drop_prefix(step.as_normalizer()) == step
    for text in [r"\A▁(?=ab+)", r"\A▁(?=ab|)", r"\A▁(?=\w\w)", r"\A▁(?=ab)|(c)", r"\A.(?=ab)"]:
        assert as_drop_prefix(Replace(Pattern(text), "")) is None
    assert as_drop_prefix(Replace(Pattern(r"\A▁(?=ab)"), "x")) is None
    assert as_drop_prefix(Replace(Pattern(r"\A▁(?=ab)", "literal"), "")) is None


def test_too_many_tokens_that_the_normalizer_would_erase():
    with pytest.raises(UnsupportedError, match="256"):
        tokenizer("hub/t5").with_tokens(" " * count for count in range(2, 300))
