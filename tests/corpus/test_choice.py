"""What `pack` takes from a folder, and what its manifest says of that."""

import json
from functools import partial

import pytest

from tests.support.cli import run
from tests.support.corpus import contents, folder, jsonl, tokenizer, write
from tests.support.data import data_path
from tokenloom import open_packed, pack, train
from tokenloom.corpus.shards.folder import WORK
from tokenloom.corpus.shards.run import Run
from tokenloom.errors import FormatError, InputError

pytestmark = pytest.mark.filterwarnings("ignore:left out")

DATA_SET = {
    "README.md": "card",
    ".gitattributes": "",
    "data/test.jsonl": jsonl([{"body": "held out"}], "doc"),
    "data/train-0.jsonl": jsonl([{"body": "one"}], "doc"),
    "data/train-1.jsonl": jsonl([{"body": "two"}], "doc"),
}


def texts(out):
    return [tokenizer().decode(ids) for ids in open_packed(out)]


def test_a_split_is_asked_for_and_the_rest_is_counted(tmp_path):
    data, out = folder(tmp_path / "data", DATA_SET), tmp_path / "out"
    with pytest.raises(InputError, match="has the splits train, test; choose with --split"):
        pack(tokenizer(), data, out)
    assert not out.exists()
    with pytest.warns(UserWarning, match=r"left out 1 as a data set's card .*README\.md"):
        manifest = pack(tokenizer(), data, out, split="train", exclude="*-1.*", field="doc.body")
    assert texts(out) == ["one"]
    assert json.loads((out / "manifest.json").read_text())["choice"] == {
        "split": "train",
        "exclude": ["*-1.*"],
        "left_out": {"excluded": 1, "hidden": 1, "metadata": 1, "other_split": 1},
        "read_as_text": 0,
    }
    assert pack(tokenizer(), data / "data/train-0.jsonl", out, field="doc.body") == manifest
    with pytest.raises(InputError, match=r"1 files, not 2 \(new: .*train-1\.jsonl"):
        pack(tokenizer(), data, out, split="train", field="doc.body")


@pytest.mark.parametrize(
    "command",
    [["pack", "MODEL"], ["extend", "MODEL", "--count", 1], ["train", "--vocab-size", 257]],
)
def test_the_commands_that_train_ask_too(tmp_path, command):
    data = folder(tmp_path / "data", {"README.md": "", "train.txt": "qzx " * 9, "test.txt": "b"})
    command = [data_path("hub/gpt2") if word == "MODEL" else word for word in command]
    command += [data, "--out", tmp_path / "out"]
    outcome = run(*command)
    assert (outcome.status, "choose with --split" in outcome.err) == (1, True)
    outcome = run(*command, "--split", "train")
    assert (outcome.status, outcome.err.count("left out 1 as not in the split")) == (0, 1)


def test_an_output_among_the_inputs_changes_nothing_about_them(tmp_path):
    data = folder(tmp_path, {"a.txt": "a", "b.jsonl": jsonl("b") + "{}"})
    manifest = pack(tokenizer(), data, data / "out", on_error="skip")
    assert pack(tokenizer(), data, data / "out", on_error="skip") == manifest
    other = pack(tokenizer(), data, data / "out", on_error="skip", shard_size=1, overwrite=True)
    assert (other.inputs, other.choice) == (manifest.inputs, manifest.choice)


def test_a_run_that_stopped_at_a_bad_file_resumes_without_it(tmp_path, monkeypatch):
    monkeypatch.setattr(Run, "_save_if_due", lambda run, **when: run._save())
    data = folder(
        tmp_path / "data",
        {"a.jsonl": jsonl("a"), "b.jsonl": jsonl("b"), "c.jsonl": "{}", "d.jsonl": jsonl("d")},
    )
    with pytest.raises(FormatError, match="no field"):
        pack(tokenizer(), data, tmp_path / "out", shard_size=1, workers=1)
    assert (tmp_path / "out" / WORK / "checkpoint.json").exists()
    for out in ("out", "unbroken"):
        pack(tokenizer(), data, tmp_path / out, shard_size=1, exclude="c.*")
    assert contents(tmp_path / "out") == contents(tmp_path / "unbroken")


def as_the_first_release_did(files, out, **options):
    """It read every file of a folder, and its manifest had neither rules nor a choice."""
    pack(tokenizer(), files, out, **options)
    manifest = json.loads((out / "manifest.json").read_text())
    del manifest["choice"], manifest["recipe"]["rules"]
    manifest["recipe"]["reading"]["input_format"] = None
    write(out / "manifest.json", json.dumps(manifest))
    return contents(out)


def test_an_old_run_is_the_same_if_it_has_the_same_documents(tmp_path):
    data, out = folder(tmp_path / "data", {"a.txt": "a", "b.png": b"\xff\0"}), tmp_path / "out"
    before = as_the_first_release_did(sorted(data.iterdir()), out, on_error="skip")
    assert pack(tokenizer(), data, out, on_error="skip").skipped == 1
    assert contents(out) == before


@pytest.mark.parametrize(
    ("files", "options", "difference"),
    [
        ({"README.md": "card", "a.jsonl": jsonl("a")}, {}, r"no longer read: .*README\.md"),
        (
            {"a.jsonl.1": jsonl("a")},
            {"input_format": "text"},
            r"from .*a\.jsonl\.1, now gets other",
        ),
    ],
)
def test_an_old_run_with_other_documents_is_named(tmp_path, files, options, difference):
    data, out = folder(tmp_path / "data", files), tmp_path / "out"
    before = as_the_first_release_did(sorted(data.iterdir()), out, **options)
    with pytest.raises(InputError, match=difference):
        pack(tokenizer(), data, out)
    assert contents(out) == before


@pytest.mark.parametrize(
    "learn",
    [partial(train, vocab_size=258), lambda **choice: tokenizer().extend(count=1, **choice)],
)
def test_train_and_extend_choose_as_pack_does(tmp_path, learn):
    files = {"README.md": "jv " * 99, "train-0.txt": "qz " * 9, "train-1.txt": "xq " * 99}
    data = folder(tmp_path, files | {"test.txt": "zj " * 99})
    with pytest.raises(InputError, match="choose with --split"):
        learn(files=data)
    with pytest.warns(UserWarning, match="1 by --exclude.*1 as a data set's card") as caught:
        tok = learn(files=data, split="train", exclude="*-1.txt")
    assert caught[0].filename == __file__
    assert "qz" in tok.id_to_token(tok.vocab_size - 1)
