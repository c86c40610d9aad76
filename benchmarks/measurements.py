"""What runs inside the fresh processes.

For a suite named S, "S" is its cost, "S work" what the cost is divided by, and "S check" a count
that must equal the reference's.
"""

import importlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import peak_memory, reset_peak_memory, timed, warm_free_pages
from benchmarks.inputs import first_documents, read_documents, size_of
from benchmarks.libraries import LIBRARIES, REFERENCE

CANNOT_LOAD = "cannot load"
GREETING = "Hello, world."
LINES = 20_000
COMPILED_DIR = "TOKENLOOM_COMPILED_DIR"
DECODED_CHARACTERS = 2_000_000


def _result(suite, cost, work=1, check=None):
    return {suite: cost, f"{suite} work": work, f"{suite} check": check}


def _refuse(cause):
    sys.exit(f"{CANNOT_LOAD}: {' '.join(str(cause).split())}")


def _load(library, model, threads=1):
    """A tiny batch follows, so that late imports and the start of threads count against no pass."""
    kind = LIBRARIES[library]
    package = importlib.import_module(kind.module)
    try:
        loaded = kind(package, Path(model), threads)
        loaded.line_calls()[0](GREETING)
    except Exception as error:
        _refuse(error)
    loaded.batch([GREETING, GREETING])
    return loaded


def compile(library, model, target):
    """Writes a peer's compiled file, or with no `target` fills tokenloom's cache."""
    if target is None:
        _load(library, model)
        return {}
    kind = LIBRARIES[library]
    package = importlib.import_module(kind.module)
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    try:
        kind.compile(package, Path(model), Path(target))
    except Exception as error:
        _refuse(error)
    return {}


def _lines(documents):
    """All different, so that each is new when its turn comes."""
    lines = (line for document in documents for line in document.split("\n"))
    lines = list(dict.fromkeys(line for line in lines if 20 <= len(line) <= 200))
    return lines[:: len(lines) // LINES + 1]


def _pass(suite, call, count, documents):
    warm_free_pages()
    reset_peak_memory()
    seconds, batch = timed(call, documents)
    return _result(suite, seconds, size_of(documents), count(batch))


def one_core(library, model, sample, suites):
    """The suites that can share a process, in an order in which none helps the first pass."""
    documents = read_documents(sample)
    reset_peak_memory()
    before = peak_memory()
    loaded = _load(library, model)
    peak_of_loading = peak_memory()
    yield _pass("first", loaded.batch, loaded.count, documents)
    yield _result("memory", max(peak_of_loading, peak_memory()) - before)
    if "warm" in suites:
        yield _pass("warm", loaded.batch, loaded.count, read_documents(sample))
    if "decode" in suites:
        rows = list(map(loaded.line_calls()[0], first_documents(documents, DECODED_CHARACTERS)))
        loaded.decode(rows[0][:1])  # For late imports.
        warm_free_pages(64)
        seconds, texts = timed(list, map(loaded.decode, rows))
        yield _result("decode", seconds, size_of(texts), size_of(texts))


def lines(library, model, sample):
    """Each line once, on a tokenizer that has seen no text, and then the same lines again."""
    loaded = _load(library, model)
    # Of a library's calls, another than the first counts only if it does the same work.
    probe, calls = f"{GREETING} Voil\u00e0: DON'T  stop\u2026 12", loaded.line_calls()
    calls = [call for call in calls if call(probe) == calls[0](probe)]
    call = min(calls, key=lambda call: timed(list, map(call, [probe] * 1000))[0])
    rounds = {suite: _lines(read_documents(sample)) for suite in ("newline", "line")}
    warm_free_pages(64)
    for suite, texts in rounds.items():
        seconds, count = timed(sum, map(len, map(call, texts)))
        yield _result(suite, seconds, len(texts), count)


def starting(library, model, suites, baseline=False):
    """Runs in a bare interpreter, since this one has imported much that a library may need.

    The `baseline` is tokenloom's first time with its cache on, when it also writes the entry.
    """
    program = (
        "from sys import argv; from time import perf_counter; import os\n"
        "path, text = argv[1:]; began = perf_counter()\n"
        f"{LIBRARIES[library].start}\n"
        "print(perf_counter() - began, flush=True); os._exit(0)"
    )
    with tempfile.TemporaryDirectory(dir=Path(model).parents[2]) as empty:
        environment = os.environ | ({COMPILED_DIR: empty} if baseline else {})
        command = [sys.executable, "-c", program, model, GREETING]
        warm_free_pages(512)
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        _refuse(done.stderr.strip().rpartition("\n")[2])
    for suite in suites:
        yield _result(suite, float(done.stdout.split()[-1]))


def offsets(library, model, sample, baseline=False):
    loaded = _load(library, model)
    call = loaded.batch if baseline else loaded.offsets
    return _pass("offsets", call, loaded.count_with_offsets, read_documents(sample))


def many_documents(library, model, sample, baseline=False):
    loaded = _load(library, model, threads=1 if baseline else 2)
    return _pass("threads", loaded.batch, loaded.count, read_documents(sample))


def one_document(library, model, sample, as_batch, baseline=False):
    loaded = _load(library, model, threads=1 if baseline else 2)
    text = "\n".join(read_documents(sample))
    if as_batch:
        return _pass("document", loaded.batch, loaded.count, [text])
    return _pass("document", lambda texts: loaded.single(texts[0]), len, [text])


def files(library, model, samples, gigabytes):
    loaded = _load(library, model)
    paths = list(map(Path, samples))
    size = sum(size_of(read_documents(path)) for path in paths)
    rounds = max(round(gigabytes * 1e9 / size), 1)
    warm_free_pages()
    seconds, count = timed(sum, map(loaded.file, paths * rounds))
    return _result("files", seconds, size * rounds, count // rounds)


def unbroken(library, model, sample, checked):
    """The reference is too slow for the longest texts, so the count is that of `checked`."""
    loaded = _load(library, model)
    result = _pass("unbroken", loaded.batch, loaded.count, read_documents(sample))
    if checked != sample:
        result["unbroken check"] = loaded.count(loaded.batch(read_documents(checked)))
    return result


def expected(model, sample, kind):
    """The reference's count for one kind of check."""
    reference = _load(REFERENCE, model)
    documents = read_documents(sample)
    if kind == "decode":
        rows = reference.batch(first_documents(documents, DECODED_CHARACTERS))
        return {"count": size_of([reference.decode(row.ids) for row in rows])}
    if kind == "lines":
        documents = _lines(documents)
    if kind == "document":
        documents = ["\n".join(documents)]
    # In parts, since the reference keeps some hundred bytes for each token.
    parts = (documents[start : start + 100] for start in range(0, len(documents), 100))
    return {"count": sum(reference.count(reference.batch(part)) for part in parts)}
