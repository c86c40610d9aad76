import pytest

import tokenloom
from tests.support.data import need
from tests.support.samples import assert_same_ids, texts
from tokenloom.errors import TokenloomError


def test_bytes():
    tokenizer = tokenloom.load("bytes")
    assert tokenizer.encode("Hé\x03") == [1, *"Hé\x03".encode(), 2]
    assert tokenizer.decode([1, 72, 2, 105, 0, 195], skip_special=True) == "Hi\ufffd"
    assert (tokenizer.vocab_size, tokenizer.pad_id) == (256, 0)
    with pytest.raises(TokenloomError):
        tokenizer.encode("a\x02")


def test_byt5_equals_transformers():
    reference, tokenizer = need("transformers").ByT5Tokenizer(), tokenloom.load("byt5")
    # transformers adds no second </s> to a text that ends in one.
    inputs = [text + "." for text in [*texts(), "a <extra_id_0> <extra_id_124> <pad> b"]]
    assert_same_ids(tokenizer.encode, reference.encode, inputs)
    assert tokenizer.vocab_size == len(reference)
