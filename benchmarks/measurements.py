"""What runs inside the fresh processes.

For a suite named S, "S" is its cost, "S work" what the cost is divided by, and "S check" a count
that must equal the reference's.
"""

import importlib
import sys
from pathlib import Path

from benchmarks.harness import peak_memory, reset_peak_memory, timed
from benchmarks.inputs import first_documents, read_documents, size_of
from benchmarks.libraries import LIBRARIES, REFERENCE

CANNOT_LOAD = "cannot load"
GREETING = "Hello, world."
LINES = 5000
DECODED_CHARACTERS = 2_000_000


def _result(suite, cost, work=1, check=None):
    return {suite: cost, f"{suite} work": work, f"{suite} check": check}


def _load(library, model, threads=1):
    """The library, and the seconds for loading and a first short text.

    A tiny batch follows, so that late imports and the start of threads count against no pass.
    """
    kind = LIBRARIES[library]
    package = importlib.import_module(kind.module)
    importlib.import_module("numpy")

    def load():
        loaded = kind(package, Path(model), threads)
        loaded.line_calls()[0](GREETING)
        return loaded

    try:
        seconds, loaded = timed(load)
    except Exception as error:
        sys.exit(f"{CANNOT_LOAD}: {' '.join(str(error).split())}")
    loaded.batch([GREETING, GREETING])
    return loaded, seconds


def _lines(documents):
    lines = (line for document in documents for line in document.split("\n"))
    lines = [line for line in lines if 20 <= len(line) <= 200]
    return lines[:: len(lines) // LINES + 1]


def _pass(suite, call, count, documents):
    seconds, batch = timed(call, documents)
    return _result(suite, seconds, size_of(documents), count(batch))


def one_core(library, model, sample, suites):
    """The suites that can share a process, in an order in which none helps the first pass."""
    documents = read_documents(sample)
    reset_peak_memory()
    before = peak_memory()
    loaded, seconds = _load(library, model)
    yield _result("load", seconds)
    if suites == ["load"]:
        return
    yield _pass("first", loaded.batch, loaded.count, documents)
    yield _result("memory", peak_memory() - before)
    if "warm" in suites:
        yield _pass("warm", loaded.batch, loaded.count, read_documents(sample))
    if "line" in suites:
        attempts = []
        for call in loaded.line_calls():
            lines = _lines(documents)
            seconds, count = timed(sum, map(len, map(call, lines)))
            attempts.append((seconds, count))
        # Another call counts only if it does the same work as the first.
        seconds, count = min(attempt for attempt in attempts if attempt[1] == attempts[0][1])
        yield _result("line", seconds, len(lines), count)
    if "decode" in suites:
        rows = list(map(loaded.line_calls()[0], first_documents(documents, DECODED_CHARACTERS)))
        seconds, texts = timed(list, map(loaded.decode, rows))
        yield _result("decode", seconds, size_of(texts), size_of(texts))


def offsets(library, model, sample, baseline=False):
    loaded, _ = _load(library, model)
    call = loaded.batch if baseline else loaded.offsets
    return _pass("offsets", call, loaded.count_with_offsets, read_documents(sample))


def many_documents(library, model, sample, baseline=False):
    loaded, _ = _load(library, model, threads=1 if baseline else 2)
    return _pass("threads", loaded.batch, loaded.count, read_documents(sample))


def one_document(library, model, sample, as_batch, baseline=False):
    loaded, _ = _load(library, model, threads=1 if baseline else 2)
    text = "\n".join(read_documents(sample))
    if as_batch:
        return _pass("document", loaded.batch, loaded.count, [text])
    return _pass("document", lambda texts: loaded.single(texts[0]), len, [text])


def files(library, model, samples, gigabytes):
    loaded, _ = _load(library, model)
    paths = list(map(Path, samples))
    size = sum(size_of(read_documents(path)) for path in paths)
    rounds = max(round(gigabytes * 1e9 / size), 1)
    seconds, count = timed(sum, map(loaded.file, paths * rounds))
    return _result("files", seconds, size * rounds, count // rounds)


def unbroken(library, model, sample, checked):
    """The reference is too slow for the longest texts, so the count is that of `checked`."""
    loaded, _ = _load(library, model)
    result = _pass("unbroken", loaded.batch, loaded.count, read_documents(sample))
    if checked != sample:
        result["unbroken check"] = loaded.count(loaded.batch(read_documents(checked)))
    return result


def importing(module):
    """A package may import its parts on first use, so this goes as far as its main class."""
    seconds, _ = timed(lambda: getattr(importlib.import_module(module), "Tokenizer", None))
    return _result("import", seconds)


def expected(model, sample, kind):
    """The reference's count for one kind of check."""
    reference, _ = _load(REFERENCE, model)
    documents = read_documents(sample)
    if kind == "decode":
        rows = reference.batch(first_documents(documents, DECODED_CHARACTERS))
        return {"count": size_of([reference.decode(row.ids) for row in rows])}
    if kind == "line":
        documents = _lines(documents)
    if kind == "document":
        documents = ["\n".join(documents)]
    # In parts, since the reference keeps some hundred bytes for each token.
    parts = (documents[start : start + 100] for start in range(0, len(documents), 100))
    return {"count": sum(reference.count(reference.batch(part)) for part in parts)}
