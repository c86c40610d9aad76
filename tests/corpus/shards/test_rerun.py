"""Resuming, and what is already in the folder."""

import errno
import gzip
import itertools
import math
import os
import shutil
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

import tokenloom
from tests.support.cli import COMMAND
from tests.support.cli import run as run_command
from tests.support.corpus import contents, jsonl, parquet, tokenizer, write
from tests.support.data import data_path, sample
from tokenloom import open_packed, pack
from tokenloom.corpus.pieces import Piece
from tokenloom.corpus.progress import Progress
from tokenloom.corpus.shards import run
from tokenloom.corpus.shards.folder import WORK, Folder
from tokenloom.corpus.storage import storage_path
from tokenloom.errors import AccessError, FormatError, InputError

pytestmark = [
    pytest.mark.skipif(sys.platform == "win32", reason="needs fork and POSIX signals"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
    pytest.mark.filterwarnings("ignore:.*llm.c"),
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
        patch.setattr(Progress, "advance", interrupt)
        pack(tokenizer(), inputs, out, shard_size=300, workers=1, **options)


@pytest.fixture
def frequent_checkpoints(monkeypatch):
    monkeypatch.setattr(run, "_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(run, "_SHARE_FOR_CHECKPOINTS", math.inf)


@pytest.fixture
def encoded(monkeypatch):
    """The names of the files that are encoded, in whole or in part."""
    names, encode = set(), Piece.encode

    def spy(piece, *arguments, **options):
        names.add(Path(piece.file).name)
        return encode(piece, *arguments, **options)

    monkeypatch.setattr(Piece, "encode", spy)
    return names


@pytest.mark.parametrize("format", ["megatron", "llmc", "nanogpt", "parquet"])
def test_a_kill_at_any_step_resumes_to_the_same_bytes(tmp_path, block_bytes, monkeypatch, format):
    block_bytes(64)
    # A kill, unlike a power cut, loses nothing that was written.
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    monkeypatch.setattr(run, "_CHECKPOINT_SECONDS", 0 if format == "nanogpt" else 1000)
    monkeypatch.setattr(run, "_SHARE_FOR_CHECKPOINTS", math.inf if format != "llmc" else 1e-9)
    rows = jsonl(sample("english", 4, 30)) + "broken\n"
    inputs = [
        write(tmp_path / "a.jsonl.gz", gzip.compress(rows.encode())),
        write(tmp_path / "b.txt", "A document that spans several blocks. " * 4),
        write(tmp_path / "c.jsonl", jsonl([" " * 70, "b"]) + " " * 70 + "broken\n" + jsonl("c")),
    ]
    tok, out = tokenloom.load("bytes"), tmp_path / "out"  # small, so quick to fingerprint
    options = {"shard_size": None if format == "nanogpt" else 120, "validation": 0.3}
    options["shuffle"] = format == "megatron"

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


@pytest.mark.parametrize("count", [51, 52], ids=["in a shard", "in a part"])
def test_a_full_disk_leaves_a_state_that_resumes(tmp_path, out, count):
    import resource

    texts = [*sample("english", 50), "word " * 40000, "more " * 400000]
    corpus = [write(tmp_path / f"{n}.txt", text) for n, text in enumerate(texts[:count])]
    command = [*COMMAND, "pack", data_path("hub/gpt2"), *corpus, "--out", out]
    # A limit on the size of files makes a write stop short and the next fail, as a full disk does.
    full = subprocess.run(
        command,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_001, 100_001)),
    )
    assert (full.returncode, "Traceback" in full.stderr) == (1, False)
    assert "the same command resumes" in full.stderr
    assert list(contents(out)) == [WORK]
    with pytest.raises(FormatError, match="unfinished"):
        open_packed(out)
    pack(tokenizer(), corpus, out)
    pack(tokenizer(), corpus, tmp_path / "unbroken")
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
    "no shuffle, not a shuffle with seed 0": lambda inputs: {"shuffle": True},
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
def test_a_bad_line_does_not_cost_what_was_done(
    inputs, out, tmp_path, remedy, frequent_checkpoints, encoded
):
    good = inputs[1].read_bytes()
    write(inputs[1], good + b"broken\n")
    with pytest.raises(FormatError, match=r"1\.jsonl, line 21"):
        pack(tokenizer(), inputs, out, shard_size=1500)
    options = {"on_error": "skip"} if remedy == "skip" else {}
    if remedy == "mend":
        write(inputs[1], jsonl(["mended"]).encode() + good)
    encoded.clear()
    pack(tokenizer(), inputs, out, shard_size=1500, **options)
    assert "0.jsonl" not in encoded
    pack(tokenizer(), inputs, tmp_path / "unbroken", shard_size=1500, **options)
    assert contents(out) == contents(tmp_path / "unbroken")


def test_a_shuffle_is_never_kept_for_other_inputs(inputs, out, monkeypatch):
    def fail(*arguments):
        raise AccessError("the workers failed")

    with monkeypatch.context() as patch, pytest.raises(AccessError):
        patch.setattr(run, "plan_shards", fail)
        pack(tokenizer(), inputs, out, shuffle=True)
    with pytest.raises(InputError, match="2 files, not 1"):
        pack(tokenizer(), inputs[0], out, shuffle=True)


def test_a_file_that_grows_after_it_was_divided_is_named(inputs, out, monkeypatch):
    plan = run.plan_tasks

    def growing(*arguments):
        tasks = plan(*arguments)
        write(inputs[0], inputs[0].read_bytes() * 2)
        return tasks

    monkeypatch.setattr(run, "plan_tasks", growing)
    with pytest.raises(InputError, match=r"0\.jsonl has changed while"):
        pack(tokenizer(), inputs, out)


def test_a_stored_checkpoint_of_version_2_resumes(out, tmp_path, encoded):
    samples = Path(__file__).parents[1]
    shutil.copytree(samples / "unfinished-v2", out)
    job = partial(pack, tokenloom.load("bytes"), samples / "packed-by-0.1.0/corpus.jsonl")
    options = {"shard_size": 60, "shuffle": True, "validation": 0.3}
    resumed = job(out, **options)
    assert not encoded
    assert resumed.shards == job(tmp_path / "unbroken", **options).shards


DAMAGES = [lambda data: data[:100], lambda data: bytes(len(data))]


@pytest.mark.parametrize("name", ["train_000000.bin", f"{WORK}/checkpoint.json"])
@pytest.mark.parametrize("damage", DAMAGES)
def test_damage_to_an_unfinished_run_is_noticed(inputs, out, monkeypatch, name, damage):
    stop_after_first_shard(inputs, out, monkeypatch, format="llmc")
    write(out / name, damage((out / name).read_bytes()))
    with pytest.raises(FormatError, match=f"{name}.*--overwrite"):
        pack(tokenizer(), inputs, out, shard_size=300, format="llmc")
    pack(tokenizer(), inputs, out, shard_size=300, format="llmc", overwrite=True)
    assert len(open_packed(out)) == 40


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("damage", [*DAMAGES, None])
def test_only_parts_that_are_lost_are_encoded_again(
    inputs, out, tmp_path, monkeypatch, encoded, damage, shuffle
):
    """Parts are not synced, so this is what a power cut leaves."""
    stop_after_first_shard(inputs, out, monkeypatch, shuffle=shuffle)
    if damage:
        last = Folder(storage_path(out)).read_checkpoint().parts("train")[-1]
        path = out / WORK / "parts" / last.file.name
        write(path, damage(path.read_bytes()))
    encoded.clear()
    pack(tokenizer(), inputs, out, shard_size=300, shuffle=shuffle)
    assert len(encoded) == (0 if not damage else 2 if shuffle else 1)
    pack(tokenizer(), inputs, tmp_path / "unbroken", shard_size=300, shuffle=shuffle)
    assert contents(out) == contents(tmp_path / "unbroken")


def test_parts_are_removed_as_their_shards_are_recorded(
    inputs, out, monkeypatch, frequent_checkpoints
):
    counts = []
    monkeypatch.setattr(
        Progress, "advance", lambda *_: counts.append(len(list(out.rglob("parts/*"))))
    )
    shards = pack(tokenizer(), inputs, out, shard_size=100, workers=1).shards
    assert counts[-1] < counts[-len(shards)]


@pytest.mark.parametrize("name", ["train_000000.bin", "train.bin", "manifest.json"])
def test_the_users_files_are_kept(inputs, out, name):
    write(out / "notes.txt", "mine")
    write(out / name, "mine")
    with pytest.raises(ValueError, match=f"{name}.*--overwrite"):
        pack(tokenizer(), inputs, out)
    assert contents(out) == {"notes.txt": b"mine", name: b"mine"}
    outcome = run_command("pack", data_path("hub/gpt2"), *inputs, "--out", out, "--overwrite")
    is_needed = name != "train.bin"
    assert (outcome.status, f"{name} is named like a shard" in outcome.err) == (0, not is_needed)
    assert (out / "notes.txt").read_text() == "mine"
    assert ((out / name).read_bytes() != b"mine") == is_needed
    assert len(open_packed(out)) == 40


def test_overwriting_removes_the_old_runs_files_and_no_others(inputs, out):
    pack(tokenizer(), inputs, out, format="llmc", shard_size=300, validation=0.2)
    mine = dict.fromkeys(("val.bin", "train_000099.bin", "skipped.jsonl"), b"mine")
    for name, data in mine.items():
        write(out / name, data)
    with pytest.warns(UserWarning, match="named like a shard"):
        new = pack(tokenizer(), inputs, out, overwrite=True)
    assert set(contents(out)) == {"manifest.json", *mine, *(file.name for file in new.files)}
    assert mine.items() <= contents(out).items()


@pytest.mark.parametrize("failure", ["at once", "late"])
def test_a_failed_overwrite_keeps_the_old_run(
    inputs, out, tmp_path, failure, frequent_checkpoints, encoded
):
    old = pack(tokenizer(), inputs, out, shard_size=500)
    before = contents(out)
    more = [*inputs, write(tmp_path / "c.jsonl", "broken\n")]
    options = {"shard_size": 300, "field": "txet" if failure == "at once" else "text"}
    with pytest.raises(FormatError):
        pack(tokenizer(), more, out, overwrite=True, **options)
    assert pack(tokenizer(), inputs, out, shard_size=500) == old
    assert contents(out) == before | ({WORK: False} if failure == "late" else {})
    if failure == "late":  # what it had done is not done again
        encoded.clear()
        pack(tokenizer(), more, out, overwrite=True, on_error="skip", **options)
        assert encoded == {"c.jsonl"}
        assert (len(open_packed(out)), WORK in contents(out)) == (40, False)


def test_a_failed_overwrite_keeps_an_unfinished_run(inputs, out, monkeypatch):
    stop_after_first_shard(inputs, out, monkeypatch)
    written = (out / "train_000000.bin").stat().st_mtime_ns
    with pytest.raises(FormatError, match="txet"):
        pack(tokenizer(), inputs, out, field="txet", overwrite=True)
    assert pack(tokenizer(), inputs, out, shard_size=300).documents == 40
    assert (out / "train_000000.bin").stat().st_mtime_ns == written


@pytest.mark.parametrize("then", ["the same", "the old", "a third"])
def test_a_kill_at_any_step_of_an_overwrite_loses_neither_run(tmp_path, monkeypatch, then):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    corpus = write(tmp_path / "a.jsonl", jsonl(sample("english", 4, 30)))
    tok, out = tokenloom.load("bytes"), tmp_path / "out"
    runs = {
        "the old": {"format": "llmc", "shard_size": 50},
        "the same": {"shard_size": 50},
        "a third": {"format": "nanogpt"},
    }

    def job(name, folder=out):
        pack(tok, corpus, folder, overwrite=True, workers=1, **runs[name])
        return contents(folder)

    whole = {name: job(name, tmp_path / name) for name in runs}
    for step in itertools.count():
        shutil.rmtree(out, ignore_errors=True)
        shutil.copytree(tmp_path / "the old", out)
        if not was_killed(lambda: job("the same"), step):
            break
        found = {name: data for name, data in contents(out).items() if name != WORK}
        if "manifest.json" in found:
            assert found in (whole["the old"], whole["the same"]), step
        else:
            waiting = {path.read_bytes() for path in out.rglob("*") if path.is_file()}
            assert waiting >= set(whole["the same"].values()), step
        after = job(then)
        if then == "the old":  # that may leave the unfinished replacement to be resumed
            after.pop(WORK, None)
        assert after == whole[then], step
    assert step > 30


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_finished_run_is_on_the_disk(inputs, out, monkeypatch, overwrite):
    """Each file is synced before it gets its name, and each folder after its last change."""
    write(inputs[1], inputs[1].read_bytes() + b"broken\n")
    out /= "deeper"
    if overwrite:
        pack(tokenizer(), inputs[0], out, format="llmc")
    synced, rename = {}, Path.replace

    def sync(descriptor):
        status = os.fstat(descriptor)
        is_folder = stat.S_ISDIR(status.st_mode)
        names = is_folder and {entry.name for entry in os.scandir(descriptor)}
        synced[status.st_ino] = names if is_folder else status.st_size

    def checked_rename(path, target):
        assert synced[path.stat().st_ino] == path.stat().st_size
        if target == out / "manifest.json":
            assert synced[out.stat().st_ino] == set(contents(out))
        return rename(path, target)

    monkeypatch.setattr(os, "fsync", sync)
    monkeypatch.setattr(Path, "replace", checked_rename)
    options = {"shard_size": 900, "on_error": "skip", "workers": 1}
    pack(tokenizer(), inputs, out, overwrite=overwrite, **options)
    assert synced[out.stat().st_ino] == {WORK, *contents(out)}
    if not overwrite:
        assert all(path.name in synced[path.parent.stat().st_ino] for path in (out, out.parent))


@pytest.mark.parametrize("name", ["train_000001.bin", "train_000000.idx"])
def test_a_rerun_notices_damage_that_keeps_the_size(inputs, out, name):
    pack(tokenizer(), inputs, out, shard_size=300)
    whole = contents(out)
    write(out / name, whole[name][::-1])
    with pytest.raises(FormatError, match=f"{name} does not match its checksum.*--overwrite"):
        pack(tokenizer(), inputs, out, shard_size=300)
    pack(tokenizer(), inputs, out, shard_size=300, overwrite=True)
    assert contents(out) == whole


@pytest.mark.filterwarnings("ignore:.*named like a shard")
def test_an_input_is_never_overwritten(inputs, out):
    path = write(out / "skipped.jsonl", jsonl("a"))
    with pytest.raises(InputError, match="is an input"):
        pack(tokenizer(), path, out, overwrite=True)
    pack(tokenizer(), inputs, out, overwrite=True)
    write(path, jsonl("a"))
    with pytest.raises(InputError, match="is an input"):
        pack(tokenizer(), path, out, overwrite=True)


def test_an_input_that_is_named_like_a_shard_is_not_passed_over(inputs):
    out = inputs[0].parent
    pack(tokenizer(), out, out)
    write(out / "train_000007.parquet", parquet({"text": ["mine"]}))
    with pytest.raises(InputError, match=r"train_000007\.parquet is an input"):
        pack(tokenizer(), out, out, split="all")


def test_the_output_may_lie_among_the_inputs(inputs):
    folder = inputs[0].parent
    assert pack(tokenizer(), folder, folder / "out") == pack(tokenizer(), folder, folder / "out")


def test_two_runs_cannot_share_a_folder(inputs, out):
    with Folder(storage_path(out)).locked():
        command = [*COMMAND, "pack", data_path("hub/gpt2"), *inputs, "--out", out]
        second = subprocess.run(command, capture_output=True, text=True)
    assert second.returncode == 1
    assert "another process" in second.stderr


@pytest.mark.parametrize("refusal", [None, errno.ENOLCK, errno.ENOSYS])
def test_nor_can_two_threads_even_where_files_cannot_be_locked(inputs, out, monkeypatch, refusal):
    def refuse(*arguments):
        raise OSError(refusal, os.strerror(refusal))

    def second_run(*progress):
        with ThreadPoolExecutor(1) as thread:
            errors.append(thread.submit(pack, tokenizer(), inputs, out, overwrite=True).exception())

    if refusal:
        monkeypatch.setattr("fcntl.flock", refuse)
    errors = []
    monkeypatch.setattr(Progress, "stage", second_run)
    assert pack(tokenizer(), inputs, out).documents == 40
    assert {type(error) for error in errors} == {AccessError}
    assert "another process or thread" in str(errors[-1])
    assert WORK not in contents(out)


def test_a_forked_worker_that_outlives_a_killed_run_holds_no_lock(inputs, out):
    (wait, release), (started, signal_start) = os.pipe(), os.pipe()
    if not (child := os.fork()):
        try:
            with Folder(storage_path(out)).locked():
                if not os.fork():
                    os.write(signal_start, b".")
                    os.read(wait, 1)
                os._exit(0)
        finally:
            os._exit(1)
    os.close(signal_start)
    try:
        assert (os.read(started, 1), os.waitpid(child, 0)[1]) == (b".", 0)
        assert pack(tokenizer(), inputs, out).documents == 40
    finally:
        os.write(release, b".")
        for descriptor in (wait, release, started):
            os.close(descriptor)
