import pytest

import tokenloom
from tests.support.data import JSON_MODELS, data_path, need
from tests.support.samples import assert_same_ids, rank_file, small_json, write_folder
from tests.support.specs import load_spec
from tokenloom.errors import FormatError

END = {"id": 5, "content": "<end>", "special": True, "normalized": False}
END |= dict.fromkeys(("single_word", "lstrip", "rstrip"), False)


def settings(folder, files):
    tokenizer = {"tokenizer.json": small_json(added_tokens=[END])}
    return load_spec(write_folder(folder, tokenizer | files)).settings


def reference(folder):
    return need("transformers").AutoTokenizer.from_pretrained(folder)


@pytest.mark.parametrize("model", JSON_MODELS)
def test_named_tokens_are_those_of_transformers(model):
    tok, theirs = tokenloom.load(data_path(model)), reference(data_path(model))
    assert tok.named_tokens == theirs.special_tokens_map
    assert tok.chat_template == theirs.chat_template
    assert tok.eos_id == theirs.eos_token_id or theirs.eos_token is None
    assert dict(tok.vocab) == theirs.get_vocab()


def test_the_model_adds_stop_ids_that_are_added_tokens(tmp_path):
    files = {
        "generation_config.json": {"eos_token_id": [2, 5], "pad_token_id": 0},
        "config.json": {"bos_token_id": 5, "eos_token_id": 1},
        "tokenizer_config.json": {"eos_token": {"content": "</s>"}, "pad_token": "<s>"},
        "special_tokens_map.json": {"bos_token": "<s>"},
    }
    found = settings(tmp_path, files)
    assert (found.bos_id, found.eos_ids, found.pad_id) == (3, (4, 5), 3)


def test_the_model_fills_roles_that_the_tokenizer_leaves_open(tmp_path):
    files = {
        "generation_config.json": {"eos_token_id": [2, 5], "pad_token_id": -1},
        "config.json": {"bos_token_id": 99, "text_config": {"pad_token_id": 1}},
        "tokenizer_config.json": {"model_max_length": 9},
    }
    found = settings(tmp_path, files)
    assert (found.bos_id, found.eos_ids, found.pad_id, found.named_tokens) == (None, (2, 5), 1, ())


@pytest.mark.parametrize(
    "files",
    [
        {"tokenizer_config.json": {"pad_token": "<new>", "image_token": "<image>"}},
        {"tokenizer_config.json": {"extra_special_tokens": {"image_token": "<image>"}}},
        {"tokenizer_config.json": {"additional_special_tokens": ["<image>", "ing"]}},
        {"tokenizer_config.json": {"added_tokens_decoder": {"50257": {"content": "<new>"}}}},
        {
            "tokenizer_config.json": {"eos_token": "<|endoftext|>"},
            "special_tokens_map.json": {"eos_token": {"content": "<new>", "lstrip": True}},
        },
        {"tokenizer_config.json": {}, "added_tokens.json": {"<image>": 50258, "<new>": 50257}},
    ],
)
def test_tokens_that_only_a_config_has(files, tmp_path):
    gpt2 = {
        name: (data_path("hub/gpt2") / name).read_bytes()
        for name in ("config.json", "tokenizer.json")
    }
    tok, theirs = tokenloom.load(write_folder(tmp_path, gpt2 | files)), reference(tmp_path)
    assert_same_ids(tok.encode, theirs.encode, ["a <new> singing<image> <|endoftext|>"])
    assert tok.named_tokens == theirs.special_tokens_map


def test_listed_tokens_count_beside_ranks(tmp_path):
    listed = {"257": {"content": "[EOS]", "special": True}, "260": {"content": "<tool>"}}
    config = {"added_tokens_decoder": listed, "eos_token": "[EOS]"}
    write_folder(tmp_path, {"tiktoken.model": rank_file(b"ab"), "tokenizer_config.json": config})
    tok = tokenloom.load(tmp_path, pattern=r"\w+|.")
    assert (tok.encode("ab[EOS]<tool>"), tok.eos_id) == ([256, 257, 260], 257)


@pytest.mark.parametrize(
    ("name", "file", "id"),
    [("tekken.json", "tekken.json", 20), ("llama3.tiktoken", "tokenizer.model", 128013)],
)
def test_a_listed_token_takes_the_place_of_a_reserved_one(name, file, id, tmp_path):
    config = {"added_tokens_decoder": {id: {"content": "<|open|>", "special": True}}}
    files = {file: data_path(f"native/{name}").read_bytes(), "tokenizer_config.json": config}
    tok = tokenloom.load(write_folder(tmp_path, files))
    assert (tok.encode("<|open|>"), tok.id_to_token(id)) == ([id], "<|open|>")


@pytest.mark.parametrize(
    ("model", "bos", "eos"),
    [("copies/llama3_1", 128000, None), ("hub/t5", None, 1), ("hub/bert", None, None)],
)
def test_a_lone_file_has_the_ends_of_its_template(model, bos, eos):
    tok = tokenloom.load(data_path(model) / "tokenizer.json")
    assert (tok.bos_id, tok.eos_id) == (bos, eos)
    assert (tok.add_bos, tok.add_eos) == (bos is not None, eos is not None)


def test_a_login_is_neither_a_token_nor_kept(tmp_path):
    found = settings(tmp_path, {"tokenizer_config.json": {"use_auth_token": "secret"}})
    assert "secret" not in repr(found)


def test_a_file_is_read_alone():
    folder = data_path("hub/roberta")
    assert load_spec(folder).settings.pad_id == 1
    assert load_spec(folder / "tokenizer.json").settings.pad_id is None


def test_sides_and_limits(tmp_path):
    config = {"padding_side": "left", "model_max_length": int(1e30)}
    files = {"tokenizer_config.json": config, "config.json": b'{"limit": Infinity}'}
    found = settings(tmp_path, files)
    assert (found.padding_side, found.truncation_side, found.model_max_length) == (
        "left",
        "right",
        None,
    )
    assert load_spec(data_path("hub/bert")).settings.model_max_length == 512


def test_type_ids_are_ruled_out_where_the_model_has_none():
    assert load_spec(data_path("hub/bert")).settings.model_input_names is None
    assert "token_type_ids" not in load_spec(data_path("hub/mpnet")).settings.model_input_names


def test_chat_templates(tmp_path):
    files = {"chat_template.json": {"chat_template": "old"}}
    assert settings(tmp_path, files).chat_templates == (("default", "old"),)
    files = {"tokenizer_config.json": {"chat_template": [{"name": "rag", "template": "r"}]}}
    assert settings(tmp_path, files).chat_templates == (("rag", "r"),)
    files = {"chat_template.jinja": b"d\r\n", "additional_chat_templates/tools.jinja": b"t"}
    assert settings(tmp_path, files).chat_templates == (("default", "d\n"), ("tools", "t"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("config.json", b'{"eos_token_id": ', "cut off"),
        ("config.json", [1], "Expected `object`"),
        ("generation_config.json", {"eos_token_id": 1.5}, "eos_token_id: 1.5 is not an id"),
        ("tokenizer_config.json", {"padding_side": "up"}, "padding_side"),
        ("tokenizer_config.json", {"eos_token": 7}, "eos_token: Expected"),
        ("tokenizer_config.json", {"tokenloom": {"version": 9}}, "needs a newer tokenloom"),
        ("chat_template.jinja", b"\n\xff", "line 2 is not valid UTF-8"),
    ],
)
def test_a_malformed_file_is_an_error(name, content, message, tmp_path):
    with pytest.raises(FormatError, match=f"{name}: .*{message}"):
        settings(tmp_path, {name: content})
