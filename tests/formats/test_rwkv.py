import runpy

import pytest

import tokenloom
from tests.support.agreement import engine
from tests.support.data import data_path
from tests.support.samples import as_windows_saves, assert_same_ids, texts
from tokenloom.errors import FormatError

NAME = "native/rwkv_vocab_v20230424.txt"


def test_the_ids_are_those_of_rwkv():
    with engine(window=40):
        tokenizer = tokenloom.load(data_path(NAME))
    trie = runpy.run_path(data_path("native/rwkv_tokenizer.py"))["TRIE_TOKENIZER"]
    assert_same_ids(tokenizer.encode, trie(data_path(NAME)).encode)
    assert all(tokenizer.decode(tokenizer.encode(text)) == text for text in texts())
    assert tokenizer.eos_id == 0


def test_tokens_that_span_spaces_and_lines(tmp_path):
    tokens = ["a", " ", "\n", "é", "a a", "é ", "\né"]
    rows = (f"{id} {token!r} {len(token.encode())}\n" for id, token in enumerate(tokens, 1))
    (tmp_path / "rwkv_vocab.txt").write_bytes(as_windows_saves("".join(rows).encode()))
    assert tokenloom.load(tmp_path).encode("a aé \né\na") == [5, 6, 7, 3, 1]


@pytest.mark.parametrize("line", ["2 'b' 2", "2 print('b') 1", r"2 '\xz' 1", "2 b'é' 2", "2 'b"])
def test_a_bad_line_is_named(line, tmp_path):
    (tmp_path / "vocab").write_bytes(f"1 'a' 1\n{line}\n".encode())
    with pytest.raises(FormatError, match="vocab: line 2,"):
        tokenloom.load(tmp_path / "vocab")
