"""The real library, against a local server that answers as the Hub does."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest

import tokenloom
from tests.support.samples import write_folder

COMMIT = "a" * 40
TOKENIZER = tokenloom.from_vocab(["a", "b", "<unk>"], kind="char", unk="<unk>").to_json()
WHOLE = {"tokenizer.json": TOKENIZER, "config.json": '{"eos_token_id": 1}'}
MODELS = {
    "whole": WHOLE | {"model.safetensors": "weights"},
    "gated": WHOLE,
    "private": WHOLE,
    "nested": {f"a[1]/{name}": content for name, content in WHOLE.items()},
    "empty": {"config.json": "{}", "runs/last.model": "weights"},
    "heavy": {"config.json": "{}", "weights.model": "w" * (33 << 20)},
    "older": {
        "vocab.txt": "[UNK]\n[CLS]\n[SEP]\n",
        "config.json": '{"model_type": "bert"}',
        "tokenizer_config.json": '{"eos_token": "[SEP]"}',
        "classifier.model": "weights",
    },
    "partial": WHOLE | {"tokenizer_config.json": "{}", "generation_config.json": "{}"},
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
        self.server.asked.append(f"{self.command} {path}")
        is_api = path.startswith("/api/")
        if path.count("/") == 4 and is_api:
            path += "/revision/main"
        _, model, action, revision, *name = [*path.removeprefix("/api/models").split("/"), ""][1:]
        allowed = self.headers["Authorization"] == "Bearer right"
        if self.server.outage == "silent":
            self.server.released.wait()
        elif self.server.outage:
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
        server.asked, server.outage, server.released = [], None, threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.released.set()
        server.shutdown()


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def load(server, home):
    """Loads in a process of its own, since the library reads its environment once."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    environment = inherited | {
        "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
        "HF_HOME": str(home),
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
    assert load("older") == "(2,)"
    assert not [path for path in server.asked if path.endswith((".safetensors", ".model"))]


def test_a_branch_is_looked_up_once_so_that_all_files_are_of_one_commit(load, server, monkeypatch):
    monkeypatch.setattr(server, "asked", [])
    assert load("whole") == "(1,)"
    assert [path for path in server.asked if COMMIT not in path] == ["GET /api/models/some/whole"]


def test_weights_called_model_are_not_fetched(load, server):
    assert "weights.model has 34,603,008 bytes" in load("heavy")
    assert not [path for path in server.asked if path.startswith("GET") and "weights" in path]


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


def test_a_silent_server_is_not_waited_for(load, server, monkeypatch):
    assert load("whole") == "(1,)"
    monkeypatch.setattr(server, "outage", "silent")
    assert load("whole") == "(1,)"


def test_a_cache_serves_if_it_has_all_that_matters(load, server, home, monkeypatch):
    assert load("partial") == "(1,)"
    monkeypatch.setattr(server, "outage", 500)
    snapshot = home / "hub/models--some--partial/snapshots" / COMMIT
    (snapshot / "generation_config.json").unlink()
    assert load("partial") == "(1,)"
    (snapshot / "tokenizer_config.json").unlink()
    assert "lacks tokenizer_config.json, which bears on its ids" in load("partial")


def test_a_cache_with_no_list_of_files_is_not_guessed_at(load, server, home, monkeypatch):
    monkeypatch.setattr(server, "outage", 500)
    model = home / "hub/models--some--copied"
    files = {f"snapshots/{COMMIT}/{name}": MODELS["older"][name] for name in MODELS["older"]}
    config = files.pop(f"snapshots/{COMMIT}/tokenizer_config.json")
    write_folder(model, {"refs/main": COMMIT.encode()} | {k: v.encode() for k, v in files.items()})
    assert "lacks tokenizer_config.json" in load("copied")
    write_folder(model, {f".no_exist/{COMMIT}/tokenizer_config.json": b""})
    assert load("copied") == "()"
    shutil.rmtree(model / ".no_exist")
    write_folder(model, {f"snapshots/{COMMIT}/tokenizer_config.json": config.encode()})
    assert load("copied") == "(2,)"
