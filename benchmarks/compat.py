"""Measures each stand-in beside the library that it stands in for, on one core.

    python -m benchmarks.compat
    python -m benchmarks.compat --cases tiktoken spacy --repeats 5

Use a quiet machine. Every run is a first pass over English text in a fresh process, timed from a
loaded tokenizer. Both sides must give the same ids.
"""

import argparse
import hashlib
import importlib
import itertools
import os
import shutil
import sys
import zlib
from functools import partial

from benchmarks.harness import Job, best_of, markdown_table, timed
from benchmarks.inputs import data_file, read_documents, sample_file, work_folder
from benchmarks.jobs import make_parser, values_of

HEADER = ["Case", "Model", "Corpus", "Original, ms", "Stand-in, ms", "Times"]
BATCH_SIZE = 256
MAX_LENGTH = 512
SHORT_STRINGS = 10_000
SHORT_LENGTH = 60
SENTENCEPIECE_FILES = {"t5": "hub/t5/spiece.model", "mistral-v1": "native/mistral-v1.model"}


def _library(name, ours):
    return importlib.import_module(f"tokenloom.compat.{name}" if ours else name)


def _auto_tokenizer(model, ours):
    tok = _library("transformers", ours).AutoTokenizer.from_pretrained(data_file(f"hub/{model}"))
    tok.pad_token = tok.pad_token or tok.eos_token
    return tok


def _measured(encode, inputs, ids_of):
    """The first input is the warm-up. `ids_of` gives the lists of ids in one result."""
    encode(inputs[0])
    seconds, results = timed(lambda: [encode(item) for item in inputs[1:]])
    return {"seconds": seconds, "ids": zlib.crc32(repr(list(map(ids_of, results))).encode())}


def padded_tensors(model, sample, ours):
    options = {"padding": True, "truncation": True, "max_length": MAX_LENGTH}
    encode = partial(_auto_tokenizer(model, ours), **options, return_tensors="pt")
    texts = read_documents(sample)
    batches = [texts[start : start + BATCH_SIZE] for start in range(0, len(texts), BATCH_SIZE)]
    return _measured(encode, [["Hello", "a b"], *batches], lambda out: out["input_ids"].tolist())


def short_strings(model, sample, ours):
    tok = _auto_tokenizer(model, ours)
    lines = (line for text in read_documents(sample) for line in text.splitlines())
    texts = [line[:SHORT_LENGTH] for line in lines if len(line) >= SHORT_LENGTH][:SHORT_STRINGS]
    return _measured(lambda text: tok(text)["input_ids"], ["Hello", *texts], list)


def documents(model, sample, ours):
    from tokenloom.formats.tiktoken.registry import known_encodings

    os.environ["TIKTOKEN_CACHE_DIR"] = str(work_folder())
    key = hashlib.sha1(known_encodings()[model].address.encode()).hexdigest()
    shutil.copyfile(data_file(f"native/{model}.tiktoken"), work_folder() / key)
    encoding = _library("tiktoken", ours).get_encoding(model)
    return _measured(encoding.encode, ["Hello", *read_documents(sample)], list)


def spacy_documents(model, sample, ours):
    import spacy

    name = "tokenloom.compat.spacy" if ours else "spacy_curated_transformers.tokenization"
    library, folder = importlib.import_module(name), data_file(f"hub/{model}")
    load = library.build_byte_bpe_encoder_loader_v1(
        vocab_path=folder / "vocab.json", merges_path=folder / "merges.txt"
    )
    encoder = load(library.build_byte_bpe_encoder_v1())
    first, *docs = spacy.blank("en").pipe(["Hello", *read_documents(sample)])
    return _measured(
        encoder.predict, [[first], docs], lambda rows: [row.dataXd.tolist() for row in rows]
    )


def encodings(model, sample, ours):
    path = data_file(f"hub/{model}/tokenizer.json")
    tok = _library("tokenizers", ours).Tokenizer.from_file(str(path))
    tok.enable_truncation(MAX_LENGTH)
    tok.enable_padding()
    texts = read_documents(sample)
    batches = [texts[start : start + BATCH_SIZE] for start in range(0, len(texts), BATCH_SIZE)]
    return _measured(
        lambda batch: [row.ids for row in tok.encode_batch(batch)], [["Hello"], *batches], list
    )


def sentencepiece_documents(model, sample, ours):
    path = data_file(SENTENCEPIECE_FILES[model])
    processor = _library("sentencepiece", ours).SentencePieceProcessor(str(path))
    return _measured(processor.encode, ["Hello", *read_documents(sample)], list)


CASES = {
    "tensors": ("transformers, batches to padded tensors", padded_tensors, ("gpt2", "bert")),
    "short": ("transformers, one short string a call", short_strings, ("gpt2", "bert")),
    "tokenizers": ("tokenizers, truncated and padded ids", encodings, ("gpt2", "bert")),
    "sentencepiece": ("sentencepiece, documents", sentencepiece_documents, (*SENTENCEPIECE_FILES,)),
    "tiktoken": ("tiktoken, documents", documents, ("cl100k_base", "o200k_base")),
    "spacy": ("spaCy's byte-BPE encoder", spacy_documents, ("roberta",)),
}


def compare(case: str, model: str, corpus: str, given: argparse.Namespace) -> list[object]:
    title, measure, _ = CASES[case]
    arguments = {"model": model, "sample": str(sample_file(corpus, given.megabytes))}
    jobs = {
        name: Job(measure, {**arguments, "ours": name == "stand-in"})
        for name in ("original", "stand-in")
    }
    original, ours = values_of(best_of(jobs, given.repeats), f"{case}, {model}").values()
    if original["ids"] != ours["ids"]:
        sys.exit(f"{case}, {model}: the ids differ")
    before, after = original["seconds"], ours["seconds"]
    return [title, model, corpus, before * 1000, after * 1000, before / after]


def main() -> None:
    models = list(dict.fromkeys(model for _, _, models in CASES.values() for model in models))
    parser = make_parser("compat", __doc__, models, models, megabytes=8)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    given = parser.parse_args()
    cases = itertools.product(given.cases, given.models, given.corpora)
    rows = [compare(*case, given) for case in cases if case[1] in CASES[case[0]][2]]
    print(markdown_table(HEADER, rows))


if __name__ == "__main__":
    main()
