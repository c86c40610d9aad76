"""Every type of tokenizer and every pre-tokenizer, against llama.cpp itself."""

import pytest

import tokenloom
from tests.support.agreement import engine
from tests.support.data import data_path, need
from tokenloom.formats.gguf.families import FAMILIES
from tokenloom.formats.gguf.pipelines import PIPELINES
from tools import gguf_samples
from tools.format_references import write_gguf
from tools.llama_cpp import LlamaCpp

SPECIAL = "a <mask> b<tool> c</s> <s>"


def assert_same_as_llama_cpp(path, texts=None):
    with engine(window=30):
        tokenizer = tokenloom.load(path)
    with LlamaCpp(data_path("llama.cpp"), path) as reference:
        assert set(tokenizer.eos_ids) == set(reference.stop_ids)
        for text in texts or (*gguf_samples.texts(), SPECIAL):
            assert tokenizer.encode(text) == reference.encode(text, special=True), text
    return tokenizer


def written(folder, values, architecture="llama"):
    need("gguf")
    return write_gguf(folder / "model.gguf", values, architecture)


@pytest.mark.parametrize("name", {family: name for name, family in FAMILIES.items()}.values())
def test_a_name_of_each_family(name, tmp_path):
    """`python -m tools.count_models` tries all the names."""
    tokenizer = assert_same_as_llama_cpp(written(tmp_path, gguf_samples.family_values(name)))
    if FAMILIES[name].alphabet == "bytes":
        text = "It's 12345 o'CLOCK,  中文 ¿é?\r\n\n\u3000 "
        assert tokenizer.decode(tokenizer.encode(text, add_special=False)) == text


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        *((name, {}) for name in PIPELINES),
        ("bert", {"normalizer.lowercase": False}),
        ("bert", {"normalizer.strip_accents": False}),
        ("bert", {"normalizer.lowercase": False, "normalizer.strip_accents": True}),
        ("whitespace", {"normalizer.lowercase": True}),
        ("gemma4", {"metaspace.prepend_scheme": "first", "add_bos_token": False}),
        ("t5", {"add_space_prefix": True}),
        ("t5", {"remove_extra_whitespaces": True, "normalizer.nfc": True}),
    ],
)
def test_each_type(name, keys, tmp_path):
    path = written(tmp_path, gguf_samples.type_values(name) | keys)
    assert_same_as_llama_cpp(path, gguf_samples.texts_for(name))


def test_a_real_unigram_vocabulary():
    tokenizer = assert_same_as_llama_cpp(
        data_path("llama.cpp") / "models/ggml-vocab-nomic-bert-moe.gguf"
    )
    assert tokenizer.decode(tokenizer.encode("Hello, world"), skip_special=True) == "Hello, world"


def test_unigram_pieces_that_span_words(tmp_path):
    tokens = ["<pad>", "</s>", "<unk>", "▁", "a", "b", "▁a", "a▁b", "▁▁"]
    values = {"model": "t5", "tokens": tokens, "token_type": [3, 3, 2, *[1] * 6]}
    path = written(tmp_path, values | {"scores": [0.0] * 3 + [-1.5] * 6})
    assert_same_as_llama_cpp(path, ["a b a", "b a b", "a   b", "? ?", "a▁b▁"])


@pytest.mark.parametrize("name", ["rwkv", "plamo3"])
def test_decoding(name, tmp_path):
    tokenizer = tokenloom.load(written(tmp_path, gguf_samples.type_values(name)))
    text = "a\\b 'c'\t中文 \U0001f9f6\n"
    assert tokenizer.decode(tokenizer.encode(text, add_special=False)) == text
