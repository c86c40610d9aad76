import json

import pytest

import tokenloom
from tests.support.data import data_path, need
from tests.support.samples import assert_same_ids, texts
from tokenloom.errors import InputError, InputTypeError, TokenloomError
from tokenloom.formats.vocab_files import from_vocab


@pytest.mark.parametrize("model", ["bert", "mbert"])
def test_a_vocab_txt_alone_shows_whether_it_is_cased(model):
    folder = data_path(f"hub/{model}")
    reference = need("tokenizers").Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer = tokenloom.load(folder / "vocab.txt")
    assert_same_ids(tokenizer.encode, lambda text: reference.encode(text).ids)


def test_gpt2_from_memory():
    folder = data_path("hub/gpt2")
    vocab = json.loads((folder / "vocab.json").read_bytes())
    merges = (folder / "merges.txt").read_text("utf-8").splitlines()[1:]
    tokenizer = tokenloom.from_vocab(vocab, merges, kind="byte-bpe", eos="<|endoftext|>")
    reference = need("tokenizers").Tokenizer.from_file(str(folder / "tokenizer.json"))
    inputs = [*texts(), "a<|endoftext|>"]
    assert_same_ids(tokenizer.encode, lambda text: reference.encode(text).ids, inputs)
    assert tokenizer.eos_id == 50256


@pytest.mark.parametrize(
    ("kind", "vocab", "merges", "ids"),
    [
        ("char", ["?", "a", "b", " "], None, [1, 2, 3, 0, 4]),
        ("word", {"?": 0, "ab": 3}, None, [3, 0, 4]),
        ("wordpiece", ["?", "a", "##b", "x"], None, [1, 2, 0, 4]),
        ("unigram", [("?", 0), ("▁", -1), ("▁ab", -2), ("a", -1)], None, [2, 1, 0, 4]),
        ("sentencepiece-bpe", ["?", "▁", "a", "▁a"], [("▁", "a")], [3, 0, 1, 0, 4]),
    ],
)
def test_each_kind(kind, vocab, merges, ids):
    tokenizer = tokenloom.from_vocab(vocab, merges, kind=kind, unk="?", eos="<end>")
    assert tokenizer.encode("ab c<end>") == ids
    assert (tokenizer.unk_id, tokenizer.eos_id) == (0, 4)


@pytest.mark.parametrize(("kind", "merges"), [("char", None), ("byte-bpe", [])])
def test_text_that_cannot_be_spelled_is_not_dropped(kind, merges):
    with pytest.raises(TokenloomError):
        tokenloom.from_vocab(["a"], merges, kind=kind).encode("ab")


@pytest.mark.parametrize(
    ("vocab", "options", "message"),
    [
        ("abc", {}, "vocab must be a dict or a list"),
        ([], {}, "vocab is empty"),
        (["a", 1], {}, r"vocab\[1\] must be a str"),
        (["a", "a"], {}, "'a' is in vocab twice"),
        ({"a": 2**70}, {}, "the id of 'a'"),
        (["a"], {"unk": "?"}, "not in the vocabulary"),
        (["a"], {"special_tokens": "<s>"}, "special_tokens must be a list"),
        (["a"], {"merges": []}, "takes no merges"),
        (["a"], {"kind": "byte-bpe"}, "needs merges"),
        (["a"], {"kind": "byte-bpe", "merges": ["a"]}, r"merges\[0\]"),
        (["a"], {"kind": "unigram"}, "token and score"),
    ],
)
def test_bad_arguments(vocab, options, message):
    with pytest.raises((InputError, InputTypeError), match=message):
        from_vocab(vocab, **{"kind": "char"} | options)


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
def test_any_line_ends(end, tmp_path):
    (tmp_path / "vocab").write_bytes(end.join([b"a", b"[UNK]", b"##b", b""]))
    (tmp_path / "ranks").write_bytes(end.join([b"YQ== 0", b"Yg== 1", b""]))
    assert tokenloom.load(tmp_path / "vocab").encode("ab c") == [0, 2, 1]
    assert tokenloom.load(tmp_path / "ranks", pattern=".").encode("ba") == [1, 0]


def test_a_blank_line_is_a_token_as_in_tokenizers(tmp_path):
    (path := tmp_path / "vocab.txt").write_bytes(b"[UNK]\n\na\n\n\n")
    reference = need("tokenizers").models.WordPiece.read_file(str(path))
    assert dict(tokenloom.load(path).vocab) == reference
