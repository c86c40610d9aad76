import numpy as np
import pytest

import tokenloom
from tests.support.data import sample
from tokenloom.compat import ByteTokenizer

tok = ByteTokenizer()


def test_an_id_is_the_byte():
    ids = (tok.vocab_size, tok.pad_token_id, tok.bos_token_id, tok.eos_token_id)
    assert ids == (256, 0, 1, 2)
    assert tok.encode("Hi") == [1, 72, 105, 2]
    assert tok.encode("") == [1, 2]
    for text in ["<bos>a<eos><pad>", *sample("multilingual", 10)]:
        assert tok.encode(text) == [1, *text.encode(), 2]
        assert tok.decode(tok.encode(text)) == text
    assert tokenloom.load("bytes").encode("Hé") == tok.encode("Hé")
    assert tokenloom.load("byt5").encode("\0H", add_special=False) == [3, 75]


def test_decode():
    assert tok.decode([1, 72, 2, 105, 0]) == "Hi"
    assert tok.decode(np.array([1, 72, 105])) == "Hi"
    assert tok.decode([195]) == "\ufffd"


def test_batches_are_padded_to_the_longest_row():
    assert tok.encode_batch(["Hi", "a", ""]) == {
        "input_ids": [[1, 72, 105, 2], [1, 97, 2, 0], [1, 2, 0, 0]],
        "attention_mask": [[1, 1, 1, 1], [1, 1, 1, 0], [1, 1, 0, 0]],
    }
    assert tok.encode_batch(["a", ""], padding=False) == {
        "input_ids": [[1, 97, 2], [1, 2]],
        "attention_mask": [[1, 1, 1], [1, 1]],
    }
    assert tok.encode_batch([]) == {"input_ids": [], "attention_mask": []}


def test_truncation():
    sliced = tok.encode_batch(["Hello", "a"], max_length=4)
    assert sliced["input_ids"] == [[1, 72, 101, 108], [1, 97, 2, 0]]
    kept = tok.encode_batch(["Hello", "aé", "é", "中", "a"], max_length=4, keep_eos=True)
    rows = [[1, 72, 101, 2], [1, 97, 2, 0], [1, 195, 169, 2], [1, 2, 0, 0], [1, 97, 2, 0]]
    assert kept["input_ids"] == rows


@pytest.mark.parametrize("byte", "\0\1\2")
def test_text_cannot_forge_special_ids(byte):
    with pytest.raises(ValueError, match=r"position 2.*byt5"):
        tok.encode(f"aé{byte}b")
    with pytest.raises(ValueError, match=r"texts\[1\].*position 0.*byt5"):
        tok.encode_batch(["a", byte])


def test_bad_arguments():
    with pytest.raises(TypeError, match="list"):
        tok.encode_batch("Hi")
    with pytest.raises(ValueError, match="max_length"):
        tok.encode_batch(["Hi"], max_length=-1)
    with pytest.raises(ValueError, match="max_length"):
        tok.encode_batch(["Hi"], max_length=1, keep_eos=True)
