"""Measures tok.chunk beside semchunk, which counts tokens with tokenloom's own `count`.

    python -m benchmarks.chunking
    python -m benchmarks.chunking --models gpt2 --corpora english cjk --limits 128

Use a quiet machine. Each run is a first pass on one core, with one call for each document.
Fullness is the mean number of tokens in a chunk, as a share of the limit.
"""

import argparse
import itertools

from benchmarks.harness import Job, best_of, markdown_table, timed
from benchmarks.inputs import MODELS, model_file, read_documents, sample_file, size_of
from benchmarks.jobs import make_parser, values_of

HEADER = ["Model", "Corpus", "Limit", "chunk, MB/s", "semchunk, MB/s", "Times"]
HEADER += ["chunk, full", "semchunk, full"]


def measure(library, model, sample, limit):
    import semchunk

    import tokenloom

    tok, documents = tokenloom.load(model), read_documents(sample)
    ours = library == "tokenloom"
    cut = (lambda text: tok.chunk(text, limit)) if ours else semchunk.chunkerify(tok.count, limit)
    cut("Hello, world. " * limit)
    seconds, rows = timed(lambda: list(map(cut, documents)))
    texts = [chunk.text if ours else chunk for row in rows for chunk in row]
    return {"seconds": seconds, "full": f"{tok.count_batch(texts).mean() / limit:.0%}"}


def compare(model: str, corpus: str, limit: int, given: argparse.Namespace) -> list[object]:
    sample = sample_file(corpus, given.megabytes)
    shared = {"model": str(model_file(model)), "sample": str(sample), "limit": limit}
    jobs = {name: Job(measure, {"library": name, **shared}) for name in ("tokenloom", "semchunk")}
    ours, theirs = values_of(best_of(jobs, given.repeats), f"{model}, {corpus}").values()
    megabytes = size_of(read_documents(sample)) / 1e6
    speed, peer = megabytes / ours["seconds"], megabytes / theirs["seconds"]
    return [model, corpus, limit, speed, peer, speed / peer, ours["full"], theirs["full"]]


def main() -> None:
    parser = make_parser("chunking", __doc__, MODELS, ["gpt2", "qwen3", "bert"], megabytes=8)
    parser.add_argument("--limits", nargs="+", type=int, default=[128, 512])
    given = parser.parse_args()
    cases = itertools.product(given.models, given.corpora, given.limits)
    print(markdown_table(HEADER, [compare(*case, given) for case in cases]))


if __name__ == "__main__":
    main()
