import pytest

import tokenloom
from tests.support.data import data_path, sample
from tokenloom.errors import InputError, InputTypeError


@pytest.mark.parametrize("name", ["hub/gpt2", "copies/mistral_v1", "hub/t5", "hub/bert"])
def test_each_row_is_an_old_one_or_is_made_of_old_ones(name):
    old = tokenloom.load(data_path(name))
    texts = sample("code", 20)
    new = old.prune(texts, vocab_size=3000).extend(texts, count=200).with_tokens(["<mine>"])
    rows, parts = new.ids_from(old), new.decompose(old)
    assert len(rows) == new.vocab_size
    assert list(parts) == [id for id, row in enumerate(rows) if row == -1]
    assert 50 < len(parts) <= 201
    assert parts.pop(new.vocab["<mine>"]) == old.encode("<mine>", add_special=False)
    for id, row in enumerate(rows.tolist()):
        if row >= 0:
            assert old.id_to_token(row) == new.id_to_token(id)
        elif id in parts and old.unk_id not in parts[id]:
            assert b"".join(map(old.token_bytes, parts[id])) == new.token_bytes(id)


def test_an_added_letter_is_not_the_byte_that_looks_like_it():
    old = tokenloom.load(data_path("hub/gpt2"))
    new = old.with_tokens(["é"])
    assert new.ids_from(old).tolist() == [*range(old.vocab_size), -1]
    assert new.decompose(old) == {old.vocab_size: old.encode("é")}


def test_pieces_that_only_look_alike_are_refused():
    gpt2, bert = (tokenloom.load(data_path(name)) for name in ("hub/gpt2", "hub/bert"))
    with pytest.raises(InputError, match="byte-level, and the old one is in characters with '##'"):
        gpt2.decompose(bert)
    with pytest.raises(InputTypeError, match="old must be a Tokenizer"):
        gpt2.ids_from("gpt2")
