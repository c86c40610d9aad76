import warnings

import pytest

from tests.support.cli import run
from tests.support.corpus import tokenizer, write
from tests.support.data import data_path
from tokenloom import pack
from tokenloom.corpus.shards import llmc


def words(folder, tokens):
    """A document that takes so many tokens with its separator."""
    return write(folder / "a.txt", " word" * (tokens - 1))


def said(model, corpus, out, *options):
    outcome = run("pack", data_path(model), corpus, "--out", out, "--format", "llmc", *options)
    assert outcome.status == 0
    return outcome


def test_what_the_c_loader_reads_needs_no_warning(tmp_path):
    outcome = said("hub/gpt2", words(tmp_path, 4097), tmp_path / "out")
    assert outcome.err == ""
    assert "train_gpt2.cu" in outcome.out
    assert "up to 4,096" in outcome.out


def test_uint32_ids_name_their_loader(tmp_path):
    outcome = said("copies/qwen3", words(tmp_path, 5000), tmp_path / "out")
    assert "warning: llm.c's C loader" in outcome.err
    assert "train_llama3.py can" in outcome.err
    assert ("train_llama3.py" in outcome.out, "train_gpt2" in outcome.out) == (True, False)


def test_a_shard_that_an_int_cannot_seek_in_names_its_loader(tmp_path, monkeypatch):
    monkeypatch.setattr(llmc, "_LARGEST_FILE_IN_C", 10_000)
    outcome = said("hub/gpt2", words(tmp_path, 5000), tmp_path / "out")
    assert "train_gpt2.py can" in outcome.err
    assert "train_gpt2.cu" not in outcome.out


def test_a_short_last_shard_is_named_with_the_batch_that_fits(tmp_path):
    corpus = words(tmp_path, 25_000)
    with pytest.warns(UserWarning, match=r"train_000001\.bin is short.* over 4,999;"):
        pack(tokenizer(), corpus, tmp_path / "llmc", format="llmc", shard_size=20_000)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        pack(tokenizer(), corpus, tmp_path / "nanogpt", format="nanogpt", shard_size=20_000)
