import hashlib
import random
from functools import partial

import pytest

import tokenloom
from tests.support.data import data_path, need
from tests.support.samples import as_windows_saves, assert_same_ids, rank_file, texts
from tests.support.specs import load_spec
from tokenloom.errors import FormatError, InputError
from tokenloom.formats.tiktoken import rank_files
from tokenloom.formats.tiktoken.registry import OPENAI_NAMES, known_encodings
from tokenloom.spec import serialization
from tools.format_references import openai_definition, tiktoken_encoding


@pytest.mark.parametrize(
    "name", ["r50k_base", "p50k_base", "cl100k_base", "o200k_base", "llama3", "llama4"]
)
def test_published_files(name):
    need("tiktoken")
    path = data_path(f"native/{name}.tiktoken")
    reference, tokenizer = tiktoken_encoding(path), tokenloom.load(path)
    inputs = [*texts(), " a".join(sorted(reference.special_tokens_set))]
    assert_same_ids(tokenizer.encode, partial(reference.encode, allowed_special="all"), inputs)
    assert tokenizer.vocab_size == reference.n_vocab
    for ids in map(tokenizer.encode, inputs):
        assert tokenizer.decode(ids[1:]) == reference.decode(ids[1:])


def test_any_order_of_ranks(tmp_path):
    need("tiktoken")
    for seed in range(30):
        seeded = random.Random(seed)
        words = ["".join(seeded.choices("abc", k=seeded.randint(2, 5))) for _ in range(40)]
        (path := tmp_path / "ranks").write_bytes(rank_file(*map(str.encode, dict.fromkeys(words))))
        inputs = ["".join(seeded.choices("aabbc ", k=40)) for _ in range(30)]
        ours = tokenloom.load(path, pattern=r"\S+")
        assert_same_ids(ours.encode, tiktoken_encoding(path, r"\S+").encode, inputs)


@pytest.mark.parametrize("name", [name for name in OPENAI_NAMES if name != "gpt2"])
def test_the_table_of_encodings_is_tiktokens(name):
    need("tiktoken")
    ours, theirs = known_encodings()[name], openai_definition(name)
    assert (ours.address, ours.sha256) == theirs["mergeable_ranks"]
    assert (ours.pattern, ours.special_tokens) == (theirs["pat_str"], theirs["special_tokens"])


def test_a_name_is_found_in_tiktokens_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))
    key = hashlib.sha1(known_encodings()["p50k_edit"].address.encode()).hexdigest()
    (tmp_path / key).write_bytes(data_path("native/p50k_base.tiktoken").read_bytes())
    assert tokenloom.load("p50k_edit").encode("Hello<|fim_prefix|>") == [15496, 50281]


def test_a_published_file_is_recognised_however_it_was_saved(tmp_path):
    original = data_path("native/r50k_base.tiktoken")
    (copy := tmp_path / "ranks").write_bytes(as_windows_saves(original.read_bytes()))
    assert serialization.dumps(load_spec(original)) == serialization.dumps(load_spec(copy))


def test_an_unknown_file_is_never_guessed(tmp_path):
    (path := tmp_path / "mine").write_bytes(rank_file(b"ab"))
    with pytest.raises(InputError, match=r"mine: .*pass pattern="):
        load_spec(path)
    with pytest.raises(InputError, match="has the id 256 of b'ab'"):
        load_spec(path, pattern=".", special_tokens={"<x>": 256})
    tokenizer = tokenloom.load(path, pattern=r"\S+", special_tokens={"<x>": 300})
    assert tokenizer.encode("ab c<x>") == [256, 99, 300]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b"YWI=", "line 257"),
        (b"YW!= 256", "line 257"),
        (b"YWI= -1", "line 257"),
        (b"YWI 256", "not valid base64"),
        (b"YWI= 5", "duplicate id"),
        (b"YQ== 256", "b'a' is listed twice"),
        (b"YWI= 99999999999", "ids must be"),
    ],
)
def test_damaged_files(line, message):
    with pytest.raises(FormatError, match=f"^ranks: .*{message}"):
        rank_files.read(rank_file() + line, "ranks", pattern=".")


def test_ranks_that_imply_too_many_merges(tmp_path):
    runs = (b"%b %d\n" % (b"YWFh" * size, size) for size in range(1, 2100))
    (tmp_path / "runs").write_bytes(b"".join(runs))
    with pytest.raises(FormatError, match="runs: its tokens imply more merges than the limit"):
        load_spec(tmp_path / "runs", pattern=".")
