"""Small valid files of every format, from which the fuzzers start."""

import base64
import gzip
import io
import json
import tarfile
import tempfile
import zipfile
from functools import cache
from pathlib import Path
from random import Random

import tokenloom
from tests.support.data import need
from tests.support.patterns import PATTERNS, random_pattern
from tests.support.random_stages import precompiled
from tests.support.random_tokenizers import random_tokenizer
from tests.support.samples import rank_file, small_json
from tools.format_references import write_gguf

TEXT = "The café's ＡB ﬁne,  12345 中文 😀\n\n<s>ab a\u0301 [MASK]\tabab </s> "


@cache
def _scratch():
    return tempfile.TemporaryDirectory()


def scratch():
    return Path(_scratch().name)


def _json(value):
    return json.dumps(value).encode()


def tokenizer_files():
    files = (random_tokenizer(seed).json.encode() for seed in range(150))
    return [file for file in files if len(file) < 6000]


def patterns():
    randoms = [random_pattern(Random(seed)) for seed in range(60)]
    known = [pattern for pattern in PATTERNS.values() if isinstance(pattern, str)]
    return [pattern.encode() for pattern in randoms + known]


@cache
def sentencepiece_models():
    from sentencepiece import sentencepiece_model_pb2

    charsmap = base64.b64decode(precompiled({"ﬁ": "fi", "ab": ""})["precompiled_charsmap"])
    options = [
        {"model_type": "unigram", "user_defined_symbols": ["ab"]},
        {"model_type": "bpe", "user_defined_symbols": ["<x>"], "control_symbols": ["<c>"]},
        {"model_type": "bpe", "byte_fallback": True, "remove_extra_whitespaces": False},
        {"model_type": "char", "treat_whitespace_as_suffix": True},
    ]
    models = []
    for option in options:
        file = io.BytesIO()
        need("sentencepiece").SentencePieceTrainer.train(
            sentence_iterator=iter(TEXT.splitlines() * 3),
            model_writer=file,
            vocab_size=310 if "byte_fallback" in option else 50,
            hard_vocab_limit=False,
            normalization_rule_name="identity",
            num_threads=1,
            minloglevel=2,
            **option,
        )
        model = sentencepiece_model_pb2.ModelProto.FromString(file.getvalue())
        model.normalizer_spec.precompiled_charsmap = charsmap
        models += [file.getvalue(), model.SerializeToString()]
    return models


def gguf_files():
    need("gguf")
    tokens = ["<unk>", "<s>", "</s>", "a", "b", "ab", "▁", "▁a", "\n", "\n\n", "<0x54>", "<|end|>"]
    usual = {"tokens": tokens, "token_type": [2, 3, 3, 1, 1, 1, 1, 1, 1, 1, 6, 4]}
    usual |= {"bos_token_id": 1, "eos_token_id": 2, "unknown_token_id": 0, "general.name": "phi3"}
    merges = {"merges": ["a b", "▁ a", "\n \n"]}
    kinds = [
        {"model": "llama", "scores": [-1.0 * id for id in range(12)], "add_space_prefix": True},
        {"model": "gpt2", "pre": "qwen2", "add_eos_token": True, **merges},
        {"model": "gemma4", "tokenizer.chat_template": "x", **merges},
        {"model": "bert", "seperator_token_id": 2, "general.nested": [[1], [2, 3]]},
        {"model": "t5", "scores": [-1.0 * id for id in range(12)], "add_space_prefix": True},
        {"model": "rwkv", "tokens": [*tokens[:-2], "\\x80\\t", "a b"]},
        {"model": "whitespace", "pre": "whitespace", **merges},
    ]
    return [write_gguf(scratch() / "sample.gguf", usual | kind).read_bytes() for kind in kinds]


def _tekken():
    sizes = {"default_vocab_size": 6, "default_num_special_tokens": 3}
    tokens = [base64.b64encode(token).decode() for token in (b"a", b"b", b"ab")]
    return {
        "config": {"pattern": r"\w+|.", "version": "v13"} | sizes,
        "vocab": [{"rank": rank, "token_bytes": token} for rank, token in enumerate(tokens)],
        "special_tokens": [{"rank": 0, "token_str": "<s>"}],
    }


def _config(name, **more):
    added = {"5": {"content": "<end>", "special": True, "lstrip": True}}
    tokens = {"bos_token": "<s>", "eos_token": {"content": "</s>"}, "added_tokens_decoder": added}
    return _json({"tokenizer_class": name, "model_max_length": 9, **tokens, **more})


_MAP = _json({"unk_token": "<unk>", "additional_special_tokens": ["<x>"]})
FOLDERS = [
    {"ranks.tiktoken": rank_file(b"ab", b" a")[-300:].partition(b"\n")[2]},
    {"tekken.json": _json(_tekken())},
    {"vocab.json": _json({"<pad>": 0, "<unk>": 1, "|": 2, "a": 3})},
    {
        "vocab.txt": b"[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na\n##b\nThe\n",
        "tokenizer_config.json": _config("BertTokenizer", do_lower_case=False),
    },
    {
        "vocab.json": _json(small_json()["model"]["vocab"]),
        "merges.txt": b"#version: 0.2\na b\n",
        "added_tokens.json": _json({"<y>": 6}),
        "special_tokens_map.json": _MAP,
        "tokenizer_config.json": _config("RobertaTokenizer", add_prefix_space=True),
    },
    {
        "tokenizer.json": _json(small_json()),
        "config.json": _json({"model_type": "x", "text_config": {"eos_token_id": [4, 5]}}),
        "tokenizer_config.json": _config("A", chat_template=[{"name": "a", "template": "b"}]),
    },
]


def pickle_bodies():
    """What follows the header of a pickled tokenizer."""
    files = [*tokenizer_files()[:30], *sentencepiece_models(), *gguf_files()[:3]]
    path = scratch() / "sample"
    for file in files:
        path.write_bytes(file)
        yield tokenloom.load(path).__getstate__()[1][15:]


@cache
def packed_folder(format):
    source = scratch() / "documents.txt"
    source.write_bytes(TEXT.encode())
    folder = scratch() / format
    tokenizer = tokenloom.load("bytes")
    tokenloom.pack(tokenizer, source, folder, format=format, lines=True, shard_size=60, workers=1)
    return folder


_ROWS = f'{json.dumps({"text": TEXT, "id": [1, {}]})}\n\n{{"Text": "b"}}\r\n[1]\n'.encode()
_TABLE = 'id,text\n1,"a ""b""\nc"\r\n\n2,é\n'


def _archives():
    files = {
        ".gitignore": b"*.log\n!a/\n",
        "a/train.jsonl": _ROWS,
        "a/test.txt": b"b",
        "c.log": b"c",
    }
    zipped, tarred = io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(zipped, "w") as zip, tarfile.open(fileobj=tarred, mode="w") as tar:
        for name, data in files.items():
            zip.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
            header = tarfile.TarInfo(name)
            header.size = len(data)
            tar.addfile(header, io.BytesIO(data))
    return zipped.getvalue(), tarred.getvalue()[: 10 * tarfile.BLOCKSIZE]


CORPORA = {
    "a.txt": [TEXT.encode(), TEXT.encode("utf-16"), gzip.compress(TEXT.encode(), mtime=0)],
    "a.jsonl": [_ROWS, b'[{"text": "a"}]', gzip.compress(_ROWS, mtime=0)],
    "a.json": [b'[\n {"text": "a\\ud800", "x": NaN},\n {"Text": "b"}\n]', b'{\n"text": "a"}{}'],
    "a.tsv": [b'id\ttext\n1\t"a\n2\tb"\n'],
    "part-0": [_ROWS, *_archives()],
    "a.csv": [_TABLE.encode("utf-8-sig"), b"title\n" + _TABLE.replace(",", ";").encode()],
}
ID_LINES = [b"3 4 5\n\n[[70, 200],\n[\t130]]\r\n-100 99999999999999999999", "5 6".encode("utf-16")]
