"""Packed corpora behind URLs."""

import gc
import gzip
import pickle
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import fsspec
import pytest

from tests.support.cli import run
from tests.support.cluster import dask_cluster, s3_server
from tests.support.corpus import contents, jsonl, parquet, tokenizer, write
from tests.support.data import data_path, need, sample
from tokenloom import open_packed, pack
from tokenloom.corpus.progress import Progress
from tokenloom.corpus.storage import storage_path
from tokenloom.errors import AccessError, FormatError, InputError, NotFoundError

pytestmark = pytest.mark.filterwarnings("ignore:.*llm.c")


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with s3_server(tmp_path_factory.mktemp("s3")) as system:
        yield system


@pytest.fixture(params=["s3", "memory"])
def url(request, tmp_path):
    if request.param == "s3":
        request.getfixturevalue("s3")
    return f"{request.param}://corpus/{tmp_path.name}"


@pytest.fixture
def corpus(tmp_path):
    return write(tmp_path / "a.jsonl", jsonl(sample("english", 30, 300)) + "broken\n")


def stored(url):
    system, root = fsspec.core.url_to_fs(url)
    system.invalidate_cache()
    return {path.removeprefix(f"{root}/"): system.cat_file(path) for path in system.find(root)}


@pytest.mark.parametrize("format", ["megatron", "llmc", "nanogpt", "parquet"])
def test_a_url_gets_the_same_bytes_and_reads_back(url, corpus, tmp_path, format):
    options = {"format": format, "shard_size": 900, "on_error": "skip", "validation": 0.2}
    local = pack(tokenizer(), corpus, tmp_path / "local", **options)
    assert pack(tokenizer(), corpus, url, **options) == local
    assert stored(url) == contents(tmp_path / "local")
    assert pack(tokenizer(), corpus, url + "/", **options) == local
    far, near = pickle.loads(pickle.dumps(open_packed(url))), open_packed(tmp_path / "local")
    for ours, theirs in ((far, near), (far.windows(200), near.windows(200))):
        assert [ids.tolist() for ids in ours] == [ids.tolist() for ids in theirs] != []
    assert run("verify", url).status == 0

    name = local.shards[0].files[0].name
    with fsspec.open(f"{url}/{name}", "wb") as file:
        file.write(bytes(local.shards[0].files[0].size))
    assert f"{url}/{name} does not match its checksum" in run("verify", url).err


def test_it_resumes_and_overwrites(url, corpus, tmp_path, monkeypatch):
    def interrupt(*progress):
        if "train_000000.idx" in stored(url):
            raise KeyboardInterrupt

    options = {"shard_size": 600, "on_error": "skip", "workers": 1}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Progress, "advance", interrupt)
        pack(tokenizer(), corpus, url, **options)
    with pytest.raises(FormatError, match="unfinished"):
        open_packed(url)
    with pytest.raises(InputError, match="--overwrite"):
        pack(tokenizer(), corpus, url, format="llmc", **options)
    for format in ("megatron", "llmc"):
        pack(tokenizer(), corpus, url, format=format, overwrite=format == "llmc", **options)
        pack(tokenizer(), corpus, tmp_path / format, format=format, **options)
        assert stored(url) == contents(tmp_path / format)


def test_a_write_that_fails_leaves_no_file(url):
    folder = storage_path(url)
    with pytest.raises(KeyboardInterrupt), (folder / "train.bin").publish(folder) as file:
        file.write(b"the first half")
        raise KeyboardInterrupt
    del file
    gc.collect()
    assert stored(url) == {}


def test_a_later_run_takes_over(url, corpus, tmp_path, monkeypatch):
    def rival(*progress):
        monkeypatch.undo()
        pack(tokenizer(), corpus, url, on_error="skip")

    monkeypatch.setattr(Progress, "stage", rival)
    with pytest.raises((AccessError, NotFoundError), match=r"taken over|no such file"):
        pack(tokenizer(), corpus, url, on_error="skip")
    pack(tokenizer(), corpus, tmp_path / "local", on_error="skip")
    assert stored(url) == contents(tmp_path / "local")


class Ranges(SimpleHTTPRequestHandler):
    def do_GET(self):
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
        if not asked or not self.server.has_ranges:
            return super().do_GET()
        data = Path(self.translate_path(self.path)).read_bytes()[int(asked[1]) : int(asked[2]) + 1]
        self.send_response(206)
        self.end_headers()
        return self.wfile.write(data)


def test_a_web_server_can_be_read_if_it_sends_ranges(corpus, tmp_path):
    need("aiohttp")
    pack(tokenizer(), corpus, tmp_path / "out", on_error="skip")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Ranges, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url, server.has_ranges = f"http://127.0.0.1:{server.server_port}/out", True
        assert open_packed(url)[7].tolist() == open_packed(tmp_path / "out")[7].tolist()
        assert run("verify", url).status == 0
        server.has_ranges = False
        with pytest.raises(AccessError, match="does not send ranges"):
            open_packed(url)[7]
        server.shutdown()


def test_wrong_credentials_are_named(s3, corpus, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    s3.clear_instance_cache()
    outcome = run("pack", data_path("hub/gpt2"), corpus, "--out", "s3://corpus/denied")
    s3.clear_instance_cache()
    assert outcome.status == 1
    assert "s3://corpus/denied" in outcome.err


def test_dask_packs_from_s3_to_s3_though_a_worker_is_killed(s3, tmp_path, block_bytes, monkeypatch):
    block_bytes(10_000)
    texts = sample("english", 100)
    files = {
        "a.jsonl": jsonl(texts).encode(),
        "b.jsonl.gz": gzip.compress(jsonl(texts).encode()),
        "c.parquet": parquet({"text": texts}, row_group_size=10),
    }
    s3.pipe({f"corpus/in/{name}": content for name, content in files.items()})
    options = {"shard_size": 30_000, "shuffle": True, "validation": 0.1}
    pack(tokenizer(), "s3://corpus/in", tmp_path / "local", **options)
    with dask_cluster(tmp_path) as (address, workers):
        monkeypatch.setattr(Progress, "advance", lambda *progress: workers[0].kill())
        outcome = run(
            *("pack", data_path("hub/gpt2"), "s3://corpus/in", "--out", "s3://corpus/out"),
            *("--scheduler", address, "--shard-size", "30k", "--shuffle", "--validation", "0.1"),
        )
        assert (outcome.status, workers[0].wait(10) != 0) == (0, True), outcome.err
    assert stored("s3://corpus/out") == contents(tmp_path / "local")
    assert (
        len(open_packed("s3://corpus/out")) + len(open_packed("s3://corpus/out", split="val"))
        == 300
    )
