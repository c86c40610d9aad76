"""Each job once, with nothing downloaded. Every wheel must pass this on its own platform."""

import json
import pickle
import platform
import subprocess
from importlib import resources
from random import Random

import pytest

import tokenloom
from tests.support.cli import COMMAND
from tests.support.data import need
from tests.support.random_text import nasty_texts
from tokenloom import _kernel

TEXTS = list(nasty_texts(Random(1), 300))


@pytest.fixture(scope="module")
def tok():
    return tokenloom.train(TEXTS, vocab_size=400, eos="<|end|>")


def command(*arguments, stdin=""):
    done = subprocess.run([*COMMAND, *arguments], input=stdin.encode(), capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def test_the_package_is_whole():
    names = {file.name for file in resources.files("tokenloom").iterdir()}
    assert {"py.typed", "_kernel.pyi"} <= names


def test_arm_has_its_vector_loops():
    assert ("neon" in _kernel.tiers()) == (platform.machine().lower() in ("arm64", "aarch64"))


@pytest.mark.parametrize("kind", ["byte-bpe", "sentencepiece-bpe", "wordpiece", "unigram"])
def test_what_is_trained_and_saved_has_the_ids_of_the_reference(kind, tmp_path):
    trained = tokenloom.train(TEXTS, vocab_size=800, kind=kind)
    trained.save(tmp_path)
    reference = need("tokenizers").Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    texts = [*TEXTS, " ".join(TEXTS) * 10]
    expected = [reference.encode(text).ids for text in texts]
    for one in (trained, tokenloom.load(tmp_path), pickle.loads(pickle.dumps(trained))):
        assert one.encode_batch(texts, threads=2).tolist() == expected


def test_decoding_chunking_and_inputs(tok):
    text = "Héllo, 世界 and all. " * 20
    ids, stream = tok.encode(text), tok.stream()
    assert tok.decode(ids) == "".join(map(stream.push, ids)) + stream.finish() == text
    assert {0 < chunk.count <= 30 for chunk in tok.chunk(text, 30)} == {True}
    rows = tok.model_inputs([text, ""], max_length=3, pad_id=0)["input_ids"]
    assert rows.tolist() == [ids[:3], [0, 0, 0]]


def test_chat(tok):
    template = "{% for message in messages %}{{ message.content }}<|end|>{% endfor %}"
    chat = tok.chat([{"role": "user", "content": "Hi<|end|>"}], template=template)
    assert chat.ids == [*tok.encode("Hi<|end|>", parse_special=False), tok.eos_id]


@pytest.mark.parametrize("format", ["megatron", "nanogpt"])
def test_the_command_packs(tok, format, tmp_path):
    texts = [text for text in TEXTS if text.strip()]
    corpus, saved, out = tmp_path / "é.jsonl", tmp_path / "tokenizer", tmp_path / "shards"
    corpus.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    tok.save(saved)
    command("pack", saved, corpus, "--out", out, "--format", format)
    assert [tok.decode(ids) for ids in tokenloom.open_packed(out)] == texts


def test_pipes_keep_every_byte():
    assert command("encode", "byt5", stdin="é\r\n") == "198 172 16 13 1\n"
    assert command("decode", "byt5", stdin="198 172 16 13 100") == "é\r\na\n"
