import pickle

import pytest

import tokenloom
from tests.support.data import data_path
from tokenloom import Token


def tokenize(model, text):
    return tokenloom.load(data_path(f"hub/{model}")).tokenize(text)


def test_tokens_have_ids_pieces_and_places():
    tokens = tokenize("gpt2", "Hello world")
    assert tokens == [Token(15496, "Hello", 0, 5), Token(995, "Ġworld", 5, 11)]
    assert 'title="995 Ġworld"' in tokens._repr_html_()


@pytest.mark.parametrize(
    ("model", "text", "shown"),
    [
        ("gpt2", "a é\n🙂", "a·é↵\n\\xf0\\x9f\\x99\\x82"),
        ("t5", "Hello world", "·Hello·world</s>"),
        ("bert", "Tokenizers", "[CLS]token##izer##s[SEP]"),
    ],
)
def test_each_token_shows_what_it_holds(model, text, shown):
    assert tokenize(model, text).__rich__().plain == shown


def test_a_long_text_is_shown_in_part():
    tokens = tokenloom.load("bytes").tokenize("a" * 12_345, add_special=False)
    assert tokens.__rich__().plain == "a" * 10_000 + "…+2,345"


def test_a_pickle_leaves_the_tokenizer_out():
    tokens = tokenize("gpt2", "Hello world")
    assert len(pickle.dumps(tokens)) < 1000
    assert pickle.loads(pickle.dumps(tokens)) == tokens


def test_several_texts_are_refused():
    with pytest.raises(TypeError, match="text must be str or bytes, not list"):
        tokenloom.load("bytes").tokenize(["a"])
