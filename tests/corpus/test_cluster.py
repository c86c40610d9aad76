import socket

from tests.support.cli import run
from tests.support.cluster import dask_cluster
from tests.support.corpus import contents, jsonl, tokenizer, write
from tests.support.data import data_path, need, sample
from tokenloom import pack
from tokenloom.corpus import cluster
from tokenloom.corpus.progress import Progress


def test_dask_gives_the_same_bytes_though_a_worker_is_killed(tmp_path, block_bytes, monkeypatch):
    block_bytes(4000)
    corpus = write(tmp_path / "a.jsonl", jsonl(sample("english", 100)))
    broken = write(tmp_path / "b.jsonl", jsonl(sample("english", 100)) + "broken\n")
    pack(tokenizer(), corpus, tmp_path / "local", shard_size=10_000)
    with dask_cluster(tmp_path) as (address, workers):
        monkeypatch.setattr(Progress, "advance", lambda *progress: workers[0].kill())
        command = ["pack", data_path("hub/gpt2"), "--scheduler", address, "--shard-size", "10k"]
        assert run(*command, corpus, "--out", tmp_path / "dask").status == 0
        assert workers[0].wait(10) != 0
        assert contents(tmp_path / "dask") == contents(tmp_path / "local")

        failed = run(*command, broken, "--out", tmp_path / "failed")
        assert failed.status == 1
        assert "b.jsonl, line 101: not valid JSON" in failed.err

        unreachable = run(*command, corpus, "--out", f"memory://{tmp_path.name}")
        assert "workers need access to the inputs and the output" in unreachable.err

        monkeypatch.setattr("tokenloom.__version__", "99")
        refused = run(*command, corpus, "--out", tmp_path / "refused")
        assert "workers need tokenloom 99, but the one at tcp://" in refused.err


def test_a_scheduler_that_does_not_answer(tmp_path, monkeypatch):
    need("distributed")
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    corpus = write(tmp_path / "a.txt", "text")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        outcome = run("pack", data_path("hub/gpt2"), corpus, "-o", tmp_path, "--scheduler", address)
    assert outcome.status == 1
    assert f"no Dask scheduler answers at {address}" in outcome.err
