import json
import shutil
from pathlib import Path

import pytest

import tokenloom
from tests.support.data import JSON_MODELS, data_path, need
from tests.support.samples import assert_same_ids, texts, write_folder
from tokenloom.errors import UnsupportedError

ATTRIBUTES = ("named_tokens", "chat_template", "model_max_length")
ATTRIBUTES += ("bos_id", "eos_ids", "pad_id", "unk_id")


def read(path):
    return json.loads(path.read_bytes())


def assert_loads_as(tok, folder):
    back = tokenloom.load(folder)
    assert [getattr(back, name) for name in ATTRIBUTES] == [
        getattr(tok, name) for name in ATTRIBUTES
    ]
    theirs = need("transformers").AutoTokenizer.from_pretrained(folder)
    inputs = [*texts()[:20], " ".join(tok.named_tokens.values()), "<|im_end|> [MASK] <old>"]
    assert_same_ids(tok.encode, back.encode, inputs)
    assert_same_ids(tok.encode, theirs.encode, inputs)
    assert theirs.chat_template == tok.chat_template
    special = {role: text for role, text in tok.named_tokens.items() if text in tok.special_tokens}
    assert theirs.special_tokens_map == special


@pytest.fixture
def used(tmp_path):
    """A folder with another model's tokenizer, in every kind of file."""
    shutil.copytree(data_path("hub/roberta"), tmp_path, dirs_exist_ok=True)
    files = {
        "special_tokens_map.json": {"eos_token": "<old>"},
        "added_tokens.json": {"<old>": 50265},
        "generation_config.json": {"eos_token_id": 40, "top_k": 5},
        "chat_template.jinja": b"old",
        "chat_template.json": {"chat_template": "old"},
        "additional_chat_templates/tool_use.jinja": b"old",
        "vocab.txt": b"my list of words",
    }
    return write_folder(tmp_path, files)


@pytest.mark.parametrize("model", [*JSON_MODELS, "native/mistral-v1.model"])
def test_a_model_round_trips(model, tmp_path):
    tok = tokenloom.load(data_path(model))
    tok.save(tmp_path)
    assert_loads_as(tok, tmp_path)


@pytest.mark.parametrize("eos", ["<|end|>", None])
def test_nothing_of_another_tokenizer_is_left(eos, used):
    config = (used / "config.json").read_bytes()
    tok = tokenloom.train(["reeds and rushes"] * 4, vocab_size=262, eos=eos)
    tok.save(used)
    assert_loads_as(tok, used)
    kept = {"config.json", "generation_config.json", "vocab.txt"}
    names = {path.name for path in used.rglob("[a-z]*.*") if ".cache" not in path.parts}
    assert names == kept | {"tokenizer.json", "tokenizer_config.json"}
    assert (used / "config.json").read_bytes() == config
    assert read(used / "generation_config.json") == {"eos_token_id": eos and [0], "top_k": 5}


def test_vocabulary_files_that_still_hold_are_kept(used):
    tokenloom.load(used).with_tokens(["<new>"]).save(used)
    assert (used / "vocab.json").exists() and (used / "merges.txt").exists()


def test_the_models_stop_ids_stay_if_they_are_special(tmp_path):
    write_folder(tmp_path, {"generation_config.json": {"eos_token_id": [128001, 13, 128008]}})
    tokenloom.load(data_path("copies/llama3_1")).save(tmp_path)
    assert read(tmp_path / "generation_config.json")["eos_token_id"] == [128001, 128008, 128009]
    assert read(tmp_path / "tokenizer_config.json")["eos_token"] == "<|eot_id|>"
    assert tokenloom.load(tmp_path).eos_ids == (128009, 128001, 128008)


def test_unused_keys_and_stored_truncation_are_carried_over(tmp_path):
    tokenloom.load(data_path("hub/mpnet")).save(tmp_path)
    old, new = read(data_path("hub/mpnet/tokenizer.json")), read(tmp_path / "tokenizer.json")
    assert (new["truncation"], new["padding"]) == (old["truncation"], old["padding"])
    tokenloom.load(data_path("hub/whisper")).save(tmp_path)
    old = read(data_path("hub/whisper/tokenizer_config.json"))
    new = read(tmp_path / "tokenizer_config.json")
    for key in ("processor_class", "clean_up_tokenization_spaces", "additional_special_tokens"):
        assert new[key] == old[key]


def test_a_model_type_that_would_change_the_ids_is_refused(tmp_path):
    write_folder(tmp_path, {"config.json": {"model_type": "qwen2"}})
    with pytest.raises(UnsupportedError, match="splits text as Qwen2Tokenizer does"):
        tokenloom.load(data_path("hub/gpt2")).save(tmp_path)
    (qwen := tokenloom.load(data_path("copies/qwen3"))).save(tmp_path)
    assert_loads_as(qwen, tmp_path)


@pytest.mark.parametrize("version", [1, 2])
def test_stored_versions_open(version):
    tok = tokenloom.load(Path(__file__).with_name(f"saved-v{version}"))
    assert tok.named_tokens == {"eos_token": "</s>", "unk_token": "<unk>"}
    assert (tok.eos_ids, tok.chat_template) == ((6, 7), "{{ eos_token }}")
    assert tok.special_tokens == {"</s>": 6, "<end>": 7}
    assert tok.encode("ab</s>") == [1, 4, 6]
