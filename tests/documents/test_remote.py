import pickle
import re
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.corpus import documents, jsonl, listed, parquet
from tests.support.data import need
from tokenloom.documents import remote
from tokenloom.documents.reader import ReadOptions, iter_documents
from tokenloom.errors import AccessError, NotFoundError

TEXTS = [f"row {number} " * 20 for number in range(1000)]
DATA = jsonl(TEXTS).encode()


class Handler(BaseHTTPRequestHandler):
    """Each GET takes the next of the server's `troubles`, and then all is well."""

    def do_HEAD(self):
        self.answer(self.server.status)

    def do_GET(self):
        server = self.server
        trouble = server.status or (server.troubles.pop(0) if server.troubles else None)
        if trouble == "changed":
            server.version = "Tue, 02 Jan 2024 00:00:00 GMT"
        body = self.answer(trouble if isinstance(trouble, int) else None)
        if trouble in ("drop", "stall"):
            self.wfile.write(body[:20_000])
            server.released.wait(30 if trouble == "stall" else 0)
        elif trouble == "slow":
            for start in range(0, len(body), len(body) // 8):
                self.wfile.write(body[start : start + len(body) // 8])
                server.released.wait(0.05)
        else:
            self.wfile.write(body)

    def answer(self, status):
        asked = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        asked = asked if self.server.has_ranges else None
        body = b"" if status else self.server.data
        if asked and not status:
            body = body[int(asked[1]) : int(asked[2]) + 1 if asked[2] else None]
            self.server.starts.append(int(asked[1]))
        self.send_response(status or (206 if asked else 200))
        self.send_header("Content-Length", len(body))
        self.send_header("Last-Modified", self.server.version)
        self.send_header("Retry-After", "7")
        self.end_headers()
        return body

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    need("aiohttp")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.data, server.has_ranges, server.status = DATA, True, None
        server.version = "Mon, 01 Jan 2024 00:00:00 GMT"
        server.troubles, server.starts, server.waits = [], [], []
        server.released = threading.Event()
        server.handle_error = lambda *_: None  # a client may hang up
        server.url = f"http://127.0.0.1:{server.server_port}/a.jsonl"
        monkeypatch.setattr(remote, "sleep", server.waits.append)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.released.set()
        server.shutdown()


def test_a_source_has_a_version_and_no_signature_in_its_name(server):
    (source,) = listed(server.url + "?signature=abc").sources
    assert (source.name, source.size, source.stamp) == (server.url, len(DATA), server.version)
    copy = pickle.loads(pickle.dumps(source))
    assert [document.text for document in iter_documents([copy], ReadOptions())] == TEXTS


def test_only_silence_is_limited(server, monkeypatch):
    aiohttp = need("aiohttp")
    monkeypatch.setattr(aiohttp.client, "DEFAULT_TIMEOUT", aiohttp.ClientTimeout(total=0.1))
    monkeypatch.setattr(remote, "_SILENCE_SECONDS", 59.0)  # so that fsspec makes a new session
    server.troubles = ["slow"]
    assert (documents(server.url), server.starts) == (TEXTS, [0])


@pytest.mark.parametrize("has_ranges", [True, False])
def test_reading_goes_on_after_passing_failures(server, has_ranges):
    server.has_ranges, server.troubles = has_ranges, ["drop", 503, 429, "drop"]
    assert documents(server.url) == TEXTS
    assert (server.troubles, server.waits.count(7)) == ([], 2)


def test_a_silent_server_is_asked_again_from_where_it_stopped(server, monkeypatch):
    monkeypatch.setattr(remote, "_SILENCE_SECONDS", 0.5)
    server.troubles = ["stall"]
    assert documents(server.url) == TEXTS
    assert server.starts[:2] == [0, 20_000]


def test_a_file_that_changes_meanwhile_is_not_spliced(server):
    server.troubles = ["drop", "changed"]
    with pytest.raises(AccessError, match="changed on the server"):
        documents(server.url)


def test_a_connection_that_keeps_dropping_is_an_error(server):
    server.has_ranges, server.troubles = False, ["drop"] * 20
    with pytest.raises(AccessError, match=r"the connection was lost \(tried 5 times\)"):
        documents(server.url)


@pytest.mark.parametrize(("status", "tries"), [(401, 1), (403, 1), (429, 5), (503, 5)])
def test_a_status_is_named(server, status, tries):
    server.troubles = [status] * 20
    with pytest.raises(AccessError, match=f"the server answers {status} [A-Z]"):
        documents(server.url)
    server.status, server.waits[:] = status, []
    with pytest.raises(AccessError, match=f"the server answers {status} [A-Z]") as refusal:
        listed(server.url + "?signature=abc")
    assert ("abc" in str(refusal.value), len(server.waits)) == (False, tries - 1)


def test_only_an_absent_file_is_called_so(server):
    server.status = 404
    with pytest.raises(NotFoundError, match="no such file"):
        listed(server.url)


@pytest.mark.parametrize("has_ranges", [True, False])
def test_parquet_and_archives(server, has_ranges, tmp_path):
    server.has_ranges, server.troubles = has_ranges, [None, "drop", "drop"]
    server.data = parquet({"text": TEXTS}, row_group_size=300, compression="none")
    assert documents(server.url.replace("jsonl", "parquet")) == TEXTS
    assert any(server.starts) == has_ranges
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.jsonl", DATA)
    server.data, url = (tmp_path / "a.zip").read_bytes(), server.url.replace("jsonl", "zip")
    assert documents(url) == TEXTS
    assert not has_ranges or documents(f"zip://a.jsonl::{url}") == TEXTS
