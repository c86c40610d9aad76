"""Compares every format but tokenizer.json with its own reference, on the four corpora.

    python -m tools.compare_formats [--megabytes 2] [--only-gguf]

The GGUF files are llama.cpp's vocabularies. It exits with 1 if any ids differ.
"""

import argparse
import json
import shutil
import sys
import tempfile
from itertools import chain
from pathlib import Path

import tokenloom
from tests.support.data import CORPORA, data_path
from tools import format_references as references
from tools.llama_cpp import LlamaCpp

SENTENCEPIECE = (
    "native/mistral-v1.model",
    "native/mistral-v3.model",
    "hub/t5/spiece.model",
    "hub/xlmr/sentencepiece.bpe.model",
)
RANKS = ("r50k_base", "p50k_base", "cl100k_base", "o200k_base", "llama3", "llama4")


def read_corpus(name, megabytes):
    """Whole documents, spread evenly over the corpus."""
    path = data_path(f"text/{name}.jsonl")
    step = max(1, round(path.stat().st_size / (megabytes * 1e6))) if megabytes else 1
    with path.open("rb") as file:
        return [json.loads(line)["text"] for index, line in enumerate(file) if index % step == 0]


def libraries():
    """Pairs of a file and its reference."""
    for name in SENTENCEPIECE:
        yield data_path(name), references.sentencepiece_encoder(data_path(name))
    for name in RANKS:
        path = data_path(f"native/{name}.tiktoken")
        yield path, references.tiktoken_encoding(path).encode_ordinary
    path = data_path("native/tekken.json")
    yield path, references.tekken_encoder(path)


def plain_files(folder):
    """The same for the files that came before tokenizer.json. `folder` is for copies of them."""
    bert, gpt2 = data_path("hub/bert"), data_path("hub/gpt2")
    yield bert / "vocab.txt", references.word_piece_encoder(bert / "vocab.txt")
    pair = Path(folder, "vocab.json+merges.txt")
    pair.mkdir()
    files = [shutil.copy(gpt2 / name, pair) for name in ("vocab.json", "merges.txt")]
    yield pair, references.byte_bpe_encoder(*map(str, files))


def compare(path, reference, corpora):
    """Prints a line, and the first difference in each corpus. Returns how many texts differ."""
    tokenizer = tokenloom.load(path)
    differing = dict.fromkeys(corpora, 0)
    for corpus, texts in corpora.items():
        for text in texts:
            ours = tokenizer.encode(text, add_special=False, parse_special=False)
            theirs = reference(text)
            if ours == theirs:
                continue
            if not differing[corpus]:
                pairs = enumerate(zip([*ours, None], [*theirs, None], strict=False))
                at = next(index for index, (one, other) in pairs if one != other)
                for ids in (ours, theirs):
                    near = ids[max(0, at - 2) : at + 5]
                    print(f"  {corpus}, token {at}: {[tokenizer.id_to_token(id) for id in near]!a}")
            differing[corpus] += 1
    counts = (f"{corpus} {differing[corpus]}/{len(texts)}" for corpus, texts in corpora.items())
    print(f"{path.name:32} differing: {', '.join(counts)}", flush=True)
    return sum(differing.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=float, help="of each corpus (default: all of it)")
    parser.add_argument("--only-gguf", action="store_true")
    options = parser.parse_args()
    corpora = {name: read_corpus(name, options.megabytes) for name in CORPORA}
    with tempfile.TemporaryDirectory() as folder:
        pairs = () if options.only_gguf else chain(libraries(), plain_files(folder))
        differing = sum(compare(path, reference, corpora) for path, reference in pairs)
    source = data_path("llama.cpp")
    for path in sorted(source.glob("models/*.gguf")):
        with LlamaCpp(source, path) as reference:
            differing += compare(path, reference.encode, corpora)
    print(f"{differing} texts differ")
    return int(differing > 0)


if __name__ == "__main__":
    sys.exit(main())
