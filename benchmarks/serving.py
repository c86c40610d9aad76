"""Measures a long request through transformers: stock, with fastokens' patch and with tokenloom's.

    python -m benchmarks.serving

Use a quiet machine. Each run is a fresh process on one core. It loads the tokenizer, and then
encodes prompts that it has not seen before. The load is the best of the runs, so for tokenloom it
comes from the compiled cache. All three must give the same ids.
"""

import argparse
import importlib
import itertools
import sys
import zlib
from contextlib import redirect_stdout
from functools import partial

from benchmarks.harness import Job, best_of, markdown_table, timed
from benchmarks.inputs import data_file, read_documents, sample_file, work_folder
from benchmarks.jobs import make_parser, values_of
from benchmarks.libraries import Fastokens
from benchmarks.measurements import COMPILED_DIR

PATCHES = ("stock", "fastokens", "tokenloom")
HEADER = ["Case", "Model", *(f"{name}, ms" for name in PATCHES), "Times stock", "Times fastokens"]
MODELS = ["qwen3", "llama3_1"]
TOKENS = 100_000
REQUESTS = 4


def _loader(model, patch):
    from transformers import AutoTokenizer, Qwen2Tokenizer  # noqa: F401 (so that it is not timed)

    if patch != "stock":
        with redirect_stdout(sys.stderr):  # fastokens prints.
            importlib.import_module(patch).patch_transformers()
    return partial(AutoTokenizer.from_pretrained, str(data_file(f"copies/{model}")))


def request(model, patch, sample, characters):
    """The mean time for a prompt of `characters`, scaled to exactly `TOKENS` tokens."""
    tok, text = _loader(model, patch)(), "\n".join(read_documents(sample))
    prompts = [text[number * characters :][:characters] for number in range(REQUESTS)]
    tok("Hello")
    seconds, rows = timed(lambda: [tok(prompt, verbose=False)["input_ids"] for prompt in prompts])
    return {
        "seconds": seconds * TOKENS / sum(map(len, rows)),
        "ids": zlib.crc32(repr(rows).encode()),
    }


def load(model, patch, sample, characters):
    loader = _loader(model, patch)
    seconds, ids = timed(lambda: loader()("Hello")["input_ids"])
    return {"seconds": seconds, "ids": ids}


CASES = {"request": (f"A request of {TOKENS:,} tokens", request), "load": ("Loading", load)}


def compare(case: str, model: str, corpus: str, given: argparse.Namespace) -> list[object]:
    title, measure = CASES[case]
    sample = str(sample_file(corpus, given.megabytes))
    arguments = {"model": model, "sample": sample, "characters": 4 * TOKENS}
    cache = {COMPILED_DIR: str(work_folder() / "compiled" / "serving")}
    jobs = {
        patch: Job(
            measure,
            arguments | {"patch": patch},
            requirement=Fastokens.requirement if patch == "fastokens" else None,
            environment=cache,
        )
        for patch in PATCHES
    }
    results = values_of(best_of(jobs, given.repeats), f"{case}, {model}")
    if any(result["ids"] != results["stock"]["ids"] for result in results.values()):
        sys.exit(f"{case}, {model}: the ids differ")
    stock, fastokens, ours = (results[patch]["seconds"] * 1000 for patch in PATCHES)
    return [title, model, stock, fastokens, ours, stock / ours, fastokens / ours]


def main() -> None:
    parser = make_parser("serving", __doc__, MODELS, MODELS[:1], megabytes=2)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    given = parser.parse_args()
    cases = itertools.product(given.cases, given.models, given.corpora)
    print(markdown_table(HEADER, [compare(*case, given) for case in cases]))


if __name__ == "__main__":
    main()
