"""Measures padded torch tensors from `model_inputs`, beside transformers.

    python -m benchmarks.model_inputs
    python -m benchmarks.model_inputs --models bert --shapes sentences --cores 1 --repeats 5

Use a quiet machine. Every run is a first pass in a fresh process, timed from a loaded tokenizer,
in batches of a data loader's size. The two libraries must give the same tensors.
"""

import argparse
import hashlib
import itertools
import sys
from functools import partial
from typing import NamedTuple

from benchmarks.harness import Job, best_of, markdown_table, timed
from benchmarks.inputs import MODELS, model_file, read_documents, sample_file
from benchmarks.jobs import make_parser, values_of

HEADER = ["Model", "Corpus", "Texts", "Cores", "tokenloom, rows/s", "transformers, rows/s", "Times"]
PAD_ID = 0


class Shape(NamedTuple):
    characters: int | None
    """The documents are cut into texts of this length, or kept whole."""
    max_length: int
    paired: bool = False


SHAPES = {
    "sentences": Shape(120, 128),
    "pairs": Shape(400, 256, paired=True),
    "documents": Shape(None, 512),
}


def batches_of(sample, shape, rows):
    """The arguments of each call: texts, and perhaps their pairs."""
    texts = read_documents(sample)
    if size := shape.characters:
        texts = [text[at : at + size] for text in texts for at in range(0, len(text), size)]
    columns = [texts[:-1:2], texts[1::2]] if shape.paired else [texts]
    starts = range(0, len(columns[0]), rows)
    return [[column[at : at + rows] for column in columns] for at in starts]


def ours(file, max_length):
    import tokenloom

    tok = tokenloom.load(file)
    return partial(tok.model_inputs, max_length=max_length, pad_id=PAD_ID, tensors="torch")


def theirs(file, max_length):
    from transformers import PreTrainedTokenizerFast

    tok = PreTrainedTokenizerFast(tokenizer_file=file)
    tok.pad_token_id = PAD_ID
    typed = "token_type_ids" in ours(file, max_length)(["a"])
    options = {"padding": True, "truncation": True, "return_token_type_ids": typed}
    return partial(tok, max_length=max_length, return_tensors="pt", **options)


LIBRARIES = {"tokenloom": ours, "transformers": theirs}


def measure(library, file, sample, shape, rows):
    call = LIBRARIES[library](file, SHAPES[shape].max_length)
    call(["Hello, world.", "Hello"])
    batches = batches_of(sample, SHAPES[shape], rows)
    total, digest = 0.0, hashlib.sha256()
    for batch in batches:
        seconds, inputs = timed(call, *batch)
        total += seconds
        for name in sorted(inputs):
            digest.update(inputs[name].numpy())
    count = sum(len(batch[0]) for batch in batches)
    return {"seconds": total, "rows": count, "digest": digest.hexdigest()}


def compare(
    model: str, corpus: str, shape: str, cores: int, given: argparse.Namespace
) -> list[object]:
    sample = sample_file(corpus, given.megabytes)
    case = {"file": str(model_file(model)), "sample": str(sample), "shape": shape}
    jobs = {
        library: Job(measure, {**case, "library": library, "rows": given.rows}, cores)
        for library in LIBRARIES
    }
    results = values_of(best_of(jobs, given.repeats), f"{model}, {shape}").values()
    if len({result["digest"] for result in results}) > 1:
        sys.exit(f"{model}, {shape}: the tensors differ")
    speed, peer = (result["rows"] / result["seconds"] for result in results)
    return [model, corpus, shape, cores, speed, peer, speed / peer]


def main() -> None:
    parser = make_parser("model_inputs", __doc__, MODELS, ["bert", "xlmr", "qwen3"], megabytes=4)
    add = parser.add_argument
    add("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    add("--cores", nargs="+", type=int, default=[2])
    add("--rows", type=int, default=64, help="in a batch (64)")
    given = parser.parse_args()
    cases = itertools.product(given.models, given.corpora, given.shapes, given.cores)
    print(markdown_table(HEADER, [compare(*case, given) for case in cases]))


if __name__ == "__main__":
    main()
