"""`pack` on executors that are large, that repeat tasks, or whose workers lack access."""

import gzip
import io
import itertools
import pickle
import random
import signal
import threading
import zipfile
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import pytest

import tokenloom
from tests.support.corpus import contents, jsonl, parquet, write
from tests.support.data import sample
from tokenloom import pack
from tokenloom.corpus.executors import Workers
from tokenloom.corpus.pieces import Piece
from tokenloom.corpus.progress import Progress
from tokenloom.corpus.shards import encoding
from tokenloom.corpus.storage.local import LocalPath
from tokenloom.errors import AccessError, FormatError


class Distant(Executor):
    """Runs each task at once, after pickling it and its result as a cluster would."""

    def __init__(self, run=lambda task: task()):
        self.run, self.sent, self.is_working = run, [], False

    def submit(self, task):
        self.sent.append(pickle.dumps(task))
        future, self.is_working = Future(), True
        try:
            future.set_result(pickle.loads(pickle.dumps(self.run(pickle.loads(self.sent[-1])))))
        except Exception as error:
            future.set_exception(pickle.loads(pickle.dumps(error)))
        self.is_working = False
        return future


@pytest.fixture(scope="module")
def tok():
    return tokenloom.load("bytes")


@pytest.fixture
def inputs(tmp_path, block_bytes):
    block_bytes(500)
    texts = sample("english", 30, 300)
    return [
        write(tmp_path / "a.jsonl", "broken\n".join(jsonl(texts[n::3]) for n in range(3))),
        write(tmp_path / "b.jsonl.gz", gzip.compress(jsonl(texts).encode())),
        write(tmp_path / "c.parquet", parquet({"text": [*texts, None]}, row_group_size=4)),
        write(tmp_path / "d.txt", " ".join(texts)),
    ]


@pytest.mark.parametrize("shuffle", [False, True])
def test_tasks_may_run_twice_and_late(tok, inputs, tmp_path, shuffle):
    options = {"on_error": "skip", "shard_size": 6000, "validation": 0.2, "shuffle": shuffle}
    pack(tok, inputs, tmp_path / "plain", workers=1, **options)
    rng, earlier = random.Random(0), []

    def repeating(task):
        earlier.append(task)
        for again in (task, rng.choice(earlier)):
            with suppress(OSError):  # nobody waits for a late one, whose parts may be gone
                again()
        return task()

    pack(tok, inputs, tmp_path / "out", executor=Distant(repeating), workers=4, **options)
    for task in earlier:
        with suppress(OSError):
            task()
    assert contents(tmp_path / "out") == contents(tmp_path / "plain")


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_rerun_mends_the_loss_of_any_task(tok, inputs, tmp_path, shuffle, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    monkeypatch.setattr("tokenloom.corpus.shards.run._CHECKPOINT_SECONDS", 0)
    options = {"on_error": "skip", "shard_size": 9000, "shuffle": shuffle, "workers": 2}
    pack(tok, inputs, tmp_path / "plain", executor=(whole := Distant()), **options)
    for lost in range(0, len(whole.sent), 4):

        def dying(task, lost=lost, count=itertools.count()):  # noqa: B008
            result = task()
            if next(count) >= lost:
                raise RuntimeError("killed")
            return result

        out, executor = tmp_path / str(lost), Distant(dying)
        with suppress(AccessError):
            pack(tok, inputs, out, executor=executor, **options)
        pack(tok, inputs, out, **options)
        assert contents(out) == contents(tmp_path / "plain")


def test_neither_text_nor_ids_pass_through_the_caller(tok, tmp_path, monkeypatch):
    corpus = write(tmp_path / "a.jsonl", jsonl(["word " * 2000] * 600))
    executor, read = Distant(), {False: 0, True: 0}
    read_part = LocalPath.read

    def counting(path, *span):
        data = read_part(path, *span)
        read[executor.is_working] += len(data)
        return data

    def opened(name):
        assert executor.is_working
        return io.FileIO(name)

    monkeypatch.setattr(LocalPath, "read", counting)
    monkeypatch.setattr("tokenloom.documents.sources.io", SimpleNamespace(FileIO=opened))
    pack(tok, corpus, tmp_path / "out", executor=executor, shard_size=10**6, shuffle=True)
    assert read[False] < 50_000 < 12_000_000 < read[True]
    assert max(map(len, executor.sent)) < 5000


def test_every_worker_gets_a_task_at_once(tok, tmp_path, monkeypatch):
    together, encode = threading.Barrier(100, timeout=120), encoding.Encoding.of_files

    def waiting(*arguments):
        together.wait()
        return encode(*arguments)

    monkeypatch.setattr(encoding.Encoding, "of_files", waiting)
    files = [write(tmp_path / f"{n}.jsonl", jsonl([str(n)])) for n in range(100)]
    with ThreadPoolExecutor(100) as executor:
        assert pack(tok, files, tmp_path / "out", executor=executor).documents == 100


@pytest.mark.parametrize("hidden", ["in", "out"])
def test_workers_without_access_are_found_before_anything_is_encoded(
    tok, tmp_path, monkeypatch, hidden
):
    def elsewhere(task):
        (tmp_path / hidden).rename(tmp_path / "away")
        try:
            return task()
        finally:
            (tmp_path / "away").rename(tmp_path / hidden)

    monkeypatch.delattr(encoding.Encoding, "_encode")
    corpus = write(tmp_path / "in/a.jsonl", jsonl("ab"))
    with pytest.raises(AccessError, match=f"workers need access.*{hidden}.*no such file"):
        pack(tok, corpus, tmp_path / "out", executor=Distant(elsewhere))
    assert contents(tmp_path / "out") == {}


def test_so_is_one_that_joins_later(tok, tmp_path):
    def late(task):
        if task.func.__name__ == "of_files":
            corpus.unlink()
        return task()

    corpus = write(tmp_path / "a.jsonl", jsonl("ab"))
    with pytest.raises(AccessError, match=r"workers need access.*a\.jsonl: no such file"):
        pack(tok, corpus, tmp_path / "out", executor=Distant(late))


def test_workers_may_have_another_working_directory(tok, tmp_path, monkeypatch):
    def elsewhere(task):
        with monkeypatch.context() as patch:
            patch.chdir(tmp_path / "in")
            return task()

    write(tmp_path / "in/a.jsonl", jsonl("ab"))
    monkeypatch.chdir(tmp_path)
    assert pack(tok, "in/a.jsonl", "out", executor=Distant(elsewhere)).documents == 2
    assert len(tokenloom.open_packed(tmp_path / "out")) == 2


def test_a_tokenizer_file_that_was_changed_is_not_unpickled(tmp_path):
    def tampering(task):
        for path in tmp_path.glob("out/*/parts/*"):
            if path.stat().st_size > 100:
                write(path, pickle.dumps("something else"))
        return task()

    tok = tokenloom.load("bytes").with_tokens(["<not yet received>"])
    with pytest.raises(AccessError, match="has changed since"):
        pack(tok, write(tmp_path / "a.txt", "a"), tmp_path / "out", executor=Distant(tampering))


def test_threads_share_the_work_of_one_compressed_file(tok, tmp_path, block_bytes, monkeypatch):
    block_bytes(100)
    together, calls, encode = threading.Barrier(3, timeout=120), itertools.count(), Piece.encode

    def waiting(*arguments, **options):
        if next(calls) < 3:
            together.wait()
        return encode(*arguments, **options)

    monkeypatch.setattr(Piece, "encode", waiting)
    corpus = write(tmp_path / "a.jsonl.gz", gzip.compress(jsonl(["word " * 30] * 20).encode()))
    assert pack(tok, corpus, tmp_path / "out", workers=3).documents == 20


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
def test_an_interrupt_stops_a_long_task_on_a_thread(tok, tmp_path, block_bytes, monkeypatch):
    block_bytes(100)
    reports, run = [], Workers.run

    def interrupted(workers, tasks):
        def report(*progress):
            reports.append(signal.pthread_kill(threading.main_thread().ident, signal.SIGINT))
            workers.stopping.wait(60)

        monkeypatch.setattr(Progress, "report", lambda _, done, tokens: done and report())
        return run(workers, tasks)

    monkeypatch.setattr(Workers, "run", interrupted)
    corpus = write(tmp_path / "a.jsonl.gz", gzip.compress(jsonl(["word " * 30] * 200).encode()))
    with pytest.raises(KeyboardInterrupt):
        pack(tok, corpus, tmp_path / "out", workers=2)
    assert len(reports) == 1


def test_an_archive_is_one_task(tok, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for number in range(20):
            archive.writestr(f"{number}.txt", "text")
    executor = Distant()
    assert pack(tok, tmp_path / "a.zip", tmp_path / "out", executor=executor).documents == 20
    assert sum(b"of_files" in task for task in executor.sent) == 1


def test_the_first_tasks_error_is_raised_though_a_later_one_fails_sooner():
    second_failed = threading.Event()

    def first():
        second_failed.wait(60)
        raise FormatError("first")

    def second():
        threading.Timer(0.05, second_failed.set).start()
        raise FormatError("second")

    with pytest.raises(FormatError, match="first"):
        list(Workers(2).run(enumerate([first, second])))
