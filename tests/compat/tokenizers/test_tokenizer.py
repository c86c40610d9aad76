import asyncio
import copy
import json
import pickle
from functools import cache
from pathlib import Path
from random import Random

import numpy as np
import pytest

from tests.support.data import data_path, need, sample
from tests.support.random_text import nasty_texts
from tokenloom.compat.tokenizers import Tokenizer

tokenizers = need("tokenizers")

NAMES = ["hub/bert", "hub/roberta", "hub/t5", "copies/mistral_v1"]
TEXTS = [
    "Hello world, this is a sentence of a dozen tokens or so.",
    " A café.",
    "",
    "Hi [SEP] </s>",
]
FIELDS = "ids type_ids attention_mask special_tokens_mask offsets word_ids tokens sequence_ids"


@cache
def loaded(name):
    path = str(data_path(f"{name}/tokenizer.json"))
    return Tokenizer.from_file(path), tokenizers.Tokenizer.from_file(path)


def agreed(name, action):
    """What `action` gives for a copy of each side, which must be the same."""
    mine, expected = (action(copy.copy(tok)) for tok in loaded(name))
    assert mine == expected
    return mine


def described(row):
    fields = [getattr(row, field) for field in FIELDS.split()]
    return len(row), fields, row.n_sequences, [later.ids for later in row.overflowing]


@pytest.mark.parametrize("name", NAMES)
def test_ids_and_text(name):
    texts = [*sample("english", 8), *sample("cjk", 8), *nasty_texts(Random(1), 100, ["</s>"])]
    rows = agreed(name, lambda tok: [row.ids for row in tok.encode_batch(texts)])
    assert [row.ids for row in loaded(name)[0].encode_batch_fast(texts)] == rows
    agreed(name, lambda tok: (tok.decode_batch(rows[:16]), tok.decode(rows[0], False)))


@pytest.mark.parametrize("name", ["hub/bert", "hub/t5"])
def test_random_settings(name):
    def encode(tok):
        random, seen = Random(1), []
        for _ in range(60):
            tok.no_padding(), tok.no_truncation()
            if truncates := random.random() < 0.5:
                side = random.choice(["left", "right"])
                tok.enable_truncation(
                    random.choice([9, 12]), stride=random.randint(0, 1), direction=side
                )
            if random.random() < 0.6:
                tok.enable_padding(
                    direction=random.choice(["left", "right"]),
                    pad_id=random.choice([0, 7]),
                    pad_type_id=random.choice([0, 2]),
                    length=random.choice([None, 5, 40]),
                    pad_to_multiple_of=random.choice([None, 8]),
                )
            words = random.random() < 0.3
            texts = [text.split() or ["a"] if words else text for text in TEXTS]
            inputs = random.choices(texts, k=3)
            if name == "hub/bert" or not truncates:  # Else the type ids of later windows differ.
                inputs = [(one, texts[1]) if random.random() < 0.4 else one for one in inputs]
            rows = tok.encode_batch(inputs, words, random.random() < 0.8)
            seen.append(list(map(described, rows)))
        return seen

    agreed(name, encode)


def test_an_encoding_can_be_edited_processed_and_pickled():
    def edit(tok):
        first, second = (tok.encode(text, add_special_tokens=False) for text in TEXTS[:2])
        first.ids.clear()
        seen = [first.ids, first.char_to_token(7), first.word_to_chars(1), repr(first)]
        first.truncate(4), second.pad(9)
        rows = [first, second, tok.post_process(first, second), pickle.loads(pickle.dumps(second))]
        return seen, list(map(described, rows))

    agreed("hub/bert", edit)


def test_arrays_and_tuples_are_batches_too():
    agreed("hub/bert", lambda tok: [row.ids for row in tok.encode_batch(np.array(TEXTS))])
    agreed("hub/bert", lambda tok: [row.ids for row in tok.encode_batch((["a", "b"],))])
    assert agreed("hub/bert", lambda tok: tok.encode_batch([])) == []


def test_async_methods():
    async def calls(tok):
        rows = [
            await tok.async_encode("a", "b", add_special_tokens=False),
            *await tok.async_encode_batch(TEXTS),
            *await tok.async_encode_batch_fast([("a", "b")]),
        ]
        ids = [row.ids for row in rows]
        return ids, await tok.async_decode_batch(ids, skip_special_tokens=False)

    agreed("hub/bert", lambda tok: asyncio.run(calls(tok)))


def test_the_vocabulary_and_added_tokens():
    def add(tok):
        counts = tok.add_tokens(["Newword", "the"]), tok.add_special_tokens(["<a>", "<s>"])
        tok.encode_special_tokens = True
        ids = tok.encode("a Newword<a>").ids
        looked_up = tok.token_to_id("<a>"), tok.token_to_id("none such"), tok.id_to_token(10**6)
        added = repr(sorted(tok.get_added_tokens_decoder().items()))
        return counts, ids, looked_up, added, tok.get_vocab(), tok.get_vocab_size(False)

    agreed("hub/roberta", add)


@pytest.mark.parametrize("name", ["hub/bert", "hub/t5"])
def test_what_is_saved_loads_with_its_settings(name, tmp_path):
    tok = copy.copy(loaded(name)[0])
    tok.enable_truncation(8), tok.enable_padding(length=9)
    tok.save(tmp_path / "saved.json")
    text = (tmp_path / "saved.json").read_text(encoding="utf-8")
    assert json.loads(text) == json.loads(tok.to_str())
    others = [Tokenizer.from_str(text), Tokenizer.from_buffer(text.encode())]
    for other in (*others, tokenizers.Tokenizer.from_str(text), pickle.loads(pickle.dumps(tok))):
        assert (other.truncation, other.padding) == (tok.truncation, tok.padding)
        assert described(other.encode(TEXTS[0])) == described(tok.encode(TEXTS[0]))


def test_from_the_hub_and_from_a_model():
    assert Tokenizer.from_pretrained("openai-community/gpt2").encode("Hello").ids == [15496]
    tok = Tokenizer(tokenizers.models.WordLevel({"?": 0, "a": 1}, "?"))
    tok.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    assert tok.encode("a b").tokens == ["a", "?"]


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_has_its_own_settings(duplicate):
    tok = copy.copy(loaded("hub/bert")[0])
    tok.enable_truncation(4)
    other = duplicate(tok)
    other.no_truncation(), other.add_tokens(["Newword"])
    other.normalizer.lowercase = False
    assert tok.encode("Hello Newword and more").tokens == ["[CLS]", "hello", "new", "[SEP]"]
    assert other.encode("Hello Newword a").tokens == ["[CLS]", "[UNK]", "Newword", "a", "[SEP]"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("skip", [False, True])
def test_decode_stream(name, skip):
    def stream(tok):
        seen = []
        for new in ([], ["Quillet"]):
            tok.add_tokens(new)
            ids = tok.encode("So 😀 Quillet says 中文, don't you?").ids
            steps = tokenizers.decoders.DecodeStream(ids[:2], skip)
            seen.append([steps.step(tok, id) for id in (*ids[2:], 10**6)])
        tok.decoder = tokenizers.decoders.Fuse()
        return seen, tokenizers.decoders.DecodeStream().step(tok, ids)

    assert "says" in "".join(filter(None, agreed(name, stream)[0][0]))


def test_decode_stream_with_a_piece_that_is_listed_twice():
    tok = Tokenizer(tokenizers.models.Unigram([("a", -1), ("b", -1), ("a", -2)], 0))
    assert tokenizers.decoders.DecodeStream().step(tok, [0, 1, 2]) == "a b a"


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda tok: tok.encode(["a", "b"]), TypeError, "sequence must be a str"),
        (lambda tok: tok.encode_batch("ab"), TypeError, "input must be a list"),
        (lambda tok: tok.encode_batch(["a", None]), TypeError, r"texts\[1\]"),
        (lambda tok: tok.encode_batch([("a", "b"), "c", None]), TypeError, r"texts\[2\]"),
        (lambda tok: tok.from_str("{"), ValueError, "the JSON text"),
        (lambda tok: tok.from_file("none.json"), FileNotFoundError, "none.json"),
        (lambda tok: type(tok)(tokenizers.models.BPE(dropout=0.1)), ValueError, "at random"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call(loaded("hub/bert")[0])


def test_the_first_pickle_format_loads():
    tok = pickle.loads(Path(__file__).with_name("pickled_v1.bin").read_bytes())
    assert tok.encode("a b").ids == [1, 2, 0]
