import pytest

from tests.formats.samples import small_json, write_folder
from tests.support.data import data_path
from tokenloom.errors import FormatError
from tokenloom.formats.loading import load_spec


def settings(folder, files):
    return load_spec(write_folder(folder, {"tokenizer.json": small_json()} | files)).settings


def test_the_first_file_wins_and_eos_ids_are_the_union(tmp_path):
    files = {
        "generation_config.json": {"eos_token_id": [5, 2], "pad_token_id": -1},
        "config.json": {"bos_token_id": 99, "text_config": {"eos_token_id": 2, "pad_token_id": 1}},
        "tokenizer_config.json": {"eos_token": {"content": "</s>"}, "pad_token": "a"},
        "special_tokens_map.json": {"bos_token": "<s>", "eos_token": "<absent>"},
    }
    found = settings(tmp_path, files)
    assert (found.bos_id, found.eos_ids, found.pad_id) == (3, (5, 2, 4), 1)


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
    assert settings(tmp_path, files).chat_templates[1:] == (("default", "d\n"), ("tools", "t"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("config.json", b'{"eos_token_id": ', "cut off"),
        ("config.json", [1], "Expected `object`"),
        ("generation_config.json", {"eos_token_id": 1.5}, "eos_token_id: 1.5 is not an id"),
        ("tokenizer_config.json", {"padding_side": "up"}, "padding_side"),
        ("chat_template.jinja", b"\n\xff", "line 2 is not valid UTF-8"),
    ],
)
def test_a_malformed_file_is_an_error(name, content, message, tmp_path):
    with pytest.raises(FormatError, match=f"{name}: .*{message}"):
        settings(tmp_path, {name: content})
