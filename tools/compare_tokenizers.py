"""Compares tokenloom with tokenizers 0.23 at length: ids, offsets, word ids and decoded text.

    python -m tools.compare_tokenizers

For each real tokenizer.json it takes the four corpora whole, and every Unicode code point in a few
contexts. A text that differs is shrunk and shown. The exit status is 1 if there is any.
"""

import argparse
import gc
import json
import sys
from itertools import islice

from tests.support.agreement import Pair
from tests.support.data import CORPORA, JSON_MODELS, data_path

# Inside a word; as a word, doubled; after an apostrophe and before a digit; before an accent.
CONTEXTS = ("a{0}b", " {0}{0} ", "'{0}1", "\n{0}\u0301")
CHARACTERS_IN_A_TEXT = 128
CHARACTERS_IN_A_BATCH = 500_000
SHOWN = 3


def documents(corpus, megabytes):
    """The whole corpus, or about `megabytes` of it, spread evenly."""
    path = data_path(f"text/{corpus}.jsonl")
    step = max(round(path.stat().st_size / 1e6 / megabytes), 1) if megabytes else 1
    with path.open("rb") as file:
        for line in islice(file, 0, None, step):
            yield json.loads(line)["text"]


def code_points(sparse_step):
    """Texts of many characters each, in every context. Planes 4 to 13, 15 and 16 hold nothing but
    unassigned and private characters, and give one in `sparse_step`."""
    codes = [
        code
        for code in range(0x110000)
        if not 0xD800 <= code < 0xE000
        and (code >> 16 in (0, 1, 2, 3, 14) or code % sparse_step == 0)
    ]
    for start in range(0, len(codes), CHARACTERS_IN_A_TEXT):
        characters = map(chr, codes[start : start + CHARACTERS_IN_A_TEXT])
        yield "".join(map("".join(CONTEXTS).format, characters))


def batches(texts):
    batch, size = [], 0
    for text in texts:
        batch.append(text)
        size += len(text)
        if size >= CHARACTERS_IN_A_BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def compare(pair, texts):
    """The numbers of texts and tokens compared, and the differences. Stops once it has a few."""
    count = tokens = 0
    differences = []
    for batch in batches(texts):
        expected = pair.reference.encode_batch(batch)
        differences += islice(pair.differences(batch, expected), SHOWN)
        differences += islice(pair.decoding_differences([row.ids for row in expected]), SHOWN)
        count += len(batch)
        tokens += sum(len(row.ids) for row in expected)
        if len(differences) >= SHOWN:
            break
    return count, tokens, differences


def parse_arguments(arguments):
    names = [model.partition("/")[2] for model in JSON_MODELS]
    parts = [*CORPORA, "unicode"]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--models", nargs="+", choices=names, default=names, metavar="NAME")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--megabytes", type=float, help="about how much to take of each corpus")
    parser.add_argument(
        "--sparse-step",
        type=int,
        default=1,
        metavar="N",
        help="take one in N of the code points of the empty and private planes",
    )
    options = parser.parse_args(arguments)
    if options.sparse_step < 1 or (options.megabytes is not None and options.megabytes <= 0):
        parser.error("--sparse-step and --megabytes must be positive")
    return options


def main(arguments=None):
    options = parse_arguments(arguments)
    gc.disable()  # Its passes over millions of tuples would take much of the time.
    failed = False
    for model in JSON_MODELS:
        if model.partition("/")[2] not in options.models:
            continue
        pair = Pair(data_path(f"{model}/tokenizer.json").read_text(encoding="utf-8"))
        for part in options.parts:
            unicode = part == "unicode"
            texts = (
                code_points(options.sparse_step) if unicode else documents(part, options.megabytes)
            )
            count, tokens, differences = compare(pair, texts)
            verdict = "DIFFERS" if differences else "0 differences"
            print(f"{model:20} {part:13} {count:7,} texts {tokens:12,} tokens  {verdict}")
            print(*differences, sep="\n", end="\n" * bool(differences), flush=True)
            failed |= bool(differences)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
