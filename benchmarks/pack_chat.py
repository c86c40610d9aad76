"""Measures a JSONL file of conversations to packed rows, beside TRL's own preparation.

    python -m benchmarks.pack_chat
    python -m benchmarks.pack_chat --models llama3_1 --cores 1 2 --megabytes 40

Use a quiet machine. Each run is a first pass in a fresh process. It is timed from the tokenizer's
folder and the file to rows of input_ids, labels and seq_lengths on disk. Imports and TRL's model
are left out. TRL runs SFTTrainer with packing and assistant_only_loss. Both get the template that
trl has marked for training, since TRL finds no mask without those marks.
"""

import argparse
import itertools
import json
import random
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from pathlib import Path

from benchmarks.harness import Job, best_of, markdown_table, timed
from benchmarks.inputs import data_file, model_file, read_documents, sample_file
from benchmarks.jobs import make_parser, values_of

MODELS = ("qwen3", "llama3_1", "gemma3")
HEADER = ["Model", "Corpus", "Cores", "Conversations", "TRL, s", "pack, s", "Times"]
HEADER += ["TRL, full", "pack, full"]
SEQ_LEN = 4096


def write_conversations(sample: Path, path: Path) -> int:
    """Of one to three exchanges, with answers three times as long as the questions."""
    text, rng = "\n\n".join(read_documents(sample)), random.Random(0)
    at, lines = 0, []
    while at < len(text) - 6000:
        messages = []
        for role in ("user", "assistant") * rng.choice([1, 1, 2, 3]):
            end = at + rng.randint(50, 500) * (3 if role == "assistant" else 1)
            messages.append({"role": role, "content": text[at:end].strip()})
            at = end
        lines.append(json.dumps({"messages": messages}, ensure_ascii=False) + "\n")
    path.write_text("".join(lines), "utf-8")
    return len(lines)


def _result(seconds, rows):
    import pyarrow.compute

    labels = pyarrow.compute.list_flatten(rows["labels"]).to_numpy()
    counts = {"tokens": len(labels), "checksum": int(labels[labels >= 0].sum(dtype="int64"))}
    return {"seconds": seconds, "full": len(labels) / len(rows) / SEQ_LEN, **counts}


def packing(folder, file, cores):
    import pyarrow.parquet

    from tokenloom import load, pack

    def prepare(out):
        with ProcessPoolExecutor(cores) if cores > 1 else nullcontext() as pool:
            pack(load(folder), file, out, chat=True, seq_len=SEQ_LEN, workers=cores, executor=pool)

    with tempfile.TemporaryDirectory() as out:
        seconds, _ = timed(prepare, out)
        return _result(
            seconds, pyarrow.parquet.read_table([*map(str, Path(out).glob("*.parquet"))])
        )


def trl(folder, file, cores):
    import datasets
    from transformers import AutoTokenizer, GPT2Config, GPT2LMHeadModel
    from trl import SFTConfig, SFTTrainer

    model = GPT2LMHeadModel(GPT2Config(n_layer=1, n_head=1, n_embd=4))
    options = {"packing": True, "assistant_only_loss": True, "max_length": SEQ_LEN}
    options |= {"dataset_num_proc": cores if cores > 1 else None, "use_cpu": True, "bf16": False}

    def prepare(out):
        rows = datasets.Dataset.from_json(file, cache_dir=out)
        tok, arguments = AutoTokenizer.from_pretrained(folder), SFTConfig(out, **options)
        return SFTTrainer(model, arguments, train_dataset=rows, processing_class=tok).train_dataset

    with tempfile.TemporaryDirectory() as out:
        seconds, rows = timed(prepare, out)
        return _result(seconds, rows.data.table)


def compare(model: str, corpus: str, cores: int, given: argparse.Namespace) -> list[object]:
    with tempfile.TemporaryDirectory() as scratch:
        folder, file = Path(scratch, "model"), Path(scratch, "sft.jsonl")
        shutil.copytree(model_file(model).parent, folder)
        marked = data_file("templates") / f"{model}_training.jinja"
        shutil.copy(marked, folder / "chat_template.jinja")
        count = write_conversations(sample_file(corpus, given.megabytes), file)
        shared = {"folder": str(folder), "file": str(file), "cores": cores}
        jobs = {run.__name__: Job(run, shared, cores=cores) for run in (trl, packing)}
        theirs, ours = values_of(best_of(jobs, given.repeats), f"{model}, {corpus}").values()
    if any(theirs[key] != ours[key] for key in ("tokens", "checksum")):
        sys.exit(f"{model}, {corpus}: the tokens or the labels differ")
    seconds = [theirs["seconds"], ours["seconds"], theirs["seconds"] / ours["seconds"]]
    return [model, corpus, cores, count, *seconds, *(f"{v['full']:.1%}" for v in (theirs, ours))]


def main() -> None:
    parser = make_parser("pack_chat", __doc__, MODELS, MODELS[:1], megabytes=10)
    parser.add_argument("--cores", nargs="+", type=int, default=[1])
    parser.set_defaults(repeats=1)
    given = parser.parse_args()
    cases = itertools.product(given.models, given.corpora, given.cores)
    print(markdown_table(HEADER, [compare(*case, given) for case in cases]))


if __name__ == "__main__":
    main()
