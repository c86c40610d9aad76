"""Measures the split patterns that need the backtracking matcher, beside tokenizers 0.23.

    python -m benchmarks.patterns

Use a quiet machine. Each run is a first pass on one core, with the vocabulary of gpt-oss. Tiny Aya
groups digits from the right and then splits as gpt-oss does. SuperBPE splits only around numbers.
The second table is for one run of digits, on which tokenizers takes quadratic time.
"""

import json
import tempfile
from pathlib import Path

from benchmarks.harness import Job, best_of, markdown_table, timed, warm_free_pages
from benchmarks.inputs import model_file, read_documents, sample_file, size_of
from benchmarks.jobs import make_parser, values_of

LIBRARIES = ("tokenloom", "tokenizers")
DIGITS = (100_000, 1_000_000, 4_000_000)


def write_tokenizer(name: str, path: Path) -> Path:
    def split(pattern: str) -> dict[str, object]:
        return {
            "type": "Split",
            "pattern": {"Regex": pattern},
            "behavior": "Isolated",
            "invert": False,
        }

    file = json.loads(model_file("gptoss").read_bytes())
    stages = file["pre_tokenizer"]["pretokenizers"]
    if name == "tiny-aya":
        stages.insert(0, split(r"\d{1,3}(?=(?:\d{3})*\b)"))
    else:
        stages[:1] = [split(r"\p{N}+"), split(r"(?=(\d{3})+(?!\d))")]
    path.write_text(json.dumps(file))
    return path


def measure(library, model, sample):
    documents = read_documents(sample)
    if library == "tokenloom":
        import tokenloom

        tok = tokenloom.load(model)
        encode, count = tok.encode_batch, lambda batch: len(batch.ids)
    else:
        import tokenizers

        tok = tokenizers.Tokenizer.from_file(model)
        encode, count = tok.encode_batch_fast, lambda rows: sum(map(len, rows))
    encode(["Hello, world."])
    warm_free_pages()
    seconds, result = timed(encode, documents)
    return {"seconds": seconds, "tokens": count(result)}


def measure_digits(model):
    import tokenloom

    tok = tokenloom.load(model)
    return {str(size): timed(tok.count, "7" * size)[0] for size in DIGITS}


def main() -> None:
    names = ["tiny-aya", "superbpe"]
    given = make_parser("patterns", __doc__, names, names, megabytes=4).parse_args()
    rows, runs = [], []
    for name in given.models:
        with tempfile.TemporaryDirectory() as folder:
            model = str(write_tokenizer(name, Path(folder, "tokenizer.json")))
            for corpus in given.corpora:
                sample = sample_file(corpus, given.megabytes)
                shared = {"model": model, "sample": str(sample)}
                jobs = {one: Job(measure, {"library": one, **shared}) for one in LIBRARIES}
                ours, theirs = values_of(best_of(jobs, given.repeats), f"{name}, {corpus}").values()
                megabytes = size_of(read_documents(sample)) / 1e6
                speed, peer = megabytes / ours["seconds"], megabytes / theirs["seconds"]
                rows.append(
                    [name, corpus, speed, peer, speed / peer, ours["tokens"] - theirs["tokens"]]
                )
            outcomes = best_of({name: Job(measure_digits, {"model": model})}, given.repeats)
            seconds = values_of(outcomes, "digits")[name]
            runs.append([name, *(size / 1e6 / seconds[str(size)] for size in DIGITS)])
    header = ["Pattern", "Corpus", "tokenloom, MB/s", "tokenizers, MB/s", "Times", "Miscount"]
    print(markdown_table(header, rows), end="\n\n")
    print(markdown_table(["Pattern", *(f"{size:,} digits, MB/s" for size in DIGITS)], runs))


if __name__ == "__main__":
    main()
