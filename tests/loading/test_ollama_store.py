import hashlib
import json

import pytest

import tokenloom
from tests.support.cli import run
from tests.support.data import shared_path
from tests.support.samples import small_json, write_folder
from tokenloom.errors import FormatError, NotFoundError
from tokenloom.loading import ollama_store

LIBRARY = "registry.ollama.ai/library"


def pull(store, place, *layers):
    """Stores a model as Ollama does. A layer is its kind, its content and maybe a file's name."""
    listed = []
    for kind, content, *name in layers:
        digest = hashlib.sha256(content).hexdigest()
        write_folder(store, {f"blobs/sha256-{digest}": content})
        layer = {"mediaType": f"application/vnd.ollama.image.{kind}", "digest": f"sha256:{digest}"}
        listed.append(layer | {"size": len(content)} | ({"name": name[0]} if name else {}))
    write_folder(store, {f"manifests/{place}": {"schemaVersion": 2, "layers": listed}})


def vocabulary(name):
    return "model", shared_path(f"gguf/ggml-vocab-{name}.gguf").read_bytes()


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("OLLAMA_MODELS", str(tmp_path))
    pull(tmp_path, f"{LIBRARY}/llama2/7b", ("license", b"free"), vocabulary("llama-spm"))
    for place in (f"{LIBRARY}/llama2/latest", "registry.ollama.ai/me/own/v1", "hf.co/Org/GPT/Q4_0"):
        pull(tmp_path, place, vocabulary("gpt-2"))
    write_folder(tmp_path, {"manifests/.DS_Store": b"?", f"manifests/{LIBRARY}/notes": b"?"})
    return tmp_path


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("llama2:7b", [1, 15043]),
        ("library/Llama2:7B", [1, 15043]),
        ("llama2", [15496]),
        ("me/own:v1", [15496]),
        ("https://hf.co/org/gpt:q4_0", [15496]),
    ],
)
def test_names_are_read_as_ollama_reads_them(store, name, ids):
    assert tokenloom.load(f"ollama:{name}").encode("Hello") == ids


def test_the_command(store):
    (store / "prompt.txt").write_text("Hello world")
    assert run("encode", "ollama:llama2", store / "prompt.txt").out == "15496 995\n"


@pytest.mark.parametrize("name", ["llama3", "llama2:70b", "", "../library/llama2", "a/b/c/d"])
def test_an_unknown_name_lists_the_models(store, name):
    listed = "It has: hf.co/Org/GPT:Q4_0, llama2:7b, llama2:latest, me/own:v1$"
    with pytest.raises(NotFoundError, match=listed):
        tokenloom.load(f"ollama:{name}")


def test_the_default_stores(tmp_path, monkeypatch):
    monkeypatch.delenv("OLLAMA_MODELS", raising=False)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.setattr(ollama_store, "SERVICE_STORE", tmp_path / "service")
    with pytest.raises(NotFoundError, match=r"no models in .*\.ollama.*OLLAMA_MODELS"):
        tokenloom.load("ollama:a")
    pull(tmp_path / ".ollama/models", f"{LIBRARY}/a/latest", vocabulary("gpt-2"))
    pull(tmp_path / "service", f"{LIBRARY}/b/latest", vocabulary("llama-spm"))
    assert tokenloom.load("ollama:a").encode("Hello") == [15496]
    assert tokenloom.load("ollama:b").encode("Hello") == [1, 15043]


def test_a_model_that_is_not_in_gguf(store):
    files = {"tokenizer.json": small_json(), "tokenizer_config.json": {"eos_token": "<end>"}}
    layers = [("json", json.dumps(file).encode(), name) for name, file in files.items()]
    pull(store, f"{LIBRARY}/mlx/latest", ("tensor", b"weights", "lm_head.weight"), *layers)
    tokenizer = tokenloom.load("ollama:mlx")
    assert (tokenizer.encode("ab<end>"), tokenizer.eos_id) == ([2, 5], 5)


def test_models_that_cannot_be_read(store):
    pull(store, f"{LIBRARY}/big/cloud")
    with pytest.raises(NotFoundError, match="'big:cloud' has no tokenizer on this machine"):
        tokenloom.load("ollama:big:cloud")
    layer = {"mediaType": "application/vnd.ollama.image.model", "digest": "../elsewhere"}
    write_folder(store, {f"manifests/{LIBRARY}/odd/latest": {"layers": [layer]}})
    with pytest.raises(FormatError, match=r"odd.latest: .*digest"):
        tokenloom.load("ollama:odd")
