import inspect
import pickle
import pydoc
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from random import Random

import numpy as np
import pytest

import tokenloom
from tests.support.data import data_path, sample
from tokenloom import Batch, Tokenizer, TokenloomError


@cache
def load(name):
    return tokenloom.load(data_path(name))


@pytest.fixture
def gpt2():
    return load("hub/gpt2")


@pytest.fixture
def bert():
    return load("hub/bert")


def public_names(kind):
    return {name for name in dir(kind) if not name.startswith("_")}


def test_options_are_given_by_keyword():
    positional = {
        (name, parameter.name)
        for name, method in inspect.getmembers(Tokenizer, callable)
        if not name.startswith("_")
        for parameter in inspect.signature(method).parameters.values()
        if parameter.default is not parameter.empty and parameter.kind != parameter.KEYWORD_ONLY
    }
    learning = {("extend", "texts"), ("prune", "texts")}
    assert positional == learning | {("model_inputs", "pairs"), ("stream", "prompt_ids")}


def test_help_describes_each_member():
    kinds = (Tokenizer, Batch, tokenloom.Chat)
    members = [getattr(kind, name) for kind in kinds for name in public_names(kind)]
    members += [getattr(tokenloom, name) for name in tokenloom.__all__]
    assert [member for member in members if not member.__doc__] == []


def test_encode_is_a_method_like_any_other(bert):
    class Shouting(Tokenizer):
        def encode(self, text, **options):
            return super().encode(text + "!", **options)

    ids = [101, 7632, 999, 102]
    assert Shouting(bert._spec).encode("hi") == ids
    assert Tokenizer.encode(bert, "hi!") == bert.encode(text="hi!") == ids
    assert bert.encode("hi!", add_special=True) == ids
    assert bert.encode("hi!", **{"_".join(["add", "special"]): False}) == ids[1:-1]
    assert pickle.loads(pickle.dumps(bert.encode))("hi!") == ids
    assert pickle.loads(pickle.dumps(Tokenizer.encode)) is Tokenizer.encode
    assert "add_special: bool = True" in pydoc.render_doc(bert.encode).replace("'", "")
    for arguments in ((), ("hi", False)):
        with pytest.raises(TypeError, match=r"encode\(\)"):
            bert.encode(*arguments)


@pytest.mark.parametrize(
    ("name", "first"),
    {
        **dict.fromkeys(["encode", "count", "tokenize"], "a"),
        **{name: ["a"] for name in ["encode_batch", "count_batch", "model_inputs", "with_tokens"]},
        **{name: [] for name in ["decode", "decode_batch", "stream"]},
    }.items(),
)
def test_a_flag_is_true_or_false(name, first):
    method = getattr(tokenloom.load("bytes"), name)
    parameters = inspect.signature(method).parameters.values()
    flags = [parameter.name for parameter in parameters if isinstance(parameter.default, bool)]
    assert flags
    for flag in flags:
        method(first, **{flag: np.False_})
        for wrong in (None, "false"):
            with pytest.raises(TokenloomError, match=f"{flag} must be True"):
                method(first, **{flag: wrong})


def test_stored_chunks_and_tokens_open():
    chunk, token = pickle.loads(Path(__file__).with_name("results_v1.bin").read_bytes())
    assert (type(chunk), chunk) == (tokenloom.Chunk, ("ab", 0, 2, 1))
    assert (type(token), token) == (tokenloom.Token, (397, "ab", 0, 2))


def test_importing_the_package_imports_nothing_heavy():
    code = "import sys, tokenloom; print({'jinja2', 'msgspec', 'numpy'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_every_way_to_encode_agrees(bert):
    texts = ["", "[MASK] naïve", *sample("multilingual", 5)]
    for options in ({}, {"add_special": False}, {"parse_special": False}):
        rows = [bert.encode(text, **options) for text in texts]
        for held in (texts, iter(texts), np.array(texts), [text.encode() for text in texts]):
            assert bert.encode_batch(held, **options).tolist() == rows
        assert [[token.id for token in bert.tokenize(text, **options)] for text in texts] == rows
        counts = list(map(len, rows))
        assert [bert.count(text, **options) for text in texts] == counts
        assert bert.count_batch(texts, **options).tolist() == counts


def test_some_special_tokens_can_be_recognised_alone(bert):
    ids = bert.encode("[MASK] [SEP]", add_special=False, parse_special={"[MASK]"})
    assert ids == [103, *bert.encode("[ sep ]", add_special=False)]


def test_a_lone_surrogate_is_a_replacement_character(gpt2):
    assert gpt2.encode("a\ud800b") == gpt2.encode("a\ufffdb")


@pytest.mark.parametrize("letters", ["a ", "a 🧵", "中"])
def test_a_pair_of_surrogates_is_its_character(gpt2, letters):
    """It is long enough for many windows, and "🧵" makes Python store it in wider units."""
    parts = Random(0).choices([*letters, "\ud83d\ude00", "\ud83d", "\ude00"], k=100_000)
    text = "".join(parts)
    joined = re.sub("\ud83d\ude00", "😀", text)
    expected = gpt2.encode(re.sub("[\ud83d\ude00]", "\ufffd", joined))
    assert gpt2.encode(text) == expected
    batch = gpt2.encode_batch([text], offsets=True, threads=2)
    assert (batch.ids.tolist(), batch.offsets[-1, 1]) == (expected, len(text))


def test_offsets_count_both_halves_of_a_pair(bert):
    tokens = bert.tokenize("a \ud83d\ude00 b", add_special=False)
    assert [(token.start, token.end) for token in tokens] == [(0, 1), (2, 4), (5, 6)]


def test_the_vocabulary(bert):
    assert (bert.vocab_size, len(bert.vocab), bert.vocab["hello"]) == (30522, 30522, 7592)
    assert (bert.token_to_id("hello"), bert.id_to_token(np.int64(7592))) == (7592, "hello")
    assert [bert.token_to_id("no such"), bert.id_to_token(-1), bert.id_to_token(2**70)] == [
        None
    ] * 3
    assert repr(bert) == "<Tokenizer: WordPiece, 30,522 ids>"


def test_special_ids(gpt2):
    assert gpt2.special_tokens == {"<|endoftext|>": 50256}
    assert (gpt2.bos_id, gpt2.eos_id, gpt2.eos_ids, gpt2.pad_id) == (50256, 50256, (50256,), None)
    assert (gpt2.is_eos(50256), gpt2.is_eos(0)) == (True, False)
    assert (gpt2.add_bos, gpt2.add_eos) == (False, False)


def test_a_tokenizer_cannot_be_changed(gpt2):
    for mapping in (gpt2.vocab, gpt2.special_tokens):
        with pytest.raises(TypeError):
            mapping["new"] = 1
    with pytest.raises(AttributeError):
        gpt2.pad_id = 0


def test_threads_can_share_a_tokenizer():
    texts = sample("english", 40)
    fresh = tokenloom.load(data_path("hub/gpt2"))
    with ThreadPoolExecutor(4) as pool:
        rows = list(pool.map(fresh.encode, texts))
        assert list(pool.map(fresh.decode, rows)) == texts
    assert rows == load("hub/gpt2").encode_batch(texts).tolist()


def test_json_there_and_back(bert):
    text = sample("english", 1)[0]
    assert Tokenizer.from_json(bert.to_json()).encode(text) == bert.encode(text)
    assert Tokenizer.from_json("\ufeff" + bert.to_json()).encode(text) == bert.encode(text)


def test_forty_thousand_tokens_at_once(gpt2):
    tokens = [f"<code_{number}>" for number in range(40_000)]
    new = gpt2.with_tokens(tokens)
    assert new.encode("".join(tokens)) == list(range(50257, 90257))
    assert new.decode([15496, 90256]) == "Hello<code_39999>"
    assert (new.vocab_size, gpt2.vocab_size) == (90257, 50257)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda tok: tok.encode(None), TypeError, "text must be str or bytes, not NoneType"),
        (lambda tok: tok.encode(["a"]), TypeError, "not list"),
        (lambda tok: tok.count(b"a\xff"), ValueError, "UTF-8"),
        (lambda tok: tok.encode_batch("one"), TypeError, "put it in a list"),
        (lambda tok: tok.encode_batch(3), TypeError, "iterable of str, not int"),
        (lambda tok: tok.count_batch(["a", 1]), TypeError, r"texts\[1\] must be str"),
        (lambda tok: tok.encode_batch(["a", b"\xff"]), ValueError, r"texts\[1\].*UTF-8"),
        (lambda tok: tok.encode_batch(["a"], threads=0), ValueError, "threads"),
        (lambda tok: tok.encode("a", parse_special="<s>"), TypeError, "a collection"),
        (lambda tok: tok.encode("a", parse_special=["<s>"]), ValueError, "'<s>' is not a special"),
        (lambda tok: tok.encode("a", dropout=1.5), ValueError, "from 0 to 1, not 1.5"),
        (lambda tok: tok.encode("a", dropout=float("nan")), ValueError, "from 0 to 1"),
        (lambda tok: tok.encode("a", dropout="0.1"), TypeError, "dropout must be a number"),
        (lambda tok: tok.encode("a", dropout=0.1, seed="x"), TypeError, "seed must be an integer"),
        (lambda tok: tok.decode([1, -100]), ValueError, "-100"),
        (lambda tok: tok.token_bytes(50257), ValueError, "50257"),
        (lambda tok: tok.id_to_token("a"), TypeError, "id must be an integer"),
        (lambda tok: tok.token_to_id(b"a"), TypeError, "piece must be a str, not bytes"),
        (lambda tok: tok.encode("a", parse_special=[50256]), TypeError, "as str, not 50256"),
        (lambda tok: tok.count_batch(["a"], threads=1.5), TypeError, "threads must be an integer"),
        (lambda tok: tok.model_inputs(["a"], pad_id=2**70), ValueError, "pad_id must fit"),
        (lambda tok: tok.model_inputs(["a"], padding_side=""), ValueError, "padding_side must be"),
        (
            lambda tok: tok.model_inputs(["a"] * 4, pad_id=0, pad_to_multiple_of=2**62),
            ValueError,
            "pad_to_multiple_of would pad",
        ),
        (
            lambda tok: tok.model_inputs(["a"], pad_id=0, padding="max_length", max_length=10**30),
            ValueError,
            "max_length would pad",
        ),
        (lambda tok: Tokenizer("gpt2"), TypeError, "tokenloom.load"),
        (lambda tok: Tokenizer.from_json({}), TypeError, "not dict"),
        (lambda tok: Tokenizer.from_json("{"), ValueError, "the JSON text"),
    ],
)
def test_errors_name_the_cause_and_are_also_built_in_ones(gpt2, call, kind, message):
    with pytest.raises(kind, match=message) as caught:
        call(gpt2)
    assert isinstance(caught.value, TokenloomError)
