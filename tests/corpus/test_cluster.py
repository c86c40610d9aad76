import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from tests.support.cli import run
from tests.support.corpus import contents, jsonl, tokenizer, write
from tests.support.data import data_path, need, sample
from tokenloom import pack
from tokenloom.corpus import cluster
from tokenloom.corpus.shards.run import Run

LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def dask_cluster(tmp_path):
    """The address of a scheduler, and its two worker processes."""
    distributed = need("distributed")
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *LOCAL]
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path))
            stack.callback(process.kill)
            return process

        card = tmp_path / "scheduler.json"
        scheduler = start("scheduler", "--port", "0", "--scheduler-file", card)
        deadline = time.monotonic() + 120
        while not (card.exists() and card.read_text().rstrip().endswith("}")):
            assert scheduler.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.1)
        address = json.loads(card.read_text())["address"]
        assert address.startswith("tcp://127.0.0.1:")
        options = ["--no-nanny", "--nthreads", "1", "--local-directory", tmp_path]
        workers = [start("worker", address, *options) for _ in range(2)]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, workers


def test_dask_gives_the_same_bytes_though_a_worker_is_killed(
    dask_cluster, tmp_path, block_bytes, monkeypatch
):
    address, workers = dask_cluster
    block_bytes(4000)
    corpus = write(tmp_path / "a.jsonl", jsonl(sample("english", 100)))
    broken = write(tmp_path / "b.jsonl", "broken\n")
    pack(tokenizer(), corpus, tmp_path / "local", shard_size=10_000)

    save = Run._save

    def kill_at_first_shard(self):
        workers[0].kill()
        save(self)

    monkeypatch.setattr(Run, "_save", kill_at_first_shard)
    command = ["pack", data_path("hub/gpt2"), "--scheduler", address, "--shard-size", "10k"]
    assert run(*command, corpus, "--out", tmp_path / "dask").status == 0
    assert workers[0].wait(10) != 0
    assert contents(tmp_path / "dask") == contents(tmp_path / "local")

    failed = run(*command, broken, "--out", tmp_path / "failed")
    assert failed.status == 1
    assert "b.jsonl, line 1: not valid JSON" in failed.err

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
