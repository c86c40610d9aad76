"""Settings in tokenizer_config.json act just where transformers lets them."""

import json

import pytest

import tokenloom
from tests.support.data import data_path, need
from tests.support.samples import assert_same_ids, without_tokenizer_json, write_folder
from tokenloom.loading.transformers_classes import chosen_class, class_named

TEXTS = ["Rain falls on Zürich", "HELLO wörld 日本語, once more.", ""]


def edited(model, folder, *, with_json=True, **stated):
    without_tokenizer_json(model, folder)
    config = json.loads((folder / "tokenizer_config.json").read_bytes()) | stated
    files = (
        {"tokenizer.json": (data_path(model) / "tokenizer.json").read_bytes()} if with_json else {}
    )
    return write_folder(folder, files | {"tokenizer_config.json": config})


def assert_as_in_transformers(folder, texts=TEXTS):
    tok, theirs = tokenloom.load(folder), need("transformers").AutoTokenizer.from_pretrained(folder)
    assert_same_ids(tok.encode, theirs.encode, texts)
    return tok, theirs


@pytest.mark.parametrize(
    ("model", "stated", "acts"),
    [
        ("hub/bert", {"do_lower_case": False}, True),
        ("hub/bert", {"strip_accents": False}, True),
        ("hub/bert", {"tokenize_chinese_chars": False}, True),
        ("hub/mbert", {"do_lower_case": True}, True),
        ("hub/gpt2", {"add_prefix_space": True}, True),
        ("hub/roberta", {"add_prefix_space": True}, True),
        ("hub/xlmr", {"add_prefix_space": False}, True),
        ("copies/mistral_v1", {"add_prefix_space": False}, True),
        ("hub/gpt2", {"add_bos_token": True, "do_lower_case": True}, False),
        ("hub/modernbert", {"add_prefix_space": True, "do_lower_case": True}, False),
        ("copies/mistral_v1", {"add_bos_token": False, "add_eos_token": True}, False),
        ("copies/deepseek_v3", {"add_bos_token": True, "add_prefix_space": True}, False),
    ],
)
def test_beside_a_tokenizer_json(model, stated, acts, tmp_path):
    tok, theirs = assert_as_in_transformers(edited(model, tmp_path, **stated))
    before = tokenloom.load(data_path(model))
    assert (tok.encode_batch(TEXTS).tolist() != before.encode_batch(TEXTS).tolist()) == acts
    ids = tok.encode(" " + TEXTS[0])
    assert tok.decode(ids, skip_special=True) == theirs.decode(ids, skip_special_tokens=True)


def test_a_class_that_drops_the_stored_template_obeys_only_false(tmp_path):
    tokenloom.load(data_path("hub/gpt2"), add_eos=True).save(tmp_path / "tokenizer.json")
    for value, ids in ((True, [17250, 50256]), (False, [17250])):
        config = {"tokenizer_class": "GPTNeoXTokenizer", "add_eos_token": value}
        write_folder(tmp_path, {"tokenizer_config.json": config})
        assert tokenloom.load(tmp_path).encode("Hi") == ids
    assert_as_in_transformers(tmp_path)


@pytest.mark.parametrize(
    "stated",
    [
        {"add_prefix_space": False, "add_bos_token": True},
        {"legacy": False, "add_bos_token": False, "add_eos_token": True},
        {"legacy": True, "add_bos_token": True},
    ],
)
def test_beside_a_sentencepiece_model(stated, tmp_path):
    files = {
        "tokenizer.model": data_path("native/mistral-v1.model").read_bytes(),
        "tokenizer_config.json": {"tokenizer_class": "LlamaTokenizer"} | stated,
    }
    assert_as_in_transformers(write_folder(tmp_path, files), [*TEXTS, "a</s>after"])


@pytest.mark.parametrize(
    ("declared", "model_type"),
    [
        ("", "bert"),
        ("GPT2Tokenizer", "gpt_neox"),
        ("GPT2TokenizerFast", "llama"),
        ("GPT2Tokenizer", "qwen2"),
        ("GPT2Tokenizer", "phi3"),
        ("GPT2Tokenizer", "mistral"),
        ("PreTrainedTokenizerFast", "gpt2"),
    ],
)
def test_the_class_is_the_one_that_transformers_picks(declared, model_type, tmp_path):
    files = {"tokenizer.json": (data_path("hub/gpt2") / "tokenizer.json").read_bytes()}
    files["config.json"] = {"model_type": model_type}
    files["tokenizer_config.json"] = {"tokenizer_class": declared} if declared else {}
    theirs = need("transformers").AutoTokenizer.from_pretrained(write_folder(tmp_path, files))
    assert chosen_class(declared, model_type) == class_named(type(theirs).__name__)
