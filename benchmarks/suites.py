"""The suites, and which processes to run for each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from benchmarks import measurements
from benchmarks.harness import Job
from benchmarks.inputs import CORPORA, MODELS, model_file, sample_file, work_folder
from benchmarks.libraries import LIBRARIES, OURS

SLOW_SHARE = 1 / 16
PEERS_UNBROKEN_SHARE = 1 / 10
DOCUMENT_SHARE = 1 / 2
ONE_OF_EACH_FAMILY = ("gpt2", "mistral_v1", "bert", "xlmr")
ONE_THREAD, IDS_ONLY = f"{OURS}, one thread", f"{OURS}, ids only"
FILLING = f"{OURS}, filling its cache"


class Suite(NamedTuple):
    title: str
    unit: str
    models: Sequence[str] = MODELS
    corpora: Sequence[str] = ("english",)
    baseline: str | None = None
    """The name of our own plainer run, which takes its turn beside the others."""

    def value(self, cost: float, work: int) -> float:
        if self.is_speed:
            return work / cost / 1e6
        return cost / work * {"µs": 1e6, "ms": 1e3, "MB": 1e-6}[self.unit]

    @property
    def is_speed(self) -> bool:
        return self.unit == "MB/s"


SUITES = {
    "first": Suite("First pass, one core", "MB/s", corpora=CORPORA),
    "warm": Suite("Second pass over the same text, one core", "MB/s", corpora=CORPORA),
    "files": Suite("From files, one core", "MB/s", ("gpt2", "qwen3"), CORPORA),
    "threads": Suite(
        "Two threads, many documents", "MB/s", ONE_OF_EACH_FAMILY, baseline=ONE_THREAD
    ),
    "document": Suite("Two threads, one document", "MB/s", ONE_OF_EACH_FAMILY, baseline=ONE_THREAD),
    "newline": Suite("One new line to a list", "µs"),
    "line": Suite("One line to a list, warm", "µs"),
    "decode": Suite("Decode", "MB/s", corpora=("english", "cjk")),
    "offsets": Suite(
        "First pass with offsets, one core", "MB/s", ONE_OF_EACH_FAMILY, baseline=IDS_ONLY
    ),
    "load": Suite("Import, load and first encode, with no cache", "ms", baseline=FILLING),
    "reload": Suite("Import, load and first encode, from the second time on", "ms"),
    "unbroken": Suite("Unbroken input, one core", "MB/s", ONE_OF_EACH_FAMILY),
    "memory": Suite("Peak memory added by import, load and a first pass", "MB"),
}
SHARING_A_PROCESS = (
    ("first", "warm", "decode", "memory"),
    ("newline", "line"),
    ("threads",),
    ("document",),
    ("offsets",),
)


@dataclass(frozen=True)
class Options:
    suites: Sequence[str]
    libraries: Sequence[str]
    models: Sequence[str] | None
    corpora: Sequence[str] | None
    unbroken: Sequence[str]
    repeats: int
    minutes: float
    megabytes: float
    gigabytes: float
    unbroken_megabytes: float
    timeout: float


class Cell(NamedTuple):
    suite: str
    model: str
    text: str
    library: str
    value: float | None = None
    miscount: int | None = 0
    """How far the count is from the reference's, or None if the reference gave none."""
    failure: str | None = None


class Entry(NamedTuple):
    """A library's place in a contest. It may have several, of which the best counts."""

    library: str
    job: Job
    checked: Sequence[Path] = ()
    """The samples whose count the job reports."""


class Contest(NamedTuple):
    """The processes that take turns, and fill one row in each of some suites."""

    suites: Sequence[str]
    model: str
    text: str
    entries: Sequence[Entry]


def contests(options: Options) -> Iterator[Contest]:
    def wanted(suite: str, model: str, corpus: str) -> bool:
        models = options.models or SUITES[suite].models
        corpora = options.corpora or SUITES[suite].corpora
        return suite in options.suites and model in models and corpus in corpora

    for model in MODELS:
        for corpus in CORPORA:
            for group in SHARING_A_PROCESS:
                if suites := [suite for suite in group if wanted(suite, model, corpus)]:
                    yield _contest(options, suites, model, corpus)
        if corpora := [corpus for corpus in CORPORA if wanted("files", model, corpus)]:
            yield _files(options, model, corpora)
        if any(wanted("unbroken", model, corpus) for corpus in CORPORA):
            yield from (_unbroken(options, model, kind) for kind in options.unbroken)
        starts = [suite for suite in ("load", "reload") if suite in options.suites]
        if starts and model in (options.models or MODELS):
            yield _starts(options, starts, model)


def _compiled_file(library: str, model: str) -> Path | None:
    kind = LIBRARIES[library]
    folder = work_folder() / "compiled" / f"{kind.requirement}-{model}"
    return folder / kind.compiled_name if kind.compiled_name else None


def _job(library, measure, model, cores=1, timeout=120.0, cached=True, **arguments) -> Job:
    """With `cached`, a library loads whatever compiled form it has."""
    kind = LIBRARIES[library]
    path = (cached and _compiled_file(library, model)) or model_file(model)
    arguments |= {"library": library, "model": str(path)}
    cache = {measurements.COMPILED_DIR: str(work_folder() / "compiled" / OURS) if cached else ""}
    return Job(measure, arguments, cores, kind.requirement, kind.environment | cache, timeout)


def compiling(library: str, model: str) -> Job | None:
    """What must run before a library loads a model in its compiled form, if anything."""
    if library == OURS:
        return _job(library, measurements.compile, model, target=None)
    target = _compiled_file(library, model)
    if target is None or target.exists():
        return None
    return _job(library, measurements.compile, model, cached=False, target=str(target))


def _contest(options: Options, suites: list[str], model: str, corpus: str) -> Contest:
    measure, cores, variants = {
        "threads": (measurements.many_documents, 2, [{}]),
        "document": (measurements.one_document, 2, [{"as_batch": True}, {"as_batch": False}]),
        "offsets": (measurements.offsets, 1, [{}]),
        "newline": (measurements.lines, 1, [{}]),
        "line": (measurements.lines, 1, [{}]),
    }.get(suites[0], (measurements.one_core, 1, [{"suites": suites}]))
    entries = []
    for library in options.libraries:
        kind = LIBRARIES[library]
        if suites == ["offsets"] and not kind.has_offsets:
            continue
        share = SLOW_SHARE if kind.slow else DOCUMENT_SHARE if suites == ["document"] else 1
        sample = sample_file(corpus, options.megabytes * share)
        # Only the fast peers may have a second way to encode one document.
        for variant in variants if kind.requirement else variants[:1]:
            job = _job(library, measure, model, cores, sample=str(sample), **variant)
            entries.append(Entry(library, job, [sample]))
            if library == OURS and (name := SUITES[suites[0]].baseline):
                job = replace(job, arguments={**job.arguments, "baseline": True})
                entries.append(Entry(name, job, [sample]))
    return Contest(suites, model, corpus, entries)


def _files(options: Options, model: str, corpora: list[str]) -> Contest:
    samples = [sample_file(corpus, options.megabytes) for corpus in corpora]
    arguments = {"samples": list(map(str, samples)), "gigabytes": options.gigabytes}
    entries = [
        Entry(library, _job(library, measurements.files, model, **arguments), samples)
        for library in options.libraries
        if not LIBRARIES[library].slow
    ]
    return Contest(["files"], model, "all" if len(corpora) > 1 else corpora[0], entries)


def _unbroken(options: Options, model: str, kind: str) -> Contest:
    short = sample_file(kind, options.unbroken_megabytes * PEERS_UNBROKEN_SHARE)
    entries = []
    for library in options.libraries:
        if not LIBRARIES[library].slow:
            sample = sample_file(kind, options.unbroken_megabytes) if library == OURS else short
            paths = {"sample": str(sample), "checked": str(short)}
            job = _job(library, measurements.unbroken, model, timeout=options.timeout, **paths)
            entries.append(Entry(library, job, [short]))
    return Contest(["unbroken"], model, kind, entries)


def _starts(options: Options, suites: list[str], model: str) -> Contest:
    """A peer with no compiled form is as fast the second time, so one run fills both its cells."""
    entries = []
    for library in options.libraries:
        has_two_ways = library == OURS or LIBRARIES[library].compiled_name
        for filled in [[suite] for suite in suites] if has_two_ways else [suites]:
            cached = filled == ["reload"]
            job = _job(library, measurements.starting, model, cached=cached, suites=filled)
            entries.append(Entry(library, job))
            if library == OURS and not cached:
                job = replace(job, arguments={**job.arguments, "baseline": True})
                entries.append(Entry(FILLING, job))
    return Contest(suites, model, "", entries)
