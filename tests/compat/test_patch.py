"""tokenloom under other people's programs, each of which is the real one."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

import pytest

import tokenloom
from tests.support.adapters import CHAT_MODEL, EMBEDDER, GPT2, compat, folder_of, transformers
from tests.support.data import CHECKOUT, data_path, need
from tokenloom.compat._patch import vllm_plugin
from tokenloom.compat.tokenizers import Tokenizer

QUIET = {"HF_HUB_OFFLINE": "1", "DO_NOT_TRACK": "1", "VLLM_NO_USAGE_STATS": "1"}


@pytest.fixture(autouse=True)
def unpatched_afterwards():
    yield
    tokenloom.unpatch_transformers()


def is_ours(tok):
    return isinstance(tok.backend_tokenizer, Tokenizer)


def load_bert():
    return transformers.BertTokenizer.from_pretrained(folder_of("hub/bert"))


def test_the_patch_can_be_repeated_and_undone():
    before = dict(vars(transformers.TokenizersBackend))
    tokenloom.unpatch_transformers()
    tokenloom.patch_transformers()
    tokenloom.patch_transformers()
    assert is_ours(compat.AutoTokenizer.from_pretrained(folder_of("hub/bert")))
    patched = load_bert()
    tokenloom.unpatch_transformers()
    stock = load_bert()
    assert (is_ours(patched), is_ours(stock)) == (True, False)
    assert isinstance(patched, transformers.BertTokenizer)
    assert patched("Hello world") == stock("Hello world")
    assert vars(transformers.TokenizersBackend).keys() - before.keys() <= {"__slotnames__"}


def test_the_patch_reaches_processors_and_sentence_transformers():
    embedder = need("sentence_transformers").SentenceTransformer
    texts = ["Hello World", "long " * 400]
    expected = embedder(folder_of(EMBEDDER), device="cpu").encode(texts)
    tokenloom.patch_transformers()
    model = embedder(folder_of(EMBEDDER), device="cpu")
    assert is_ours(model.tokenizer)
    assert (model.encode(texts) == expected).all()
    assert is_ours(transformers.AutoProcessor.from_pretrained("openai/whisper-tiny").tokenizer)


def test_what_tokenloom_cannot_run_stays_stock(tmp_path):
    tokenizers = need("tokenizers")
    real = tokenizers.Tokenizer(tokenizers.models.BPE({"a": 0}, [], dropout=0.1))
    transformers.TokenizersBackend(tokenizer_object=real).save_pretrained(tmp_path)
    tokenloom.patch_transformers()
    with pytest.warns(UserWarning, match="drops merges at random"):
        assert not is_ours(transformers.AutoTokenizer.from_pretrained(tmp_path))


@pytest.mark.parametrize(("value", "patches"), [("", False), ("0", False), ("1", True)])
def test_the_vllm_plugin_is_off_unless_asked_for(value, patches, monkeypatch):
    monkeypatch.setenv("TOKENLOOM_VLLM", value)
    vllm_plugin()
    assert is_ours(load_bert()) == patches


def test_the_vllm_plugin_refuses_another_value(monkeypatch):
    monkeypatch.setenv("TOKENLOOM_VLLM", "yes")
    with pytest.raises(ValueError, match="TOKENLOOM_VLLM must be 0 or 1"):
        vllm_plugin()


@pytest.mark.parametrize("server", ["vllm", "sglang"])
def test_a_servers_own_modules_give_the_same_ids_and_text(server):
    need("xgrammar")
    folders = [folder_of(CHAT_MODEL), folder_of("copies/mistral_v1")]
    program = ["-m", "tests.support.servers", server, data_path(f"servers/{server}"), *folders]
    done = subprocess.run(
        [sys.executable, *program], cwd=CHECKOUT, env=os.environ | QUIET, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    results = json.loads(done.stdout.splitlines()[-1])
    stock = results.pop("stock")
    assert all("fine 😀, 你好" in "".join(run["deltas"]) and not run["is_ours"] for run in stock)
    if wrapped := results.pop("wrap", None):  # It has the ids of the file, and not of the class.
        assert all("fine 😀, 你好" in "".join(run["deltas"]) for run in wrapped)
    assert "patched" in results
    for runs in results.values():
        assert runs == [run | {"is_ours": True} for run in stock]


SERVE = """
import sys
import tokenloom
from transformers.cli.transformers import main

if sys.argv.pop(1) == "patched":
    from tokenloom.compat.tokenizers._tokens import Tokens

    tokenloom.patch_transformers()
    build = Tokens.real_decoder
    Tokens.real_decoder = lambda *given: print("a stand-in streams", flush=True) or build(*given)
main()
"""


@contextmanager
def serving(how, model):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    program = [sys.executable, "-c", SERVE, how, "serve", model, *options]
    server = subprocess.Popen(program, env=os.environ | QUIET | {"OMP_NUM_THREADS": "1"})
    try:
        yield server, f"http://127.0.0.1:{port}"
    finally:
        server.terminate()
        server.wait()


def streamed(server, address, model):
    requests = need("requests")
    with requests.Session() as session:
        session.trust_env = False
        for _ in range(3000):
            assert server.poll() is None
            with suppress(requests.ConnectionError):
                session.get(f"{address}/health", timeout=60)
                break
            time.sleep(0.1)
        messages = [{"role": "user", "content": "Repeat exactly: café 中文 😀"}]
        body = {"model": model, "messages": messages, "max_tokens": 16, "temperature": 0}
        answer = session.post(
            f"{address}/v1/chat/completions", json=body | {"stream": True}, timeout=300
        )
    answer.raise_for_status()
    lines = [line for line in answer.content.splitlines() if line.startswith(b"data: {")]
    events = [json.loads(line.removeprefix(b"data: ")) for line in lines]
    # The server joins whatever is waiting into one event, so only the whole text is repeatable.
    deltas = [choice["delta"] for event in events for choice in event["choices"]]
    return "".join(delta.get("content") or "" for delta in deltas)


def test_transformers_serve_streams_the_same_completion(capfd, tmp_path):
    need("torch"), need("uvicorn")
    model = str(shutil.copytree(folder_of(GPT2), tmp_path / "model"))
    template = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}assistant: It is"
    (tmp_path / "model/chat_template.jinja").write_text(template)
    with ExitStack() as stack:
        servers = [stack.enter_context(serving(how, model)) for how in ("stock", "patched")]
        stock, patched = (streamed(*server, model) for server in servers)
    assert len(stock.split()) > 3
    assert patched == stock
    assert "a stand-in streams" in capfd.readouterr().out
