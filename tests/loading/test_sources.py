import os
import subprocess
import sys

import pytest

from tests.support.data import data_path
from tests.support.samples import rank_file, small_json, write_folder
from tests.support.specs import load_spec
from tokenloom.errors import FormatError, InputError, InputTypeError, NotFoundError
from tokenloom.spec import BPE, WordPiece


def test_a_format_is_told_from_content_not_name(tmp_path):
    files = {"a.txt": small_json(), "b.json": b"[UNK]\nword\n", "c.model": rank_file()}
    write_folder(tmp_path, files)
    assert isinstance(load_spec(tmp_path / "a.txt").model, BPE)
    assert isinstance(load_spec(tmp_path / "b.json").model, WordPiece)
    assert len(load_spec(tmp_path / "c.model", pattern=".").model.pieces) == 256


def test_a_folder_comes_before_a_built_in_name(tmp_path, monkeypatch):
    monkeypatch.chdir(write_folder(tmp_path, {"bytes/inner/tokenizer.json": small_json()}))
    assert len(load_spec("bytes", subfolder="inner").model.pieces) == 6
    with pytest.raises(NotFoundError, match="bytes holds no tokenizer"):
        load_spec("bytes")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("config.json", "load its folder"),
        ("vocab.json", "needs its merges.txt"),
        ("merges.txt", "need their vocab.json"),
    ],
)
def test_a_part_of_a_model_says_what_to_load(name, message):
    with pytest.raises(FormatError, match=f"{name}: .*{message}"):
        load_spec(data_path("hub/gpt2") / name)


def test_a_foreign_file(tmp_path):
    write_folder(tmp_path, {"picture": b"\x89PNG\r\n\x1a\n"})
    with pytest.raises(FormatError, match=r"picture: this is not .* starts with b'\\x89PNG"):
        load_spec(tmp_path / "picture")


def test_bad_arguments():
    with pytest.raises(InputTypeError, match="source must be a str or a path"):
        load_spec(None)
    with pytest.raises(InputError, match="source cannot be ''"):
        load_spec("")
    with pytest.raises(InputError, match="not a rank file"):
        load_spec(data_path("hub/bert"), pattern=".")


def load_offline(cache, *sources):
    """In a process of its own, since the Hub's library reads its environment once."""
    script = """
import sys
from tests.support.specs import load_spec
for source in sys.argv[1:]:
    try:
        print(load_spec(source).settings.eos_ids)
    except FileNotFoundError as error:
        print(error)
print("huggingface_hub" in sys.modules)
"""
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(cache)}
    command = [sys.executable, "-c", script, *sources]
    return subprocess.check_output(command, env=environment, text=True).splitlines()


def test_a_mistyped_path_is_not_sent_to_the_hub(tmp_path):
    paths = ["./model", "a/b/c", "models/tokenizer.json", "/no/such", "tokenizer.model"]
    *messages, imported_hub = load_offline(tmp_path, *paths)
    assert all(message.endswith("no such file or folder") for message in messages)
    assert (len(messages), imported_hub) == (len(paths), "False")


def test_the_hub_cache_works_offline(tmp_path):
    commit = "a" * 40
    files = {
        "refs/main": commit.encode(),
        f"snapshots/{commit}/tokenizer.json": small_json(),
        f"snapshots/{commit}/config.json": {"eos_token_id": 4},
    }
    write_folder(tmp_path / "models--some--model", files)
    cached, absent, mistyped, _ = load_offline(tmp_path, "some/model", "some/other", "cl100k")
    assert cached == "(4,)"
    assert "not in the Hub cache, and HF_HUB_OFFLINE is set" in absent
    assert mistyped.endswith("Did you mean 'cl100k_base'?")


def test_a_load_imports_only_its_own_reader(tmp_path):
    script = "import sys, tokenloom; tokenloom.load(sys.argv[1]); print(*sys.modules)"
    folder = write_folder(tmp_path, {"tokenizer.json": small_json(), "config.json": {}})
    imported = subprocess.check_output([sys.executable, "-c", script, folder], text=True).split()
    others = {
        "gguf",
        "sentencepiece",
        "tekken",
        "tiktoken.rank_files",
        "vocab_files",
        "huggingface.writer",
    }
    assert "tokenloom.formats.huggingface.reader" in imported
    assert not {f"tokenloom.formats.{name}" for name in others}.intersection(imported)


def test_malformed_json_is_placed_by_its_line(tmp_path):
    write_folder(tmp_path, {"edited": b'{\n"a": 0,\n}\n'})
    with pytest.raises(FormatError, match=r"edited: .*trailing comma.*, in line 3"):
        load_spec(tmp_path / "edited")
