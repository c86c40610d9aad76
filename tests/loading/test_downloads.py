import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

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
