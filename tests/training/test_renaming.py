import pytest

import tokenloom
from tests.support.data import data_path, need, sample
from tests.training.support import reference_ids
from tokenloom.errors import InputError, InputTypeError

TALK = [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": "Because."}]


@pytest.mark.parametrize(
    ("name", "reserved"),
    [
        ("copies/llama3_1", "<|reserved_special_token_7|>"),
        ("hub/modernbert", "[unused7]"),
        ("hub/bert", "[unused7]"),
        ("hub/bert", "[UNK]"),
        ("hub/t5", "<extra_id_7>"),
    ],
)
def test_the_id_stays_and_transformers_agrees(name, reserved, tmp_path):
    old = tokenloom.load(data_path(name))
    new = old.rename({reserved: "<|Mine|>"})
    id = old.vocab[reserved]
    assert (new.vocab_size, new.id_to_token(id)) == (old.vocab_size, "<|Mine|>")
    assert reserved not in new.vocab
    assert id in new.encode("a<|Mine|>b")
    assert id not in new.encode(reserved)
    texts = [*sample("cjk", 2), "🧵"]
    assert new.encode_batch(texts).tolist() == old.encode_batch(texts).tolist()
    new.save(tmp_path)
    text = f"a <|Mine|> b {reserved}"
    for loaded in (tokenloom.load, need("transformers").AutoTokenizer.from_pretrained):
        assert loaded(tmp_path).encode(text) == new.encode(text)
    assert len(tokenloom.load(tmp_path).vocab) == len(old.vocab)


def test_roles_and_the_chat_template_follow():
    old = tokenloom.load(data_path("copies/qwen3"))
    new = old.rename({"<|im_end|>": "<|im_start|>", "<|im_start|>": "<end>", "<think>": "<hm>"})
    assert (new.named_tokens["eos_token"], new.eos_ids) == ("<|im_start|>", old.eos_ids)
    assert new.chat(TALK).ids == old.chat(TALK).ids
    assert new.chat(TALK).text.startswith("<end>user")
    with pytest.raises(InputError, match="for code"):
        old.rename({"<|im_end|>": "' ~ 1 ~ '"})


@pytest.mark.parametrize("name", ["hub/t5", "copies/mistral_v1"])
def test_a_token_of_ones_own_is_as_if_it_always_had_the_new_name(name):
    base = tokenloom.load(data_path(name))
    new = base.with_tokens(["<a>", "\n\n"]).rename({"<a>": "<b>", "\n\n": "<c>"})
    direct = base.with_tokens(["<b>", "<c>"])
    texts = ["<a> x", "<b> x <b>y", "<c>x\n\ny", "\n\n"]
    assert new.encode_batch(texts).tolist() == direct.encode_batch(texts).tolist()
    assert new.encode_batch(texts).tolist() == reference_ids(new, texts)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ({"<none>": "a b"}, "no token '<none>'"),
        ({"hello": "a b"}, "not a reserved token"),
        ({"##ing": "a b"}, "not a reserved token"),
        ({"[unused1]": "hello"}, "which is token 7592"),
        ({"[unused1]": "<a>", "[unused2]": "<a>"}, "cannot both"),
        ({"[unused1]": ""}, "empty"),
    ],
)
def test_refusals(names, message):
    bert = tokenloom.load(data_path("hub/bert"))
    with pytest.raises(InputError, match=message):
        bert.rename(names)
    with pytest.raises(InputTypeError, match="list"):
        bert.rename(list(names))
