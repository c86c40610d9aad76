"""Folders that have no tokenizer.json, against transformers."""

import json

import pytest

import tokenloom
from tests.support.data import data_path, need
from tests.support.samples import (
    as_windows_saves,
    assert_same_ids,
    texts,
    without_tokenizer_json,
    write_folder,
)
from tests.support.specs import load_spec
from tokenloom.errors import FormatError, UnsupportedError
from tokenloom.formats.tiktoken.registry import LLAMA3_PATTERN
from tokenloom.spec import serialization
from tokenloom.spec.ranked import byte_alphabet


def assert_equals_transformers(folder, inputs):
    reference = need("transformers").AutoTokenizer.from_pretrained(folder)
    tokenizer = tokenloom.load(folder)
    assert_same_ids(tokenizer.encode, reference.encode, inputs)
    assert (tokenizer.pad_id, tokenizer.unk_id) == (reference.pad_token_id, reference.unk_token_id)
    assert tokenizer.named_tokens.items() <= reference.special_tokens_map.items()
    return tokenizer, reference


@pytest.mark.parametrize(
    "model", ["gpt2", "roberta", "whisper", "bert", "mbert", "mpnet", "wav2vec2"]
)
def test_vocabulary_files(model, tmp_path):
    folder = without_tokenizer_json(f"hub/{model}", tmp_path)
    special = "A <mask> [MASK] <|endoftext|> <|en|> </s> <pad> B"
    assert_equals_transformers(folder, [*texts(), special])


def test_a_speech_model_decodes_repeats_once():
    tokenizer, reference = assert_equals_transformers(data_path("hub/wav2vec2"), ["HI YOU"])
    ids = [11, 11, 5, 15, 15, 0, 15, 8, 4, 4, 0, 7]
    assert tokenizer.decode(ids) == reference.decode(ids) == "HELLO A"


@pytest.mark.parametrize("model", ["t5", "xlmr"])
def test_sentencepiece_models_get_the_ids_of_their_class(model, tmp_path):
    folder = without_tokenizer_json(f"hub/{model}", tmp_path)
    inputs = ["", "Hello,  wörld 日本語!", "a <extra_id_0> b <extra_id_99>", "a <mask> b</s>"]
    assert_equals_transformers(folder, inputs)


def test_a_llama_folder_adds_bos_and_its_added_tokens(tmp_path):
    files = {
        "tokenizer.model": data_path("native/mistral-v1.model").read_bytes(),
        "tokenizer_config.json": {"tokenizer_class": "LlamaTokenizer"},
        "added_tokens.json": {"<|im_end|>": 32000},
    }
    tokenizer = tokenloom.load(write_folder(tmp_path, files))
    assert tokenizer.encode("Hi there<|im_end|>") == [1, 15359, 736, 32000]


@pytest.mark.parametrize("model", ["gpt2", "bert"])
def test_line_ends_and_byte_order_marks_change_nothing(model, tmp_path):
    folder = without_tokenizer_json(f"hub/{model}", tmp_path)
    expected = serialization.dumps(load_spec(folder))
    for path in folder.iterdir():
        data = path.read_bytes()
        path.write_bytes(as_windows_saves(data.split(b"\n", 1)[1] if data[:2] == b"#v" else data))
    assert serialization.dumps(load_spec(folder)) == expected


@pytest.mark.parametrize("config", [{}, {"tokenizer_class": "CLIPTokenizer"}])
def test_a_clip_vocabulary_is_known_by_its_word_ends(config, tmp_path):
    letters = byte_alphabet().texts()
    tokens = [*letters, *(f"{letter}</w>" for letter in letters), "th", "the</w>"]
    tokens += ["<|startoftext|>", "<|endoftext|>"]
    files = {"vocab.json": {token: id for id, token in enumerate(tokens)}}
    files |= {"merges.txt": b"#version: 0.2\nt h\nth e</w>\n", "tokenizer_config.json": config}
    tok = tokenloom.load(write_folder(tmp_path, files))
    reference = need("transformers").CLIPTokenizer.from_pretrained(tmp_path)
    assert_same_ids(tok.encode, reference.encode)
    assert tok.decode(tok.encode("The  thin 1"), skip_special=True) == "the thin 1"


@pytest.mark.parametrize("token", ["the</w>", "th@@", "▁the", ".Ċ"])
def test_another_kind_of_bpe_is_not_read_as_gpt2s(token, tmp_path):
    write_folder(tmp_path, {"vocab.json": {"a": 0, token: 1}, "merges.txt": b"#version: 0.2\n"})
    with pytest.raises(UnsupportedError, match="not GPT-2's kind"):
        load_spec(tmp_path)


@pytest.mark.parametrize(
    ("model", "names"),
    [
        ("gpt2", ["vocab.json", "merges.txt"]),
        *((model, ["vocab.txt"]) for model in ("bert", "mbert", "mpnet")),
    ],
)
def test_a_vocabulary_with_no_config_shows_its_pipeline(model, names, tmp_path):
    write_folder(
        tmp_path, {name: (data_path(f"hub/{model}") / name).read_bytes() for name in names}
    )
    inputs = [text.replace("<unk>", "") for text in texts()]
    whole = tokenloom.load(data_path(f"hub/{model}"))
    assert_same_ids(tokenloom.load(tmp_path).encode, whole.encode, inputs)


def test_a_lone_vocab_txt_keeps_the_marks_that_it_has(tmp_path):
    start = "[PAD]\n[UNK]\n[CLS]\n[SEP]\n"
    write_folder(tmp_path, {"kana": f"{start}か\nが\na".encode(), "words": f"{start}日本".encode()})
    assert tokenloom.load(tmp_path / "kana").encode("が か A") == [2, 5, 4, 6, 3]
    with pytest.raises(UnsupportedError, match="several Chinese characters"):
        tokenloom.load(tmp_path / "words")
    with pytest.raises(FormatError, match="MPNet"):
        tokenloom.load(data_path("hub/mpnet/vocab.txt"))


@pytest.mark.parametrize("evidence", ["tekken.json", "tokenizer_config.json"])
def test_mistrals_faulty_pattern_is_mended(evidence, tmp_path):
    right = tokenloom.load(tekken := data_path("native/tekken.json"))
    file = json.loads(right.to_json())
    split = {"pattern": {"Regex": LLAMA3_PATTERN}, "behavior": "Isolated", "invert": False}
    file["pre_tokenizer"]["pretokenizers"][0] |= split
    content = tekken.read_bytes() if evidence == "tekken.json" else {"fix_mistral_regex": True}
    write_folder(tmp_path, {"tokenizer.json": file, evidence: content})
    text = "'The' camelCase\n"
    assert tokenloom.load(tmp_path / "tokenizer.json").encode(text) != right.encode(text)
    assert_same_ids(tokenloom.load(tmp_path).encode, right.encode)


def test_an_unknown_class_is_refused_by_name(tmp_path):
    files = {"vocab.json": {"a": 0}, "merges.txt": b"#version: 0.2\n"}
    write_folder(tmp_path, files | {"tokenizer_config.json": {"tokenizer_class": "XLMTokenizer"}})
    with pytest.raises(UnsupportedError, match="'XLMTokenizer'"):
        load_spec(tmp_path)


def test_a_bad_merge_names_its_file(tmp_path):
    write_folder(tmp_path, {"vocab.json": {"a": 0}, "merges.txt": b"a b\n"})
    with pytest.raises(FormatError, match=r"merges\.txt: merge 1 names 'b'"):
        load_spec(tmp_path)


@pytest.mark.parametrize("end", [b"\r", b" \n", b"\n  \n"])
def test_white_space_around_merges_changes_nothing(end, tmp_path):
    merges = end.join([b"#version: 0.2", b"a b", b"ab a", b""])
    write_folder(
        tmp_path, {"vocab.json": {"a": 0, "b": 1, "ab": 2, "aba": 3}, "merges.txt": merges}
    )
    assert load_spec(tmp_path).model.merges.tolist() == [[0, 1, 2], [2, 0, 3]]
