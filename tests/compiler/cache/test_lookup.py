import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from random import Random

import numpy as np
import pytest

import tokenloom
from tests.support.data import data_path, sample
from tests.support.random_tokenizers import random_tokenizer
from tokenloom.compiler.cache import folder
from tokenloom.compiler.cache.entry import Entry
from tools.fuzz import samples

TEXT = "Hello  wörld, 你好 <s> 12345 [CLS]\n"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENLOOM_COMPILED_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def bert(tmp_path):
    (tmp_path / "bert").mkdir()
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copyfile(data_path("hub/bert") / name, tmp_path / "bert" / name)
    return tmp_path / "bert"


def is_mapped(tok):
    return isinstance(tok._cached.compiled, Entry)


def results(tok, texts):
    def outcome(text, **options):
        try:
            batch = tok.encode_batch([text], offsets=True, **options)
        except tokenloom.TokenloomError as error:
            return str(error)
        return batch.tolist(), batch.offsets.tolist(), tok.decode(batch.ids, skip_invalid=True)

    return [(outcome(text), outcome(text, parse_special=False)) for text in texts]


def check_twice(source, texts):
    first, second = tokenloom.load(source), tokenloom.load(source)
    assert (is_mapped(first), is_mapped(second)) == (False, True)
    assert results(second, texts) == results(first, texts)
    assert pickle.dumps(second) == pickle.dumps(first)


@pytest.mark.parametrize(
    "name", ["hub/gpt2", "hub/bert", "hub/roberta", "hub/t5", "hub/t5/spiece.model"]
)
def test_a_real_tokenizer_is_the_same_from_the_cache(cache, name):
    check_twice(data_path(name), [TEXT, *sample("multilingual", 20, 500)])


def test_so_is_a_built_in_one(cache):
    check_twice("byt5", [TEXT])


def test_so_is_every_kind_of_stage_and_model(cache, tmp_path):
    for seed in range(150):
        made = random_tokenizer(seed)
        (tmp_path / f"{seed}.json").write_text(made.json, encoding="utf-8")
        check_twice(tmp_path / f"{seed}.json", made.texts(5))
    for number, data in enumerate([*samples.sentencepiece_models(), *samples.gguf_files()]):
        (tmp_path / f"{number}.model").write_bytes(data)
        check_twice(tmp_path / f"{number}.model", [TEXT, "ab ba  aab"])


def rewrite(path, old, new):
    """Keeps the file's size and time."""
    status, data = path.stat(), path.read_bytes()
    assert old in data
    path.write_bytes(data.replace(old, new))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def test_a_changed_byte_a_new_file_and_an_option_all_count(cache, bert):
    assert tokenloom.load(bert).encode("hello") == [101, 7592, 102]
    rewrite(bert / "tokenizer.json", b'"hello"', b'"hellq"')
    assert tokenloom.load(bert).encode("hellq") == [101, 7592, 102]
    assert tokenloom.load(bert).chat_template is None
    (bert / "chat_template.jinja").write_text("one")
    assert tokenloom.load(bert).chat_template == "one"
    rewrite(bert / "chat_template.jinja", b"one", b"two")
    assert tokenloom.load(bert).chat_template == "two"
    assert tokenloom.load("byt5").encode("") == [1]
    assert tokenloom.load("byt5", add_eos=False).encode("") == []


def test_of_a_gguf_file_only_the_metadata_counts(cache, tmp_path):
    path = tmp_path / "model.gguf"
    path.write_bytes(samples.gguf_files()[0] + b"some weights")
    piece = tokenloom.load(path).id_to_token(1)
    rewrite(path, b"some weights", b"new  weights")
    assert is_mapped(tokenloom.load(path))
    rewrite(path, piece.encode(), b"~" * len(piece.encode()))
    assert tokenloom.load(path).id_to_token(1) == "~" * len(piece.encode())


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="there are no named pipes")
def test_a_pipe_is_not_cached(cache, bert, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(pipe.write_bytes, (bert / "tokenizer.json").read_bytes())
        assert tokenloom.load(pipe).encode("hello") == [101, 7592, 102]
    assert not cache.exists()


def test_a_damaged_entry_is_replaced(cache, bert):
    expected = tokenloom.load(bert).encode(TEXT)
    (path,) = cache.iterdir()
    whole, random = path.read_bytes(), Random(0)
    places = [0, 20, 64, 130, len(whole) - 1, *random.sample(range(len(whole)), 3)]
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in places]
    for damaged in [b"", whole[:64], whole[:-1], whole + b"x", *flipped]:
        path.write_bytes(damaged)
        tok = tokenloom.load(bert)
        assert not is_mapped(tok)
        assert tok.encode(TEXT) == expected
    assert is_mapped(tokenloom.load(bert))


def test_an_entry_under_the_name_of_another_is_not_used(cache):
    tokenloom.load("bytes")
    (one,) = cache.iterdir()
    expected = tokenloom.load("byt5").encode("a")
    (other,) = set(cache.iterdir()) - {one}
    one.replace(other)
    assert tokenloom.load("byt5").encode("a") == expected


@pytest.mark.skipif(not hasattr(os, "getuid"), reason="permissions work otherwise")
def test_it_is_private_and_trusts_no_file_that_others_can_write(cache):
    tokenloom.load("bytes")
    (path,) = cache.iterdir()
    assert (cache.stat().st_mode & 0o777, path.stat().st_mode & 0o777) == (0o700, 0o600)
    path.chmod(0o666)
    assert not is_mapped(tokenloom.load("bytes"))


def test_a_folder_that_cannot_be_written_is_no_error(cache):
    cache.write_text("a file")
    assert pickle.loads(pickle.dumps(tokenloom.load("bytes"))).encode("a") == [1, 97, 2]


def run(script, *arguments):
    command = [sys.executable, "-c", f"import sys, tokenloom\n{script}", *map(str, arguments)]
    return subprocess.check_output(command, text=True).split()


@pytest.mark.skipif(sys.platform == "win32", reason="there are no limits on the size of a file")
def test_a_full_disk_leaves_nothing_behind(cache, bert):
    script = """
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
print(*tokenloom.load(sys.argv[1]).encode("hello"))
"""
    assert run(script, bert) == ["101", "7592", "102"]
    assert list(cache.iterdir()) == []


def test_writers_at_once_leave_one_whole_entry(cache, bert):
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda _: tokenloom.load(bert).encode("hello"), range(8))
        assert list(found) == [[101, 7592, 102]] * 8
    assert len(list(cache.iterdir())) == 1
    assert is_mapped(tokenloom.load(bert))


def test_the_least_recently_used_entry_goes_and_no_other_file(cache, monkeypatch):
    tokenloom.load("bytes")
    (used,) = cache.iterdir()
    tokenloom.load("byt5")
    (unused,) = set(cache.iterdir()) - {used}
    (cache / "notes.txt").write_text("mine")
    for path in cache.iterdir():
        os.utime(path, (0, 0))
    tok = tokenloom.load("bytes")
    monkeypatch.setattr(folder, "MOST_BYTES", 2 * used.stat().st_size + 1000)
    tokenloom.load("bytes", add_bos=False)
    assert (used.exists(), unused.exists(), (cache / "notes.txt").exists()) == (True, False, True)
    shutil.rmtree(cache)
    assert tok.encode("a") == [1, 97, 2]


def test_the_pickle_of_a_loaded_tokenizer_is_mapped(cache, bert):
    pickled = pickle.dumps(tokenloom.load(bert))
    assert is_mapped(pickle.loads(pickled))
    shutil.rmtree(cache)
    assert not is_mapped(pickle.loads(pickled))
    assert is_mapped(tok := pickle.loads(pickled))
    assert tok.encode("hello") == [101, 7592, 102]


def test_a_pickle_gets_no_entry_that_has_since_been_replaced(cache, bert):
    old = tokenloom.load(bert)
    rewrite(bert / "tokenizer.json", b'"hello"', b'"hellq"')
    tokenloom.load(bert)
    assert pickle.loads(pickle.dumps(old)).encode("hello") == [101, 7592, 102]


def test_nothing_that_was_made_in_memory_is_kept(cache):
    loaded = tokenloom.load("bytes")
    before = {path: path.read_bytes() for path in cache.iterdir()}
    loaded.encode("a secret")
    trained = tokenloom.train(["a secret"] * 3, vocab_size=260)
    for tok in trained, loaded.with_tokens(["secret"]), loaded.from_json(loaded.to_json()):
        assert pickle.loads(pickle.dumps(tok)).encode("secret") == tok.encode("secret")
    assert {path: path.read_bytes() for path in cache.iterdir()} == before


def test_a_cached_tokenizer_needs_neither_numpy_nor_a_reader(cache, bert, tmp_path):
    (tmp_path / "pickled").write_bytes(pickle.dumps(tokenloom.load(bert)))
    script = """
import pickle
for tok in tokenloom.load(sys.argv[1]), pickle.load(open(sys.argv[2], "rb")):
    print(*tok.encode("hello"), tok.count("hello"))
heavy = ("numpy", "msgspec", "tokenloom.formats", "tokenloom.spec", "tokenloom.regex")
print(*[name for name in sys.modules if name.startswith(heavy)])
"""
    assert run(script, bert, tmp_path / "pickled") == ["101", "7592", "102", "3"] * 2


def test_every_file_that_loading_opens_is_observed(cache):
    script = """
from pathlib import Path
opened = set()
sys.addaudithook(lambda event, given: event == "open" and opened.add(str(given[0])))
for source in sys.argv[1:]:
    tokenloom.load(source)
    read = {path for path in opened if path.startswith(source)}
    observed = {path for path, *_ in tokenloom.load(source)._cached.compiled._observed}
    print(len(read) > 1 and read == observed)
"""
    assert run(script, data_path("hub/roberta"), data_path("hub/t5")) == ["True", "True"]


def test_the_arrays_of_a_mapped_spec_are_not_copied(cache):
    tokenloom.load(data_path("hub/gpt2"))
    entry = tokenloom.load(data_path("hub/gpt2"))._cached.compiled
    assert np.shares_memory(entry.spec.model.merges, np.frombuffer(entry._arrays[0], np.uint8))
