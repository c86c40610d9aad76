"""Tokenizers for transformers, each as a pair of the stand-in and the stock one."""

import copy
from functools import cache

from tests.support.data import data_path, missing, need

transformers = need("transformers")
compat = need("tokenloom.compat.transformers")

GPT2 = "distilbert/distilgpt2"
NER = "dslim/bert-base-NER"
CHAT_MODEL = "copies/qwen3"
EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"


@cache
def folder_of(name):
    """A folder of the test data, or a whole model from the Hub."""
    if name not in (GPT2, NER, EMBEDDER):
        return str(data_path(name))
    hub = need("huggingface_hub")
    files = {"allow_patterns": ["*.json", "*.txt", "model.safetensors"]}
    try:
        commit = hub.model_info(name).sha
        return hub.snapshot_download(
            name, revision=commit, **files, ignore_patterns=["onnx/*", "coreml/*"]
        )
    except Exception as error:  # Which class depends on the HTTP library of huggingface_hub.
        return missing(f"no {name}: {error}")


def load_pair(folder, **options):
    pair = [
        side.AutoTokenizer.from_pretrained(folder, **options) for side in (compat, transformers)
    ]
    assert type(pair[0]) is not type(pair[1])
    return pair


@cache
def shared_pair(name):
    """For tests that change neither."""
    pair = load_pair(folder_of(name))
    for tok in pair:
        tok.pad_token = tok.pad_token or tok.eos_token
    return pair


def own_pair(name):
    return copy.deepcopy(shared_pair(name))


def agreed(pair, action):
    """What `action` gives, which must be the same for both."""
    mine, expected = map(action, pair)
    assert mine == expected
    return mine


def plain(result):
    """A call's fields in order, with their types, in a form that `==` can compare."""
    return [
        (name, type(value), getattr(value, "dtype", None), _listed(value))
        for name, value in result.items()
    ]


def _listed(value):
    if getattr(value, "dtype", None) == object:  # noqa: E721 (NumPy compares them)
        return [row.tolist() for row in value]
    return value.tolist() if hasattr(value, "tolist") else value
