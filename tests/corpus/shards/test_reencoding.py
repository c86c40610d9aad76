"""Reruns on folders that release 0.1.0 wrote, whose fingerprints cannot be computed any more."""

import json
import random
import shutil
from pathlib import Path

import pytest

import tokenloom
from tests.support.cli import run
from tests.support.corpus import contents, jsonl, tokenizer, write
from tests.support.data import sample
from tokenloom import open_packed, pack
from tokenloom.corpus.pieces import Piece
from tokenloom.corpus.shards.layouts import Parquet
from tokenloom.errors import FormatError, InputError

pytestmark = pytest.mark.filterwarnings("ignore:.*llm.c")

RELEASED = Path(__file__).parents[1] / "packed-by-0.1.0"
CORPUS = RELEASED / "corpus.jsonl"
OPTIONS = {
    "megatron": {"shard_size": 20},
    "llmc": {"format": "llmc", "shard_size": 30},
    "parquet": {"format": "parquet", "shard_size": 20},
}


@pytest.fixture
def released(tmp_path):
    return lambda name: shutil.copytree(RELEASED / name, tmp_path / name)


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in [folder, *folder.rglob("*")]}


@pytest.mark.parametrize("name", OPTIONS)
@pytest.mark.parametrize("overwrite", [False, True])
def test_it_is_the_same_run_and_is_left_alone(released, name, overwrite):
    out = released(name)
    before = stamps(out)
    manifest = pack(tokenizer(), CORPUS, out, overwrite=overwrite, **OPTIONS[name])
    assert manifest == open_packed(out).manifest
    assert stamps(out) == before
    assert run("verify", out).status == 0


@pytest.mark.parametrize("name", ["megatron", "llmc"])  # Parquet's bytes are pyarrow's
def test_the_shards_are_still_what_it_wrote(tmp_path, name):
    manifest = pack(tokenizer(), CORPUS, tmp_path, **OPTIONS[name])
    assert manifest.shards == open_packed(RELEASED / name).manifest.shards


def test_a_split_by_position_is_named_and_still_opens(released):
    out = released("nanogpt")
    before = stamps(out)
    with pytest.raises(InputError, match="validation split by position"):
        pack(tokenizer(), CORPUS, out, format="nanogpt", validation=0.3)
    assert stamps(out) == before
    assert run("verify", out).status == 0
    assert len(open_packed(out)) + len(open_packed(out, split="val")) == 6


def test_a_token_that_the_corpus_lacks_makes_no_difference(released):
    tok = tokenizer().with_tokens(["<|new|>"], special=True)
    assert pack(tok, CORPUS, released("megatron"), shard_size=20).recipe.vocab_size == 50257


@pytest.mark.parametrize("name", OPTIONS)
def test_other_ids_are_named(released, name):
    out, tok = released(name), tokenizer().with_tokens(["rushes"])
    before, last = stamps(out), len(open_packed(out)) - 1
    with pytest.raises(InputError, match=rf"train document {last}, from .*corpus\.jsonl"):
        pack(tok, CORPUS, out, **OPTIONS[name])
    assert stamps(out) == before
    pack(tok, CORPUS, out, overwrite=True, **OPTIONS[name])
    assert open_packed(out)[-1][-1] == tok.token_to_id("rushes")


def test_an_opening_that_was_left_out_is_named(released):
    out, tok = released("whisper"), tokenizer("hub/whisper")
    with pytest.raises(InputError, match=f"bos None, not {tok.encode('')[0]} .--no-add-bos"):
        pack(tok, CORPUS, out)
    assert pack(tok, CORPUS, out, add_bos=False).documents == 6


def test_damage_is_not_taken_for_other_ids(released):
    out = released("megatron")
    write(out / "train_000000.bin", (out / "train_000000.bin").read_bytes()[::-1])
    with pytest.raises(FormatError, match="does not match its checksum"):
        pack(tokenizer(), CORPUS, out, shard_size=20)


def test_an_unfinished_run_is_refused_untouched_or_replaced(released):
    out = released("unfinished")
    before = {path: path.read_bytes() for path in out.rglob("*.*") if path.is_file()}
    with pytest.raises(InputError, match="unfinished run of another version"):
        pack(tokenizer(), CORPUS, out, shard_size=20)
    assert before == {path: path.read_bytes() for path in before}
    pack(tokenizer(), CORPUS, out, format="nanogpt", overwrite=True)
    assert set(contents(out)) == {"manifest.json", "train.bin", "train.ends"}


@pytest.mark.parametrize("format", [*OPTIONS, "nanogpt"])
@pytest.mark.parametrize("seed", range(3))
def test_any_change_to_what_is_read_is_found(tmp_path, monkeypatch, block_bytes, format, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(Parquet, "_ROW_GROUP_TOKENS", 70)
    block_bytes(rng.randrange(20, 300))
    texts = [f"{number} {text}" for number, text in enumerate(sample("english", 12, 60))]
    inputs = [write(tmp_path / "a.txt", " ".join(texts)), write(tmp_path / "b.jsonl", jsonl(texts))]
    tok, out = tokenloom.load("bytes"), tmp_path / "out"
    options = {"format": format, "shard_size": rng.randrange(40, 400)}
    pack(tok, inputs, out, **options)
    manifest = json.loads((out / "manifest.json").read_text())
    del manifest["recipe"]["rules"]
    write(out / "manifest.json", json.dumps(manifest))
    assert pack(tok, inputs, out, **options).documents == 13

    chosen, encode = rng.choice(texts), Piece.encode
    changes = [
        {chosen: [chosen[:-1]]},
        {chosen: [chosen[:-1] + "¤"]},
        {chosen: [chosen[:9], chosen[9:]]},
        {texts[-1]: []},
        {texts[-1]: [texts[-1], ""]},
    ]
    for change in changes:

        def encode_changed(piece, *arguments, change=change, **options):
            if piece.file.endswith(".jsonl"):
                rows = piece.content.parse()
                read = (text if isinstance(text, str) else text.decode() for text in rows.texts)
                rows.texts = [new for text in read for new in change.get(text, [text])]
                piece = Piece(piece.file, rows)
            return encode(piece, *arguments, **options)

        monkeypatch.setattr(Piece, "encode", encode_changed)
        with pytest.raises(InputError, match=r"b\.jsonl, now gets other ids|give 12 documents"):
            pack(tok, inputs, out, **options)
