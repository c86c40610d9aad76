"""Counts the tokens that held-out English needs with superwords, and after pruning.

    python -m benchmarks.vocabularies

Nothing is timed, so the figures are the same on any machine. Every twentieth document of a corpus
is held out, and the rest is learned from.
"""

import json
from collections.abc import Iterator

import tokenloom
from benchmarks.harness import markdown_table
from benchmarks.inputs import data_file
from benchmarks.training import HELD_OUT_EVERY
from tokenloom import Tokenizer

Change = tuple[str, Tokenizer, Tokenizer, list[str]]
"""Its name, the tokenizers before and after, and the held-out text."""


def learned_and_held_out(corpus: str) -> tuple[list[str], list[str]]:
    with data_file(f"text/{corpus}.jsonl").open("rb") as file:
        texts = [json.loads(line)["text"] for line in file]
    held_out = texts[::HELD_OUT_EVERY]
    del texts[::HELD_OUT_EVERY]
    return texts, held_out


def changes() -> Iterator[Change]:
    english, held_out = learned_and_held_out("english")
    plain = tokenloom.train(english, vocab_size=32_000)
    with_superwords = tokenloom.train(english, vocab_size=32_000, superwords=8_000)
    yield "8,000 of 32,000 tokens are superwords", plain, with_superwords, held_out
    for title, name, size in (
        ("Qwen 3", "copies/qwen3", 40_000),
        ("XLM-R", "hub/xlmr", 40_000),
        ("Multilingual BERT", "hub/mbert", 40_000),
    ):
        old = tokenloom.load(data_file(f"{name}/tokenizer.json"))
        new = old.prune(english, vocab_size=size)
        yield f"{title}, pruned from {old.vocab_size:,} to {size:,}", old, new, held_out


def main() -> None:
    rows = []
    for title, old, new, texts in changes():
        before, after = (int(tok.count_batch(texts, add_special=False).sum()) for tok in (old, new))
        rows.append([title, f"{before:,}", f"{after:,}", f"{after / before - 1:+.1%}"])
    print(markdown_table(["Change", "Tokens before", "After", "Difference"], rows))


if __name__ == "__main__":
    main()
