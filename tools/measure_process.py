"""Measures the promises of docs/reliability.md about memory and Ctrl-C, at full size. Linux only.

    python -m tools.measure_process document   # memory for one document of 100 MB
    python -m tools.measure_process words      # growth over 50 million distinct words
    python -m tools.measure_process loads      # growth over 10,000 loads
    python -m tools.measure_process workers    # memory for one model's tables in 16 processes
    python -m tools.measure_process signals    # the longest wait for Ctrl-C in each long call

Each case runs in a process of its own. The exit status is 1 if any breaks its promise.
"""

import argparse
import gc
import json
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import warnings
from functools import cache, partial
from itertools import product
from pathlib import Path

import tokenloom
from tests.support.data import data_path
from tests.support.process import (
    FAMILIES,
    distinct_words,
    longest_deaf_stretch,
    ordinary_text,
    peak_bytes,
    resident_bytes,
)

MB = 10**6
KINDS = ("byte-bpe", "sentencepiece-bpe", "wordpiece", "unigram", "char", "word")
UNBROKEN = {"letter": "a", "digits": "1234567890", "spaces": " ", "marks": "\u0301\u0323"}
LARGEST_FILES = (
    "copies/gemma3",
    "copies/gptoss",
    "hub/xlmr",
    "hub/xlmr/sentencepiece.bpe.model",
    "native/tekken.json",
    "native/o200k_base.tiktoken",
)


def load(model):
    return tokenloom.load(data_path(model))


@cache
def text_of(name, size):
    if name in UNBROKEN:
        return UNBROKEN[name] * (size // len(UNBROKEN[name].encode()))
    if name == "distinct":
        return distinct_words(0, size // 10)
    corpora = ("english", "code") if name == "ascii" else ("cjk", "multilingual", "code")
    return ordinary_text(corpora, size, only_ascii=name == "ascii")


def lines_of(text):
    return [text[at : at + 100] for at in range(0, len(text), 100)]


# Each job gives cases: a name, the text that it needs if any, and a function that measures it.
# That returns the figure, its limit and a remark.


def document(size):
    def measure(model, form, threads, text):
        tok, text = load(model), text.encode() if form == "bytes" else text
        peak, batch = peak_bytes(lambda: tok.encode_batch([text], threads=threads))
        return (peak - batch.ids.nbytes) / MB, 150, "MB"

    for text, model, form, threads in product(
        ("ascii", "mixed"), FAMILIES, ("str", "bytes"), (1, 2, 64)
    ):
        yield f"{model} {form} threads={threads}", text, partial(measure, model, form, threads)


def growth(step, steps):
    """How much higher the memory gets in the second half of the steps than in the first."""
    levels = []
    for number in range(steps):
        step(number)
        gc.collect()
        levels.append(resident_bytes() / MB)
    early, late = max(levels[: steps // 2]), max(levels[steps // 2 :])
    return late - early, 5, f"MB of growth, to {late - levels[0]:.0f} MB above the first step"


def words(size):
    def measure(model):
        tok, count = load(model), size // 100
        return growth(lambda n: tok.count_batch([distinct_words(n * count, count)], threads=1), 50)

    for model in FAMILIES:
        yield model, None, partial(measure, model)


def loads(size):
    text = ordinary_text(["english"], 3000, only_ascii=True)
    template = "{% for m in messages %}{{ m.role }}: {{ m.content }}</s>{% endfor %}"

    def use(path):
        tok = tokenloom.load(path)
        ids = tok.encode(text)
        tok.decode(ids)
        tok.stream().push(ids[:10])
        tok.model_inputs([text], max_length=8)
        tok.chat([{"role": "user", "content": "Hi"}], template=template)

    def measure(kind):
        tokenloom.train([text], vocab_size=400, kind=kind, eos="</s>").save("model")
        return growth(lambda _: [use("model") for _ in range(size // 200_000)], 20)

    for kind in KINDS:
        yield kind, None, partial(measure, kind)


def proportional_bytes(pid):
    """A process's memory, in which a page that several share counts for each in part."""
    return int(Path(f"/proc/{pid}/smaps_rollup").read_text().partition("Pss:")[2].split()[0]) * 1024


def workers(size):
    program = (
        "import sys, tokenloom; tokenloom.Tokenizer; input('\\n')\n"
        "tok = tokenloom.load(sys.argv[1]); tok.encode('Hello, world.'); input('\\n')"
    )

    def added_by_loading(model, count, cache):
        command = [sys.executable, "-u", "-c", program, data_path(model)]
        options = {"env": os.environ | {"TOKENLOOM_COMPILED_DIR": cache}, "bufsize": 0}
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        children = [subprocess.Popen(command, **pipes, **options) for _ in range(count)]
        levels = []
        for _ in ("imported", "loaded"):
            for child in children:
                child.stdout.readline()
            levels.append(sum(proportional_bytes(child.pid) for child in children) / MB)
            for child in children:
                child.stdin.write(b"\n")
        for child in children:
            child.wait()
        return levels[1] - levels[0]

    def measure(model):
        added_by_loading(model, 1, "cache")
        shared, apart = (added_by_loading(model, 16, cache) for cache in ("cache", ""))
        return shared / apart, 0.25, f"as much: {shared:.0f} MB, and {apart:.0f} MB with no cache"

    yield "copies/gemma3", None, partial(measure, "copies/gemma3")


def packing(tok, text, name):
    rows = (json.dumps({"text": line}) for line in lines_of(text))
    Path(name).write_text(text if name.endswith(".txt") else "\n".join(rows), encoding="utf-8")
    return partial(tokenloom.pack, tok, name, "packed", separator=0)


def inputs(tok, texts, **options):
    return partial(tok.model_inputs, texts, pad_id=0, return_offsets_mapping=True, **options)


# Each prepares a call. The first are tried on every family and text.
ENCODING = {
    "encode": lambda tok, text: partial(tok.encode, text),
    "count bytes": lambda tok, text: partial(tok.count, text.encode()),
    "offsets": lambda tok, text: partial(tok.encode_batch, [text], offsets=True, threads=1),
}
OTHERS = {
    "encode_batch": lambda tok, text: partial(tok.encode_batch, lines_of(text)),
    "tolist": lambda tok, text: tok.encode_batch([text]).tolist,
    "tolist rows": lambda tok, text: tok.encode_batch(lines_of(text)).tolist,
    "tokenize": lambda tok, text: partial(tok.tokenize, text[: len(text) // 10]),
    "decode": lambda tok, text: partial(tok.decode, tok.encode(text)),
    "decode array": lambda tok, text: partial(tok.decode, tok.encode_batch([text]).ids.astype(int)),
    "decode invalid": lambda tok, text: partial(
        tok.decode, [*tok.encode(text), -100], skip_invalid=True
    ),
    "decode_batch": lambda tok, text: partial(tok.decode_batch, tok.encode_batch(lines_of(text))),
    "model_inputs": lambda tok, text: inputs(tok, [text]),
    "model_inputs rows": lambda tok, text: inputs(tok, lines_of(text), max_length=16),
    "model_inputs lists": lambda tok, text: inputs(tok, [text[: len(text) // 4]], tensors="list"),
    "chunk": lambda tok, text: partial(tok.chunk, text, 512, overlap=64),
    "chunk large": lambda tok, text: partial(tok.chunk, text, len(text) // 20, overlap=1000),
    "truncate": lambda tok, text: partial(tok.truncate, text, len(text) // 20),
    "pack text": lambda tok, text: packing(tok, text, "corpus.txt"),
    "pack jsonl": lambda tok, text: packing(tok, text, "corpus.jsonl"),
    "extend": lambda tok, text: partial(tok.extend, [text], count=5000, threads=1),
}


def signals(size):
    def wait_in(call):
        gc.freeze()  # The collector would spend its time on the input, which is the caller's.
        seconds, after, place = longest_deaf_stretch(call)
        return seconds, 0.2, f"s, from {after:.2f} s on, ending at {place}"

    def using(model, prepare, text):
        return wait_in(prepare(load(model), text))

    def training(kind, text):
        return wait_in(partial(tokenloom.train, [text], vocab_size=30_000, kind=kind, threads=1))

    for model in LARGEST_FILES:
        yield f"load {model}", None, partial(wait_in, partial(load, model))
    for text in ("ascii", "mixed", *UNBROKEN):
        for model, (name, prepare) in product(FAMILIES, ENCODING.items()):
            yield f"{name} {model}", text, partial(using, model, prepare)
    for text, (name, prepare) in product(("mixed", "letter", "spaces"), OTHERS.items()):
        yield f"{name} hub/gpt2", text, partial(using, "hub/gpt2", prepare)
    for text, kind in product(("mixed", "distinct", "letter"), KINDS):
        yield f"train {kind}", text, partial(training, kind)


def report(name, measure, arguments):
    warnings.filterwarnings("ignore", "the text is enough for only")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        figure, limit, remark = measure(*arguments)
    print(f"{'OVER' if figure > limit else 'ok  '} {name:50} {figure:7.2f} {remark}", flush=True)
    sys.exit(figure > limit)


def main():
    jobs = {job.__name__: job for job in (document, words, loads, workers, signals)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--only", default="", help="a regular expression for the names of cases")
    parser.add_argument("--scale", type=float, default=1, help="a share of the full size")
    options = parser.parse_args()
    size = int(100 * MB * options.scale)
    failed = False
    for name, text, measure in jobs[options.job](size):
        label = f"{name} on {text}" if text else name
        if re.search(options.only, label):
            arguments = [text_of(text, size)] if text else []
            child = multiprocessing.get_context("fork").Process(
                target=report, args=(label, measure, arguments)
            )
            child.start()
            child.join()
            failed |= child.exitcode != 0
    return failed


if __name__ == "__main__":
    sys.exit(main())
