"""Texts and small files that the tests of several formats share."""

import base64
import json
import random
from functools import cache

from tests.support.data import CORPORA, data_path, sample
from tests.support.random_text import nasty_texts


@cache
def texts():
    real = [text for corpus in CORPORA for text in sample(corpus, 12, 1500)]
    return ["", " ", *real, *nasty_texts(random.Random(4), 150)]


def assert_same_ids(ours, theirs, inputs=None):
    for text in inputs or texts():
        assert ours(text) == theirs(text), text


def plain(tokenizer):
    return lambda text: tokenizer.encode(text, add_special=False, parse_special=False)


def rank_file(*longer):
    tokens = [*(bytes([byte]) for byte in range(256)), *longer]
    return b"".join(b"%b %d\n" % (base64.b64encode(one), rank) for rank, one in enumerate(tokens))


def small_json(**parts):
    vocab = {"a": 0, "b": 1, "ab": 2, "<s>": 3, "</s>": 4, "<end>": 5}
    return {"model": {"type": "BPE", "vocab": vocab, "merges": [["a", "b"]]}} | parts


def write_folder(folder, files):
    """Contents that are not bytes are written as JSON."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        (folder / name).write_bytes(data)
    return folder


def without_tokenizer_json(model, folder):
    files = (path for path in data_path(model).glob("[a-z]*") if path.name != "tokenizer.json")
    return write_folder(folder, {path.name: path.read_bytes() for path in files})


def as_windows_saves(data):
    return b"\xef\xbb\xbf" + data.rstrip(b"\n").replace(b"\n", b"\r\n")
