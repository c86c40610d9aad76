import base64
import json

import pytest

import tokenloom
from tests.support.data import data_path, need
from tests.support.samples import assert_same_ids, plain
from tokenloom.errors import FormatError
from tokenloom.formats import tekken


def test_equals_mistral_common():
    path = data_path("native/tekken.json")
    reference = need("mistral_common.tokens.tokenizers.tekken").Tekkenizer.from_file(path)
    tokenizer = tokenloom.load(path)
    assert_same_ids(plain(tokenizer), lambda text: reference.encode(text, bos=False, eos=False))
    assert tokenizer.special_tokens == {reference.id_to_piece(id): id for id in range(1000)}
    assert tokenizer.vocab_size == reference.n_words
    for name in ("bos_id", "eos_id", "pad_id", "unk_id"):
        assert getattr(tokenizer, name) == getattr(reference, name)


def read(special_tokens, size=259):
    sizes = {"default_vocab_size": size, "default_num_special_tokens": 3}
    vocab = [{"rank": n, "token_bytes": base64.b64encode(bytes([n])).decode()} for n in range(256)]
    file = {"config": {"pattern": ".", "version": "v13"} | sizes, "vocab": vocab}
    return tekken.read(json.dumps(file | {"special_tokens": special_tokens}).encode(), "t.json")


def test_newer_files_list_their_special_tokens():
    spec = read([{"rank": 0, "token_str": "[THINK]"}, {"rank": 1, "token_str": "<s>"}])
    assert [token.content for token in spec.added_tokens] == ["[THINK]", "<s>", "<SPECIAL_2>"]
    assert (spec.settings.bos_id, spec.model.pieces.find("a")) == (1, 100)


def test_damaged_files():
    with pytest.raises(FormatError, match=r't\.json: .* needs "special_tokens"'):
        read(None)
    with pytest.raises(FormatError, match="asks for 297 tokens, but it lists 256"):
        read([], size=300)
