"""Which processes to run for each suite, and how their outcomes become cells of a table."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from benchmarks import measurements
from benchmarks.harness import Job, Outcome, best_of, run
from benchmarks.inputs import CORPORA, MODELS, UNBROKEN, model_file, sample_file, work_folder
from benchmarks.libraries import LIBRARIES, OURS, REFERENCE

SLOW_SHARE = 1 / 16
PEERS_UNBROKEN_SHARE = 1 / 10
DOCUMENT_SHARE = 1 / 2
CONTENDER_MARGIN = 1.4
ONE_OF_EACH_FAMILY = ("gpt2", "mistral_v1", "bert", "xlmr")
ONE_THREAD, IDS_ONLY = f"{OURS}, one thread", f"{OURS}, ids only"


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
    "line": Suite("One line to a list, warm", "µs"),
    "decode": Suite("A list for each document to a string", "MB/s", corpora=("english", "cjk")),
    "offsets": Suite(
        "First pass with offsets, one core", "MB/s", ONE_OF_EACH_FAMILY, baseline=IDS_ONLY
    ),
    "load": Suite("Load and first encode", "ms"),
    "unbroken": Suite("Unbroken input, one core", "MB/s", ONE_OF_EACH_FAMILY),
    "memory": Suite("Peak memory added by import, load and a first pass", "MB"),
    "import": Suite("Import", "ms"),
}
SHARING_A_PROCESS = ("first", "warm", "line", "decode", "load", "memory")


@dataclass(frozen=True)
class Options:
    suites: Sequence[str]
    libraries: Sequence[str]
    models: Sequence[str] | None
    corpora: Sequence[str] | None
    repeats: int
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
            if shared := [suite for suite in SHARING_A_PROCESS if wanted(suite, model, corpus)]:
                yield _contest(options, shared, model, corpus)
            for suite in ("threads", "document", "offsets"):
                if wanted(suite, model, corpus):
                    yield _contest(options, [suite], model, corpus)
        if corpora := [corpus for corpus in CORPORA if wanted("files", model, corpus)]:
            yield _files(options, model, corpora)
        if any(wanted("unbroken", model, corpus) for corpus in CORPORA):
            yield from (_unbroken(options, model, kind) for kind in UNBROKEN)
    if "import" in options.suites:
        yield _imports(options)


def _job(library, measure, model, cores=1, timeout=600.0, **arguments) -> Job:
    kind = LIBRARIES[library]
    arguments |= {"library": library, "model": str(model_file(model))}
    return Job(measure, arguments, cores, kind.requirement, kind.environment, timeout)


def _contest(options: Options, suites: list[str], model: str, corpus: str) -> Contest:
    measure, cores, variants = {
        "threads": (measurements.many_documents, 2, [{}]),
        "document": (measurements.one_document, 2, [{"as_batch": True}, {"as_batch": False}]),
        "offsets": (measurements.offsets, 1, [{}]),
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


def _imports(options: Options) -> Contest:
    entries = [Entry("numpy", Job(measurements.importing, {"module": "numpy"}))]
    for library in options.libraries:
        kind = LIBRARIES[library]
        job = Job(measurements.importing, {"module": kind.module}, requirement=kind.requirement)
        entries.append(Entry(library, job))
    return Contest(["import"], "", "", entries)


def expected_count(suite: str, model: str, samples: Sequence[Path]) -> int | None:
    """What the reference counts, kept on disk. None where it fails."""
    kind = suite if suite in ("line", "decode", "document") else "tokens"
    counts = []
    for sample in samples:
        path = work_folder() / f"{sample.stem}-{sample.stat().st_size}-{model}-{kind}.json"
        if not path.exists():
            arguments = {"model": str(model_file(model)), "sample": str(sample), "kind": kind}
            job = Job(measurements.expected, arguments, 1, None, LIBRARIES[REFERENCE].environment)
            if (count := run(job).values.get("count")) is None:
                return None
            path.write_text(json.dumps(count))
        counts.append(json.loads(path.read_text()))
    return sum(counts)


def prepare(contest: Contest) -> None:
    for suite in set(contest.suites) - {"load", "memory", "import"}:
        for samples in {tuple(entry.checked) for entry in contest.entries}:
            expected_count(suite, contest.model, samples)


class Runner:
    """Runs contests, and does not ask a library twice for a model that it cannot load."""

    def __init__(self, repeats: int) -> None:
        self._repeats = repeats
        self._refusals: dict[tuple[str, str], str] = {}

    def cells(self, contest: Contest) -> list[Cell]:
        prepare(contest)
        entries = dict(enumerate(contest.entries))
        jobs = {
            key: entry.job
            for key, entry in entries.items()
            if (entry.library, contest.model) not in self._refusals
        }
        long = contest.suites[0] in ("files", "unbroken")
        outcomes = best_of(
            jobs,
            1 if long else self._repeats,
            lambda key, outcomes: _is_contender(contest, key, outcomes),
        )
        cells = []
        for key, entry in entries.items():
            place = (entry.library, contest.model)
            outcome = outcomes.get(key) or Outcome(failure=self._refusals[place])
            if outcome.failure and outcome.failure.startswith(measurements.CANNOT_LOAD):
                self._refusals[place] = outcome.failure
            cells += (_cell(contest, suite, entry, outcome) for suite in contest.suites)
        return cells


def _is_contender(contest: Contest, key: int, outcomes: Mapping[int, Outcome]) -> bool:
    """Whether a process is ours, or close enough to being the best peer to be run again."""
    library = contest.entries[key].library
    if library.startswith(OURS) or contest.suites == ["import"]:
        return True
    peers = [index for index in outcomes if is_peer(contest.entries[index].library)]
    for suite in contest.suites:
        costs = {index: outcomes[index].values.get(suite, float("inf")) for index in peers}
        if key in costs and costs[key] <= min(costs.values()) * CONTENDER_MARGIN:
            return True
    return False


def is_peer(library: str) -> bool:
    return library != OURS and library in LIBRARIES and not LIBRARIES[library].slow


def _cell(contest: Contest, suite: str, entry: Entry, outcome: Outcome) -> Cell:
    cell = Cell(suite, contest.model, contest.text, entry.library)
    if suite not in outcome.values:
        return cell._replace(failure=outcome.failure)
    cost, work, check = (outcome.values[suite + part] for part in ("", " work", " check"))
    cell = cell._replace(value=SUITES[suite].value(cost, work))
    if check is None:
        return cell
    expected = expected_count(suite, contest.model, entry.checked)
    return cell._replace(miscount=None if expected is None else check - expected)
