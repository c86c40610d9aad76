"""The Hub's refusals, from a local server that answers as it does."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REFUSALS = {
    "gated": (403, "GatedRepo"),
    "absent": (404, "RepoNotFound"),
    "old": (404, "RevisionNotFound"),
}
SCRIPT = """
import sys, tokenloom.errors
from tokenloom.formats.loading import load_spec
for name in sys.argv[1:]:
    try:
        load_spec(f"some/{name}", revision="v9", token=False)
    except tokenloom.errors.TokenloomError as error:
        print(type(error).__name__, error)
"""


class Refuser(BaseHTTPRequestHandler):
    def do_GET(self):
        known = (refusal for name, refusal in REFUSALS.items() if f"/some/{name}" in self.path)
        status, code = next(known, (404, ""))
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_HEAD = do_GET


def test_each_refusal_has_its_message(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Refuser) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        environment = os.environ | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path),
            "HF_HUB_CACHE": str(tmp_path),
            "HF_HUB_OFFLINE": "0",
            "no_proxy": "127.0.0.1",
        }
        try:
            command = [sys.executable, "-c", SCRIPT, *REFUSALS]
            output = subprocess.check_output(command, env=environment, text=True)
        finally:
            server.shutdown()
    gated, absent, old = output.splitlines()
    assert gated.startswith("AccessError the Hub model 'some/gated' is gated")
    assert absent.startswith("NotFoundError 'some/absent' is not a file")
    assert old == "NotFoundError the Hub model 'some/old' has no revision 'v9'"
