"""Measures JSONL to Megatron shards, beside encode_batch in memory and beside datatrove.

    python -m benchmarks.pack
    python -m benchmarks.pack --models gpt2 --corpora english cjk --cores 1 --repeats 5

Use a quiet machine. Every run is a first pass in a fresh process, timed from a loaded tokenizer,
with the input in the page cache. datatrove is slow, so it gets a smaller sample.
"""

import argparse
import itertools
import json
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import Job, best_of, install_folder, markdown_table, timed
from benchmarks.inputs import MODELS, model_file, read_documents, sample_file, size_of
from benchmarks.jobs import make_parser, values_of

DATATROVE = "datatrove==0.10.1"
DATATROVE_JSON = "orjson==3.13.0"
HEADER = ["Model", "Corpus", "Cores", "pack, MB/s", "encode_batch, MB/s", "Share"]
HEADER += ["datatrove, MB/s", "Times"]


def _loaded(model):
    import tokenloom

    tok = tokenloom.load(model)
    tok.encode_batch(["Hello, world.", "Hello"])
    return tok


def in_memory(model, sample, cores):
    tok, documents = _loaded(model), read_documents(sample)
    options = {"add_special": False, "parse_special": False, "threads": cores}
    seconds, batch = timed(lambda: tok.encode_batch(documents, **options))
    return {"seconds": seconds, "tokens": len(batch.ids) + len(batch)}


def packing(model, corpus, cores):
    from tokenloom import pack

    tok = _loaded(model)
    options = {"separator": 0, "add_bos": False, "workers": cores}
    with tempfile.TemporaryDirectory() as out:
        seconds, manifest = timed(lambda: pack(tok, corpus, out, **options))
    return {"seconds": seconds, "tokens": manifest.tokens}


def datatrove(model, corpus):
    sys.path.append(str(install_folder(DATATROVE_JSON)))
    from datatrove.pipeline.readers import JsonlReader
    from datatrove.pipeline.tokens import MegatronDocumentTokenizer

    reader = JsonlReader(str(Path(corpus).parent), glob_pattern=Path(corpus).name)
    with tempfile.TemporaryDirectory() as out:
        step = MegatronDocumentTokenizer(out, None, model, _loaded(model).id_to_token(0))
        step.tokenizer.encode("Hello, world.")
        seconds, _ = timed(step.run, reader.run())
        size = next(Path(out).glob("*.bin")).stat().st_size
    return {"seconds": seconds, "tokens": size // step.token_size}


def as_jsonl(sample: Path) -> tuple[str, float]:
    """A sample as JSONL, and its megabytes of text."""
    documents, path = read_documents(sample), sample.with_suffix(".jsonl")
    rows = (json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in documents)
    path.write_bytes("".join(rows).encode())
    return str(path), size_of(documents) / 1e6


def compare(model: str, corpus: str, cores: int, given: argparse.Namespace) -> list[object]:
    sample = sample_file(corpus, given.megabytes)
    small_sample = sample_file(corpus, min(given.megabytes, given.datatrove_megabytes))
    (large, megabytes), (small, small_megabytes) = as_jsonl(sample), as_jsonl(small_sample)
    file = str(model_file(model))
    ours = {"model": file, "cores": cores}
    jobs = {
        "pack": Job(packing, {**ours, "corpus": large}, cores),
        "memory": Job(in_memory, {**ours, "sample": str(sample)}, cores),
        "datatrove": Job(datatrove, {"model": file, "corpus": small}, cores, DATATROVE),
        "check": Job(packing, {**ours, "corpus": small}, cores),
    }
    outcomes = best_of(jobs, given.repeats, again=lambda name, _: name != "check")
    values = values_of(outcomes, f"{model}, {corpus}")
    for pair in (("pack", "memory"), ("check", "datatrove")):
        counts = {name: values[name]["tokens"] for name in pair}
        if len(set(counts.values())) > 1:
            sys.exit(f"{model}, {corpus}: the token counts differ: {counts}")
    pack, memory = (megabytes / values[name]["seconds"] for name in ("pack", "memory"))
    peer = small_megabytes / values["datatrove"]["seconds"]
    return [model, corpus, cores, pack, memory, f"{pack / memory:.0%}", peer, pack / peer]


def main() -> None:
    parser = make_parser("pack", __doc__, MODELS, ["gpt2", "qwen3"], megabytes=64)
    add = parser.add_argument
    add("--cores", nargs="+", type=int, default=[1, 2])
    add("--datatrove-megabytes", type=float, default=8, help="of each, for datatrove (8)")
    given = parser.parse_args()
    cases = itertools.product(given.models, given.corpora, given.cores)
    print(markdown_table(HEADER, [compare(*case, given) for case in cases]))


if __name__ == "__main__":
    main()
