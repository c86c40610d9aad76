import hashlib
import os
import socket
import ssl
import threading
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer, SimpleHTTPRequestHandler

import pytest

from tests.support.data import need
from tests.support.samples import rank_file
from tokenloom.errors import AccessError, FormatError
from tokenloom.loading import downloads


def test_a_download_is_checked_and_cached(tmp_path, monkeypatch):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (served := tmp_path / "ranks").write_bytes(rank_file())
    digest = hashlib.sha256(rank_file()).hexdigest()
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/ranks"
        try:
            with pytest.raises(FormatError, match="published hash"):
                downloads.fetch(address, "0" * 64)
            assert downloads.fetch(address, digest) == rank_file()
            served.unlink()
            assert downloads.fetch(address, digest) == rank_file()
            next((tmp_path / "cache").iterdir()).write_bytes(b"damaged")
            with pytest.raises(AccessError, match=r"cannot download .* offline"):
                downloads.fetch(address, digest)
        finally:
            server.shutdown()


@contextmanager
def serving(context=None):
    """A server on this machine that answers every request with the rank file, also as a proxy."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", str(len(rank_file())))
            self.end_headers()
            self.wfile.write(rank_file())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


@pytest.fixture
def settings(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith(("_proxy", "_ca_bundle")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")
    return monkeypatch


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "all_proxy"])
def test_the_proxy_is_the_one_that_tiktoken_would_use(settings, variable):
    # The address is a port of this test's that never listens, so only the proxy can answer.
    with serving() as port, socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        settings.setenv(variable, f"http://127.0.0.1:{port}")
        address = f"http://127.0.0.1:{unused.getsockname()[1]}/ranks"
        assert downloads.fetch(address, hashlib.sha256(rank_file()).hexdigest()) == rank_file()


@pytest.mark.parametrize("variable", ["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"])
def test_the_certificates_are_those_that_tiktoken_would_trust(settings, variable, tmp_path):
    authority, context = need("trustme").CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(str(tmp_path / "authority.pem"))
    digest = hashlib.sha256(rank_file()).hexdigest()
    with serving(context) as port:
        with pytest.raises(AccessError, match="CERTIFICATE_VERIFY_FAILED"):
            downloads.fetch(f"https://127.0.0.1:{port}/ranks", digest)
        settings.setenv(variable, str(tmp_path / "authority.pem"))
        assert downloads.fetch(f"https://127.0.0.1:{port}/ranks", digest) == rank_file()
