"""The real library, against a local server that answers as the Hub does."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest

import tokenloom

COMMIT = "a" * 40
TOKENIZER = tokenloom.from_vocab(["a", "b", "<unk>"], kind="char", unk="<unk>").to_json()
WHOLE = {"tokenizer.json": TOKENIZER, "config.json": '{"eos_token_id": 1}'}
MODELS = {
    "whole": WHOLE | {"model.safetensors": "weights"},
    "gated": WHOLE,
    "private": WHOLE,
    "nested": {f"a[1]/{name}": content for name, content in WHOLE.items()},
    "empty": {"config.json": "{}", "runs/last.model": "weights"},
}
SCRIPT = """
import json, sys, tokenloom
for line in sys.stdin:
    source, options = json.loads(line)
    try:
        print(tokenloom.load(source, **options).eos_ids, flush=True)
    except tokenloom.TokenloomError as error:
        print(type(error).__name__, error, flush=True)
"""


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        self.server.asked.append(path)
        is_api = path.startswith("/api/")
        _, model, action, revision, *name = [*path.removeprefix("/api/models").split("/"), ""][1:]
        allowed = self.headers["Authorization"] == "Bearer right"
        if self.server.outage:
            self.refuse(self.server.outage, "")
        elif model not in MODELS or (model == "private" and not allowed):
            self.refuse(401, "RepoNotFound")
        elif revision not in ("main", COMMIT):
            self.refuse(404, "RevisionNotFound")
        elif is_api:
            self.answer(json.dumps(listing(model, action)))
        elif model == "gated" and not allowed:  # anyone may list a gated model's files
            self.refuse(401, "GatedRepo")
        else:
            self.answer(MODELS[model]["/".join(name[:-1])])

    do_HEAD = do_GET

    def refuse(self, status, code):
        self.answer("", status, {"X-Error-Code": code})

    def answer(self, body, status=200, headers=None):
        self.send_response(status)
        usual = {"Content-Length": len(body), "ETag": digest(body), "X-Repo-Commit": COMMIT}
        for name, value in (usual | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


def digest(content):
    return hashlib.sha1(content.encode()).hexdigest()


def listing(model, action):
    files = MODELS[model].items()
    if action == "tree":
        return [{"type": "file", "path": n, "size": len(c), "oid": digest(c)} for n, c in files]
    return {"id": model, "sha": COMMIT, "siblings": [{"rfilename": name} for name, _ in files]}


@pytest.fixture(scope="module")
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked, server.outage = [], None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def load(server, tmp_path_factory):
    """Loads in a process of its own, since the library reads its environment once."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    environment = inherited | {
        "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
        "HF_HOME": str(tmp_path_factory.mktemp("home")),
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "no_proxy": "127.0.0.1",
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", SCRIPT], env=environment, **pipes) as process:

        def load(model, **options):
            print(json.dumps([f"some/{model}", options]), file=process.stdin, flush=True)
            return process.stdout.readline().strip()

        yield load


def test_only_tokenizer_files_are_fetched(load, server):
    assert load("whole") == load("whole", revision=COMMIT) == "(1,)"
    assert load("empty").startswith("NotFoundError the Hub model 'some/empty' holds no tokenizer")
    assert not [path for path in server.asked if path.endswith((".safetensors", ".model"))]


@pytest.mark.parametrize("subfolder", ["a[1]", "./a[1]/"])
def test_a_subfolder(load, subfolder):
    assert load("nested", subfolder=subfolder) == "(1,)"


def test_what_is_missing_is_named(load):
    assert load("absent").startswith("NotFoundError 'some/absent' is not a file")
    assert load("whole", revision="v9").endswith("'some/whole' has no revision 'v9'")
    assert load("whole", subfolder="x").startswith("NotFoundError 'x' in the Hub model")


@pytest.mark.parametrize(("model", "message"), [("gated", "is gated"), ("private", "private one")])
def test_a_token_opens_a_closed_model(load, model, message):
    assert message in load(model, token="wrong")
    assert load(model, token="right") == "(1,)"


def test_an_outage_is_no_missing_model_and_the_cache_serves(load, server, monkeypatch):
    assert load("whole") == "(1,)"
    monkeypatch.setattr(server, "outage", 500)
    assert load("whole") == "(1,)"
    refusal = load("unseen")
    assert refusal.startswith("AccessError") and "500" in refusal
