"""Small corpora on disk, and what `pack` should make of them."""

import csv
import io
import json
from functools import cache

import tokenloom
from tests.support.data import data_path, need
from tokenloom.documents.listing import list_inputs
from tokenloom.documents.reader import iter_documents
from tokenloom.documents.rows import ReadOptions
from tokenloom.documents.selection import Selection

TEXTS = ["Hello, world", 'a "quote"; a\ttab', "two\nlines\r\n", "", "日本語 😀 é", "\u2028\x85 "]
"""Documents that a careless reader of any format would get wrong."""


@cache
def tokenizer(model="hub/gpt2"):
    return tokenloom.load(data_path(model))


@cache
def reference(model="hub/gpt2"):
    return need("tokenizers").Tokenizer.from_file(str(data_path(model) / "tokenizer.json"))


def plain_ids(texts, model="hub/gpt2"):
    """Each text's ids, with nothing added and with special tokens left as text."""
    return tokenizer(model).encode_batch(texts, add_special=False, parse_special=False).tolist()


def jsonl(texts, field="text"):
    return "".join(json.dumps({field: text}, ensure_ascii=False) + "\n" for text in texts)


def table(texts, separator=","):
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows([("id", "text"), *enumerate(texts)])
    return out.getvalue()


def parquet(columns, **options):
    out = io.BytesIO()
    need("pyarrow.parquet").write_table(need("pyarrow").table(columns), out, **options)
    return out.getvalue()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def folder(path, files):
    for name, content in files.items():
        write(path / name, content)
    return path


def listed(inputs, *, split=None, exclude=None, **options):
    """The listing that `pack` would make."""
    return list_inputs(inputs, ReadOptions(**options), Selection.for_training(split, exclude))


def documents(inputs, *, split=None, exclude=None, on_skip=None, **options):
    """The texts that `pack` would read."""
    sources = listed(inputs, split=split, exclude=exclude, **options).sources
    return [document.text for document in iter_documents(sources, ReadOptions(**options), on_skip)]


def contents(folder):
    """Everything in a folder, by name."""
    return {path.name: path.is_file() and path.read_bytes() for path in sorted(folder.iterdir())}
