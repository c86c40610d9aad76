"""Compares every format but tokenizer.json with its own reference, on the four corpora.

    python -m tools.compare_formats [--megabytes 2] [--llama-tokenize PROGRAM --gguf FOLDER]

With llama.cpp's `llama-tokenize` it also compares the GGUF files in FOLDER, and every supported
`tokenizer.ggml.pre` name. It exits with 1 if any ids differ.
"""

import argparse
import json
import random
import shutil
import sys
import tempfile
from itertools import chain
from pathlib import Path

import tokenloom
from tests.support.data import CORPORA, data_path
from tests.support.random_text import random_alphabet, random_text
from tokenloom.formats.gguf.families import FAMILIES
from tools import format_references as references

SENTENCEPIECE = (
    "native/mistral-v1.model",
    "native/mistral-v3.model",
    "hub/t5/spiece.model",
    "hub/xlmr/sentencepiece.bpe.model",
)
RANKS = ("r50k_base", "p50k_base", "cl100k_base", "o200k_base", "llama3", "llama4")
LLAMA_CPP_CHARACTERS = 500_000


def read_corpus(name, megabytes):
    """Whole documents, spread evenly over the corpus."""
    path = data_path(f"text/{name}.jsonl")
    step = max(1, round(path.stat().st_size / (megabytes * 1e6))) if megabytes else 1
    with path.open("rb") as file:
        return [json.loads(line)["text"] for index, line in enumerate(file) if index % step == 0]


def joined(texts):
    """Fewer and longer texts, for a reference that starts a process for each."""
    group, size = [], 0
    for text in texts:
        group.append(text)
        size += len(text)
        if size >= LLAMA_CPP_CHARACTERS:
            yield "\n".join(group)
            group, size = [], 0
    if group:
        yield "\n".join(group)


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


def compare_families(program, corpora):
    """On a vocabulary learnt from unsplit text, in which a wrong boundary changes ids."""
    import tokenizers

    seeded = random.Random(0)
    texts = [random_text(seeded, random_alphabet(seeded), 60) for _ in range(1500)]
    texts += [f"a{mark}b {mark}é 1{mark}.{mark}\n" for mark in map(chr, range(128))] * 5
    texts += [text[:300] for corpus in corpora.values() for text in corpus[:100]]
    byte_level = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    learner = tokenizers.Tokenizer(tokenizers.models.BPE())
    learner.pre_tokenizer = byte_level
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=12000, initial_alphabet=byte_level.alphabet(), show_progress=False
    )
    learner.train_from_iterator(texts, trainer)
    values = references.gguf_values(learner.to_str())
    # No merge makes this, so it shows whether whole pieces are looked up first.
    values["tokens"].append("qzqzq")
    values["token_type"].append(1)
    sample = {"sample": ["\n".join([*texts, "qzqzq", ""]).replace("</s>", "")]}
    differing = 0
    with tempfile.TemporaryDirectory() as folder:
        for name in FAMILIES:
            path = Path(folder, f"{name}.gguf")
            references.write_gguf(path, values | {"pre": name, "bos_token_id": 0})
            differing += compare(path, references.llama_cpp_encoder(program, path), sample)
    return differing


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=float, help="of each corpus (default: all of it)")
    parser.add_argument("--llama-tokenize", metavar="PROGRAM")
    parser.add_argument("--gguf", type=Path, metavar="FOLDER")
    parser.add_argument("--only-gguf", action="store_true")
    options = parser.parse_args()
    program = options.llama_tokenize
    if (options.gguf or options.only_gguf) and not program:
        parser.error("GGUF files need --llama-tokenize")
    corpora = {name: read_corpus(name, options.megabytes) for name in CORPORA}
    with tempfile.TemporaryDirectory() as folder:
        pairs = () if options.only_gguf else chain(libraries(), plain_files(folder))
        differing = sum(compare(path, reference, corpora) for path, reference in pairs)
    if program:
        long_texts = {name: list(joined(texts)) for name, texts in corpora.items()}
        for path in sorted(options.gguf.glob("*.gguf")) if options.gguf else ():
            differing += compare(path, references.llama_cpp_encoder(program, path), long_texts)
        differing += compare_families(program, corpora)
    print(f"{differing} texts differ")
    return int(differing > 0)


if __name__ == "__main__":
    sys.exit(main())
