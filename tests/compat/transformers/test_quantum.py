import json
import pickle
import string

import pytest

from tests.support.adapters import compat, transformers

Quantum = compat.NeuralQuantumTokenizer
SPECIAL = ["<|endoftext|>", "<|quantum|>", "<|classical|>"]


def test_the_vocabulary():
    tok = Quantum()
    tokens = [*SPECIAL, *string.ascii_letters, *string.digits, *" .,!?;:'\"-()[]{}"]
    assert tok.get_vocab() == {token: id for id, token in enumerate(tokens)}
    assert (len(tok), tok.vocab_size) == (81, 81)
    assert {tok.unk_token_id, tok.bos_token_id, tok.eos_token_id, tok.pad_token_id} == {0}
    assert (tok.quantum_token_id, tok.classical_token_id) == (1, 2)
    assert tok.all_special_tokens == SPECIAL


def test_characters():
    tok = Quantum()
    assert tok.encode("a b") == [3, 65, 4, 0]
    assert tok.encode("aéé<|quantum|>b") == [3, 0, 0, 1, 4, 0]
    assert tok.decode(tok.encode("<|classical|>Hi, you!"), skip_special_tokens=True) == "Hi, you!"
    assert tok.convert_tokens_to_string(tok.tokenize("a b")) == "a b"
    assert Quantum(add_prefix_space=True).encode("a<|quantum|>b") == [65, 3, 1, 4, 0]


def test_words():
    tok = Quantum(split="words")
    assert tok.encode("a b c") == [3, 4, 5, 0]
    assert tok.encode("Hello world") == [0, 0, 0]
    assert tok.convert_tokens_to_string(["a", "b"]) == "a b"


@pytest.mark.parametrize(("texts", "rows"), [(["ab"], [[3, 4]]), (["ab", "c"], [[3, 4], [5]])])
def test_one_eos_is_appended(texts, rows):
    tok = Quantum()
    result = tok(*texts, return_special_tokens_mask=True)
    ids, mask = result["input_ids"], result["special_tokens_mask"]
    assert (
        ids == tok.build_inputs_with_special_tokens(*rows) == [3, 4, *rows[-1][: len(rows) - 1], 0]
    )
    assert mask == tok.get_special_tokens_mask(*rows) == [0] * (len(ids) - 1) + [1]
    assert mask == tok.get_special_tokens_mask(ids, already_has_special_tokens=True)


def test_a_saved_vocabulary_is_read_back(tmp_path):
    assert Quantum().save_vocabulary(tmp_path) == (str(tmp_path / "vocab.json"),)
    [path] = Quantum().save_vocabulary(tmp_path, "my")
    assert path == str(tmp_path / "my-vocab.json")
    assert Quantum(path).get_vocab() == Quantum().get_vocab()
    (tmp_path / "vocab.json").write_text(json.dumps(Quantum().get_vocab() | {"é": 81, "ab": 82}))
    assert Quantum.from_pretrained(tmp_path).encode("éab") == [81, 3, 4, 0]
    (tmp_path / "merges.txt").write_text("a b\n")
    assert Quantum.from_pretrained(tmp_path).encode("éab") == [81, 82, 0]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"split": "words"},
        {"add_prefix_space": True, "quantum_token": "<q>", "eos_token": "<e>"},
    ],
)
def test_it_is_saved_whole(options, tmp_path):
    tok = Quantum(**options)
    tok.add_tokens(["qubit"])
    tok.save_pretrained(tmp_path)
    text = f"a qubit {tok.quantum_token} bc"
    for loaded in (
        Quantum.from_pretrained(tmp_path),
        transformers.AutoTokenizer.from_pretrained(tmp_path),
        pickle.loads(pickle.dumps(tok)),
    ):
        assert loaded(text) == tok(text)
        assert (loaded.quantum_token_id, loaded.get_vocab()) == (1, tok.get_vocab())


def test_bad_arguments(tmp_path):
    with pytest.raises(ValueError, match="split"):
        Quantum(split="bytes")
    with pytest.raises(FileNotFoundError, match=r"vocab\.json"):
        Quantum(tmp_path / "vocab.json")
    (tmp_path / "vocab.json").write_text('{"a": 0}')
    with pytest.raises(ValueError, match="unknown token"):
        Quantum(tmp_path / "vocab.json")
