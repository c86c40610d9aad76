import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.support.cli import run
from tests.support.corpus import jsonl, plain_ids, tokenizer, write
from tests.support.data import need
from tokenloom import open_packed, pack
from tokenloom.corpus.shards.layouts import Parquet
from tokenloom.errors import FormatError, InputError, NotFoundError, UnsupportedError

pytestmark = pytest.mark.filterwarnings("ignore:.*llm.c")

VERSION_1 = Path(__file__).parent / "packed-v1"
TEXTS = [f"document {number} " * (number % 5) for number in range(30)]


@pytest.fixture(params=["megatron", "llmc", "nanogpt", "parquet"])
def folder(request, tmp_path, monkeypatch):
    monkeypatch.setattr(Parquet, "_ROW_GROUP_TOKENS", 12)
    corpus = write(tmp_path / "a.jsonl", jsonl(TEXTS))
    pack(tokenizer(), corpus, tmp_path / "out", format=request.param, shard_size=50)
    return tmp_path / "out"


@pytest.fixture
def sample_copy(tmp_path):
    return shutil.copytree(VERSION_1, tmp_path / "copy")


def edit_manifest(folder, edit):
    manifest = json.loads((folder / "manifest.json").read_text())
    edit(manifest)
    write(folder / "manifest.json", json.dumps(manifest))


def test_it_is_a_sequence_that_pickles(folder):
    packed, expected = open_packed(folder), plain_ids(TEXTS)
    assert [row.tolist() for row in pickle.loads(pickle.dumps(packed))] == expected
    assert [row.tolist() for row in packed[::-7]] == expected[::-7]
    assert packed[-1].tolist() == packed[np.uint8(29)].tolist() == expected[-1]
    assert not any(row.flags.writeable for row in packed)
    assert len(open_packed(folder, split="val")) == 0
    with pytest.raises(IndexError):
        packed[30]


@pytest.mark.parametrize("length", [1, 7, 50, 123, 10_000])
def test_windows_cross_documents_and_shards(folder, length):
    is_llmc = open_packed(folder).manifest.recipe.format == "llmc"
    rows = ([50256, *row] if is_llmc else [*row, 50256] for row in plain_ids(TEXTS))
    ids = [id for row in rows for id in row]
    expected = [ids[at : at + length] for at in range(0, len(ids) - length + 1, length)]
    windows = pickle.loads(pickle.dumps(open_packed(folder).windows(length)))
    assert [window.tolist() for window in windows] == expected
    assert [window.tolist() for window in windows[::-3]] == expected[::-3]
    assert all(window.dtype == np.int64 for window in windows)
    with pytest.raises(IndexError):
        windows[len(expected)]
    with pytest.raises(InputError, match="length"):
        open_packed(folder).windows(0)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning", "ignore:This DataLoader will")
def test_a_data_loader_batches_windows_in_its_workers(folder):
    torch = need("torch")
    windows = open_packed(folder).windows(16)
    batches = list(torch.utils.data.DataLoader(windows, 4, shuffle=True, num_workers=2))
    assert (batches[0].shape, batches[0].dtype) == ((4, 16), torch.int64)
    assert sorted(torch.cat(batches).tolist()) == sorted(window.tolist() for window in windows)


def test_verify_finds_damage_to_any_file(folder):
    assert run("verify", folder).status == 0
    for path in folder.glob("train_000001.*"):
        data = path.read_bytes()
        for damaged in (data[:-1] + bytes([data[-1] ^ 1]), data[:-2], None):
            path.unlink() if damaged is None else write(path, damaged)
            outcome = run("verify", folder)
            assert (outcome.status, outcome.out) == (1, "")
            assert path.name in outcome.err
        with pytest.raises(FormatError, match="is missing"):
            open_packed(folder)
        write(path, data)


@pytest.mark.parametrize("count", ["documents", "tokens"])
def test_verify_finds_wrong_counts(folder, count):
    def understate(record):
        record[count] -= 1

    edit_manifest(folder, understate)
    assert "totals" in run("verify", folder).err
    edit_manifest(folder, lambda manifest: understate(manifest["shards"][0]))
    assert "train_000000" in run("verify", folder).err


def test_verify_finds_a_stray_shard(sample_copy):
    write(sample_copy / "train_000009.bin", "")
    assert "train_000009.bin" in run("verify", sample_copy).err


def test_version_1_is_still_read():
    assert [row.tolist() for row in open_packed(VERSION_1)] == plain_ids(["Hello world", "", "Bye"])
    assert run("verify", VERSION_1).status == 0


def test_a_later_version_is_refused(sample_copy):
    edit_manifest(sample_copy, lambda manifest: manifest.update(version=2, recipe=None))
    with pytest.raises(UnsupportedError, match="version 2"):
        open_packed(sample_copy)


def test_a_manifest_names_no_file_outside_its_folder(sample_copy):
    edit_manifest(sample_copy, lambda m: m["shards"][0]["files"][0].update(name="../train.bin"))
    with pytest.raises(FormatError, match="damaged"):
        open_packed(sample_copy)


def test_a_folder_that_was_not_packed(tmp_path):
    with pytest.raises(NotFoundError, match=r"no manifest\.json"):
        open_packed(tmp_path)
    write(tmp_path / "manifest.json", "{")
    with pytest.raises(FormatError, match="damaged"):
        open_packed(tmp_path)
