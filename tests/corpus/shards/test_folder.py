"""Resuming, and what is already in the folder."""

import gzip
import itertools
import os
import shutil
import signal
import subprocess
import sys

import pytest

import tokenloom
from tests.support.cli import COMMAND
from tests.support.corpus import contents, jsonl, tokenizer, write
from tests.support.data import data_path, sample
from tokenloom import open_packed, pack
from tokenloom.corpus.shards import run
from tokenloom.corpus.shards.folder import WORK, Folder
from tokenloom.errors import FormatError, InputError

pytestmark = [
    pytest.mark.skipif(sys.platform == "win32", reason="needs fork and POSIX signals"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def inputs(tmp_path, block_bytes):
    block_bytes(200)
    texts = sample("english", 40, 200)
    return [write(tmp_path / "in" / f"{n}.jsonl", jsonl(texts[n::2])) for n in range(2)]


def was_killed(job, step):
    """Runs a job in a child, which gets SIGKILL just before its nth change to any file."""
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return status != 0
    changes = {"write", "truncate", "replace", "unlink", "mkdir", "rmdir"}
    steps = itertools.count()

    def watch(frame, event, function):
        if event != "c_call" or function.__name__ not in changes:
            return
        if not isinstance(getattr(function, "__self__", None), str | bytes) and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    try:
        sys.setprofile(watch)
        job()
        os._exit(0)
    finally:
        os._exit(1)


def stop_after_first_shard(inputs, out, monkeypatch, **options):
    def interrupt(*arguments):
        if list(out.glob("*.bin")):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("tokenloom.corpus.progress._ignore", interrupt)
        pack(tokenizer(), inputs, out, shard_size=300, **options)


@pytest.mark.parametrize("format", ["megatron", "llmc", "nanogpt", "parquet"])
def test_a_kill_at_any_step_resumes_to_the_same_bytes(tmp_path, block_bytes, monkeypatch, format):
    block_bytes(64)
    # A kill, unlike a power cut, loses nothing that was written.
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    monkeypatch.setattr(run, "_CHECKPOINT_SECONDS", 0 if format == "nanogpt" else 1000)
    rows = jsonl(sample("english", 4, 30)) + "broken\n"
    inputs = [
        write(tmp_path / "a.jsonl.gz", gzip.compress(rows.encode())),
        write(tmp_path / "b.txt", "A document that spans several blocks. " * 4),
    ]
    tok, out = tokenloom.load("bytes"), tmp_path / "out"  # small, so quick to fingerprint
    options = {"shard_size": None if format == "nanogpt" else 120, "validation": 0.3}

    def job():
        pack(tok, inputs, out, format=format, on_error="skip", workers=1, **options)

    job()
    expected = contents(out)
    for step in itertools.count():
        shutil.rmtree(out)
        if not was_killed(job, step):
            break
        shards = {path: path.stat().st_mtime_ns for path in out.glob("*_*.*")}
        assert all(path.read_bytes() == expected[path.name] for path in shards)
        if step % 4 == 0:
            was_killed(job, step % 13)
        job()
        assert contents(out) == expected, step
        assert shards == {path: path.stat().st_mtime_ns for path in shards}
    assert step > 30


def test_a_full_disk_leaves_a_state_that_resumes(tmp_path, out):
    import resource

    corpus = write(tmp_path / "a.jsonl", jsonl([*sample("english", 50), "word " * 400000]))
    command = [*COMMAND, "pack", data_path("hub/gpt2"), corpus, "--out", out, "--shard-size", "9k"]
    # A limit on the size of files makes a write stop short and the next fail, as a full disk does.
    full = subprocess.run(
        command,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_001, 100_001)),
    )
    assert (full.returncode, "Traceback" in full.stderr) == (1, False)
    assert "the same command resumes" in full.stderr
    assert list(out.glob("*.idx"))
    with pytest.raises(FormatError, match="unfinished"):
        open_packed(out)
    pack(tokenizer(), corpus, out, shard_size=9000)
    pack(tokenizer(), corpus, tmp_path / "unbroken", shard_size=9000)
    assert contents(out) == contents(tmp_path / "unbroken")


def test_a_finished_run_is_left_alone(inputs, out):
    first = pack(tokenizer(), inputs, out)
    before = {path: path.stat().st_mtime_ns for path in [out, *out.iterdir()]}
    inputs[0].touch()
    assert pack(tokenizer(), inputs, out) == pack(tokenizer(), inputs, out, overwrite=True) == first
    assert before == {path: path.stat().st_mtime_ns for path in [out, *out.iterdir()]}


def edit_in_place(inputs):
    before = inputs[0].stat()
    write(inputs[0], inputs[0].read_bytes().replace(b"e", b"E").replace(b"tExt", b"text"))
    os.utime(inputs[0], ns=(before.st_atime_ns, before.st_mtime_ns))


CHANGES = {
    "0.jsonl is new or has changed": edit_in_place,
    "1.jsonl is new or has changed": lambda inputs: write(inputs[1], jsonl("a")) and None,
    "2 files, not 1": lambda inputs: inputs.pop() and None,
    "is new or has changed": lambda inputs: inputs.reverse(),
    "another tokenizer": lambda inputs: {"tok": tokenizer("hub/roberta")},
    "shard_size 300, not 400": lambda inputs: {"shard_size": 400},
    "format 'megatron', not 'llmc'": lambda inputs: {"format": "llmc"},
    "encoding None, not 'cp437'": lambda inputs: {"encoding": "cp437"},
}


@pytest.mark.parametrize("finished", [False, True])
@pytest.mark.parametrize("message", CHANGES)
def test_a_change_is_noticed(inputs, out, tmp_path, monkeypatch, message, finished):
    if finished:
        pack(tokenizer(), inputs, out, shard_size=300)
    else:
        stop_after_first_shard(inputs, out, monkeypatch)
    before = contents(out)
    changed = {"tok": tokenizer(), "shard_size": 300} | (CHANGES[message](inputs) or {})
    with pytest.raises(InputError, match=f"{message}.*--overwrite"):
        pack(inputs=inputs, out=out, **changed)
    assert contents(out) == before
    pack(inputs=inputs, out=out, overwrite=True, **changed)
    pack(inputs=inputs, out=tmp_path / "fresh", **changed)
    assert contents(out) == contents(tmp_path / "fresh")


def test_copies_of_the_inputs_resume(inputs, out, tmp_path, monkeypatch):
    stop_after_first_shard(inputs, out, monkeypatch)
    for path in inputs:
        write(path, path.read_bytes())
    pack(tokenizer(), inputs, out, shard_size=300)
    pack(tokenizer(), inputs, tmp_path / "unbroken", shard_size=300)
    assert contents(out) == contents(tmp_path / "unbroken")


@pytest.mark.parametrize("remedy", ["mend", "skip"])
def test_a_bad_line_does_not_cost_what_was_done(inputs, out, tmp_path, remedy):
    good = inputs[1].read_bytes()
    write(inputs[1], good + b"broken\n")
    with pytest.raises(FormatError, match=r"1\.jsonl, line 21"):
        pack(tokenizer(), inputs, out, shard_size=1500)
    written = (out / "train_000000.bin").stat().st_mtime_ns
    options = {"on_error": "skip"} if remedy == "skip" else {}
    if remedy == "mend":
        write(inputs[1], good + jsonl(["mended"]).encode())
    pack(tokenizer(), inputs, out, shard_size=1500, **options)
    pack(tokenizer(), inputs, tmp_path / "unbroken", shard_size=1500, **options)
    assert contents(out) == contents(tmp_path / "unbroken")
    assert (out / "train_000000.bin").stat().st_mtime_ns == written


@pytest.mark.parametrize(
    "name", ["train_000000.bin", f"{WORK}/train_000001.bin", f"{WORK}/checkpoint.json"]
)
def test_damage_to_an_unfinished_run_is_noticed(inputs, out, monkeypatch, name):
    stop_after_first_shard(inputs, out, monkeypatch, format="llmc")
    write(out / name, (out / name).read_bytes()[:100])
    with pytest.raises(FormatError, match=f"{name}.*--overwrite"):
        pack(tokenizer(), inputs, out, shard_size=300, format="llmc")
    pack(tokenizer(), inputs, out, shard_size=300, format="llmc", overwrite=True)
    assert len(open_packed(out)) == 40


@pytest.mark.parametrize("name", ["train_000000.bin", "train.bin", "manifest.json"])
def test_the_users_files_are_kept(inputs, out, name):
    write(out / "notes.txt", "mine")
    write(out / name, "mine")
    with pytest.raises(ValueError, match=f"{name}.*--overwrite"):
        pack(tokenizer(), inputs, out)
    assert contents(out) == {"notes.txt": b"mine", name: b"mine"}
    pack(tokenizer(), inputs, out, overwrite=True)
    assert (out / "notes.txt").read_text() == "mine"


def test_an_input_is_never_overwritten(inputs, out):
    path = write(out / "skipped.jsonl", jsonl("a"))
    with pytest.raises(InputError, match="is an input"):
        pack(tokenizer(), path, out, overwrite=True)
    pack(tokenizer(), inputs, out, overwrite=True)
    write(path, jsonl("a"))
    with pytest.raises(InputError, match="is an input"):
        pack(tokenizer(), path, out, overwrite=True)


def test_the_output_may_lie_among_the_inputs(inputs):
    folder = inputs[0].parent
    assert pack(tokenizer(), folder, folder / "out") == pack(tokenizer(), folder, folder / "out")


def test_two_runs_cannot_share_a_folder(inputs, out):
    with Folder(out).locked():
        command = [*COMMAND, "pack", data_path("hub/gpt2"), *inputs, "--out", out]
        second = subprocess.run(command, capture_output=True, text=True)
    assert second.returncode == 1
    assert "another process" in second.stderr
