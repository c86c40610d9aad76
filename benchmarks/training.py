"""Measures training beside other libraries, and prints Markdown tables.

    python -m benchmarks.training
    python -m benchmarks.training --megabytes 2 --vocab-size 8000 --repeats 1

Every library streams the same text file, made of all four corpora, and takes each line as a
document. Every twentieth document of the corpora is held out. Use a quiet machine.
"""

import argparse
import io
import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.harness import Job, Outcome, best_of, markdown_table, peak_memory, timed
from benchmarks.inputs import CORPORA, data_file, work_folder

OURS = "tokenloom"
TEN_COPIES = "tokenloom, ten copies"
REQUIREMENTS = {"gigabpe": "gigabpe==0.1.0", "rustbpe": "rustbpe==0.1.0"}
CONTESTS = {
    "byte-bpe": (OURS, TEN_COPIES, "gigabpe", "rustbpe", "tokenizers"),
    "wordpiece": (OURS, "tokenizers"),
    "unigram": (OURS, "sentencepiece", "tokenizers"),
}
GPT2_PATTERN = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
HELD_OUT_EVERY = 20
LONGEST_LINE = 4000
"""In bytes. sentencepiece passes over a line that is much longer."""

Count = Callable[[list[str]], int]
"""The number of tokens in some texts."""
Trainer = Callable[[], Callable[[], Count]]
"""Trains, which is timed. What it returns makes the result ready to count with, which is not."""


def lines_of(path: str, *, ends: bool) -> Iterator[str]:
    with Path(path).open(encoding="utf-8", newline="\n") as file:
        yield from file if ends else (line[:-1] for line in file)


def keeps_line_ends(kind: str) -> bool:
    """gigabpe always keeps them, and sentencepiece never does."""
    return kind == "byte-bpe"


def tokenloom_trainer(kind: str, path: str, size: int, threads: int, copies: int = 1) -> Trainer:
    from tokenloom import train

    def run() -> Callable[[], Count]:
        texts = (line for _ in range(copies) for line in lines_of(path, ends=keeps_line_ends(kind)))
        pattern = "gpt2" if kind == "byte-bpe" else None  # The peers are given that one too.
        tok = train(texts, vocab_size=size, kind=kind, pattern=pattern, threads=threads)
        return lambda: lambda texts: int(tok.count_batch(texts).sum())

    return run


def counter_of(tokenizer: Any) -> Count:
    return lambda texts: sum(map(len, tokenizer.encode_batch_fast(texts)))


def tokenizers_trainer(kind: str, path: str, size: int, threads: int) -> Trainer:
    from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, trainers

    shared = {"vocab_size": size, "show_progress": False}
    if kind == "byte-bpe":
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(**shared, min_frequency=2, initial_alphabet=alphabet)
    elif kind == "wordpiece":
        tokenizer = Tokenizer(models.WordPiece())
        tokenizer.normalizer = normalizers.BertNormalizer()
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        trainer = trainers.WordPieceTrainer(**shared, min_frequency=2, special_tokens=["[UNK]"])
    else:
        tokenizer = Tokenizer(models.Unigram())
        marks = [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
        tokenizer.normalizer = normalizers.Sequence(marks)
        tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex("▁+"), "merged_with_next")
        trainer = trainers.UnigramTrainer(**shared, special_tokens=["<unk>"], unk_token="<unk>")

    def run() -> Callable[[], Count]:
        tokenizer.train_from_iterator(lines_of(path, ends=keeps_line_ends(kind)), trainer)
        return lambda: counter_of(tokenizer)

    return run


def gigabpe_trainer(kind: str, path: str, size: int, threads: int) -> Trainer:
    import gigabpe

    def ready(vocab: dict[str, int], merges: list[tuple[str, str]]) -> Count:
        from tokenizers import Tokenizer, models, pre_tokenizers

        tokenizer = Tokenizer(models.BPE(vocab, merges))
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        return counter_of(tokenizer)

    def run() -> Callable[[], Count]:
        options = {"min_frequency": 2, "pretokenizer": "bytelevel", "threads": threads}
        tables = gigabpe.train_bpe([path], size, **options)
        return lambda: ready(*tables)

    return run


def rustbpe_trainer(kind: str, path: str, size: int, threads: int) -> Trainer:
    import rustbpe

    def run() -> Callable[[], Count]:
        tokenizer = rustbpe.Tokenizer()
        tokenizer.train_from_iterator(lines_of(path, ends=True), size, pattern=GPT2_PATTERN)
        return lambda: lambda texts: sum(map(len, tokenizer.batch_encode(texts)))

    return run


def sentencepiece_trainer(kind: str, path: str, size: int, threads: int) -> Trainer:
    from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

    def ready(model: bytes) -> Count:
        processor = SentencePieceProcessor(model_proto=model)
        return lambda texts: sum(map(len, processor.encode(texts)))

    def run() -> Callable[[], Count]:
        model = io.BytesIO()
        # Lossless like ours, and free to learn the same pieces.
        SentencePieceTrainer.train(
            input=[path],
            model_writer=model,
            vocab_size=size,
            num_threads=threads,
            byte_fallback=True,
            normalization_rule_name="identity",
            remove_extra_whitespaces=False,
            allow_whitespace_only_pieces=True,
            minloglevel=2,
        )
        return lambda: ready(model.getvalue())

    return run


TRAINERS: dict[str, Callable[[str, str, int, int], Trainer]] = {
    OURS: tokenloom_trainer,
    TEN_COPIES: lambda *arguments: tokenloom_trainer(*arguments, copies=10),
    "tokenizers": tokenizers_trainer,
    "gigabpe": gigabpe_trainer,
    "rustbpe": rustbpe_trainer,
    "sentencepiece": sentencepiece_trainer,
}


def measure(
    library: str, kind: str, seen: str, held_out: str, size: int, threads: int
) -> Iterator[dict[str, float]]:
    seconds, ready = timed(TRAINERS[library](kind, seen, size, threads))
    yield {"seconds": seconds, "bytes": peak_memory()}
    # A float, since some trainers give another vocabulary each time: their best counts.
    yield {"tokens": float(ready()(list(lines_of(held_out, ends=keeps_line_ends(kind)))))}


def write_texts(megabytes: float | None) -> tuple[Path, Path]:
    """The text to train on and the text to hold out, with at most `megabytes` of each corpus."""
    paths = (work_folder() / "training-seen.txt", work_folder() / "training-held-out.txt")
    with paths[0].open("wb") as seen, paths[1].open("wb") as held_out:
        for corpus in CORPORA:
            rows = data_file(f"text/{corpus}.jsonl").read_bytes().splitlines()
            step = max(1, round(sum(map(len, rows)) / (megabytes * 1e6))) if megabytes else 1
            for number, row in enumerate(rows[::step], 1):
                lines = (line.encode() for line in json.loads(row)["text"].splitlines())
                kept = (line + b"\n" for line in lines if 0 < len(line) <= LONGEST_LINE)
                (seen if number % HELD_OUT_EVERY else held_out).writelines(kept)
    return paths


def table(outcomes: dict[str, Outcome]) -> str:
    ours = outcomes[OURS].values
    rows = []
    for library, outcome in outcomes.items():
        row: list[object] = [library]
        for name, unit in (("seconds", 1), ("bytes", 1e6), ("tokens", 1)):
            value = outcome.values.get(name)
            row.append("" if value is None else value / unit)
            row.append(f"{value / ours[name]:.3f}" if value and name in ours else "")
        rows.append([*row, outcome.failure or ""])
    header = ["Library", "s", "x ours", "Peak MB", "x ours", "Held-out tokens", "x ours", "Failure"]
    return markdown_table(header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.training",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--kinds", nargs="+", choices=list(CONTESTS), default=list(CONTESTS))
    add("--without", nargs="+", choices=list(TRAINERS)[1:], default=[], help="libraries to skip")
    add("--vocab-size", type=int, default=32_000)
    add("--threads", type=int, default=2)
    add("--megabytes", type=float, help="the most to take of each corpus (all)")
    add("--repeats", type=int, default=3, help="keep the best of so many runs under a minute (3)")
    add("--timeout", type=float, default=1800, help="seconds for one run (1800)")
    options = parser.parse_args()

    seen, held_out = write_texts(options.megabytes)
    print(f"{seen.stat().st_size / 1e6:.1f} MB, {options.vocab_size:,} tokens", end=", ")
    print(f"{options.threads} threads")
    shared = {"seen": str(seen), "held_out": str(held_out), "size": options.vocab_size}
    for kind in options.kinds:
        print(f"measuring {kind}", file=sys.stderr)
        jobs = {
            library: Job(
                measure,
                {**shared, "library": library, "kind": kind, "threads": options.threads},
                cores=options.threads,
                requirement=REQUIREMENTS.get(library),
                timeout=options.timeout,
            )
            for library in CONTESTS[kind]
            if library not in options.without
        }
        outcomes = best_of(jobs, options.repeats, lambda key, all: all[key].values["seconds"] < 60)
        print(f"\n### {kind}\n\n{table(outcomes)}", flush=True)


if __name__ == "__main__":
    main()
