import pytest

import tokenloom
from tests.support.data import data_path, need
from tests.support.specs import load_spec
from tokenloom.errors import InputError, InputTypeError
from tokenloom.spec.editing import with_tokens


@pytest.mark.parametrize("special", [False, True])
@pytest.mark.parametrize("model", ["hub/gpt2", "hub/bert"])
def test_with_tokens_equals_tokenizers(model, special):
    path = data_path(model) / "tokenizer.json"
    tokens = ["<New>", "hello", "<New>", *(f"<t{n}>" for n in range(40_000))]
    reference = need("tokenizers").Tokenizer.from_file(str(path))
    (reference.add_special_tokens if special else reference.add_tokens)(tokens)
    text = "a<New> <new> othello <t39999><t4>"
    extended = tokenloom.load(path).with_tokens(tokens, special=special)
    assert extended.encode(text) == reference.encode(text).ids


def test_old_ids_keep_their_meaning():
    old = tokenloom.load(data_path("hub/gpt2"))
    new = old.with_tokens(["é"])
    assert new.encode("é") == [50257]
    assert new.decode(old.encode("é 食")) == "é 食"


def test_a_token_is_found_inside_a_word_whatever_is_prepended():
    new = tokenloom.load(data_path("native/mistral-v1.model")).with_tokens(["<x>"])
    assert new.encode("a<x>")[-1] == 32000


def test_bad_tokens():
    with pytest.raises(InputTypeError, match="list of str, not str"):
        with_tokens(load_spec("bytes"), "<x>")
    with pytest.raises(InputError, match=r"tokens\[1\]"):
        with_tokens(load_spec("bytes"), ["a", ""])


@pytest.mark.parametrize(
    ("model", "options", "single", "pair"),
    [
        ("hub/gpt2", {"add_eos": True}, "A 50256", "A 50256 B 50256"),
        ("copies/mistral_v1", {"add_bos": True}, "1 A", "1 A 1 B"),
        ("copies/mistral_v1", {"add_bos": False, "add_eos": True}, "A 2", "A 2 B 2"),
        ("hub/bert", {"add_bos": True, "add_eos": False}, "101 A", "101 A 102 B"),
        ("hub/roberta", {"add_bos": False}, "A 2", "A 2 2 B 2"),
    ],
)
def test_add_bos_and_add_eos_edit_the_template(model, options, single, pair):
    template = load_spec(data_path(model), **options).template
    for slots, expected in [(template.single, single), (template.pair, pair)]:
        assert [str(slot.content) for slot in slots] == expected.split()


def test_there_must_be_a_token_to_add():
    with pytest.raises(InputError, match="name no BOS token"):
        load_spec("byt5", add_bos=True)
