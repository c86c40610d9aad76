"""Runs the contests in rounds, within a limit of time, and makes cells of their outcomes."""

import json
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks import measurements
from benchmarks.harness import Job, Outcome, run
from benchmarks.inputs import model_file, work_folder
from benchmarks.libraries import LIBRARIES, REFERENCE
from benchmarks.report import CONTENDER_MARGIN, is_peer, lead, merit, rows_of
from benchmarks.suites import SUITES, Cell, Contest, Entry, compiling
from tokenloom.config import default_threads

_CHECKS = {"newline": "lines", "line": "lines", "decode": "decode", "document": "document"}


def expected_count(suite: str, model: str, samples: Sequence[Path]) -> int | None:
    """What the reference counts, kept on disk. None where it fails."""
    kind = _CHECKS.get(suite, "tokens")
    counts = []
    for sample in samples:
        path = work_folder() / f"{sample.stem}-{sample.stat().st_size}-{model}-{kind}.json"
        if not path.exists():
            arguments = {"model": str(model_file(model)), "sample": str(sample), "kind": kind}
            environment = LIBRARIES[REFERENCE].environment
            job = Job(measurements.expected, arguments, default_threads(), environment=environment)
            if (count := run(job).values.get("count")) is None:
                return None
            path.write_text(json.dumps(count))
        counts.append(json.loads(path.read_text()))
    return sum(counts)


class Runner:
    """Does not ask a library twice for a model that it cannot load."""

    def __init__(self, contests: Sequence[Contest]) -> None:
        self._contests = contests
        self._outcomes: list[list[Outcome]] = []
        """For each contest that has been run, an outcome for each entry."""
        self._refusals: dict[tuple[str, str], str] = {}

    def prepare(self) -> None:
        """Makes the compiled files and the reference's counts, which later runs find on disk."""
        places = {(e.library, c.model) for c in self._contests for e in c.entries}
        for library, model in sorted(place for place in places if place[0] in LIBRARIES):
            if (job := compiling(library, model)) and (failure := run(job).failure):
                self._refusals[library, model] = failure
        for contest in self._contests:
            for suite in contest.suites:
                for samples in {tuple(entry.checked) for entry in contest.entries}:
                    expected_count(suite, contest.model, samples)

    def rounds(self, repeats: int, minutes: float) -> Iterator[None]:
        """Yields after each contest. The first round is always finished.

        Later rounds run only tokenloom and the peers that could be the best. They take the closest
        contests first, and stop when the time is up.
        """
        began = time.monotonic()

        def say(round: int, contest: Contest) -> None:
            where = f"{contest.model} {contest.text}: {', '.join(contest.suites)}"
            print(f"[{time.monotonic() - began:.0f} s, round {round}] {where}", file=sys.stderr)

        for contest in self._contests:
            say(1, contest)
            self._outcomes.append([self._run(entry, contest.model) for entry in contest.entries])
            yield
        for round in range(2, repeats + 1):
            done = zip(self._contests, self._outcomes, strict=True)
            for contest, outcomes in sorted(done, key=lambda pair: _lowest_lead(*pair)):
                if time.monotonic() - began > 60 * minutes:
                    return
                say(round, contest)
                for index in _contenders(contest, outcomes):
                    outcomes[index].improve(run(contest.entries[index].job))
                yield

    def cells(self) -> list[Cell]:
        done = zip(self._contests, self._outcomes, strict=False)
        return [cell for contest, outcomes in done for cell in _all_cells(contest, outcomes)]

    def _run(self, entry: Entry, model: str) -> Outcome:
        if refusal := self._refusals.get((entry.library, model)):
            return Outcome(failure=refusal)
        outcome = run(entry.job)
        if outcome.failure and outcome.failure.startswith(measurements.CANNOT_LOAD):
            self._refusals[entry.library, model] = outcome.failure
        return outcome


def _lowest_lead(contest: Contest, outcomes: list[Outcome]) -> float:
    cells = _all_cells(contest, outcomes)
    rows = ((suite, row) for suite in contest.suites for row in rows_of(suite, cells).values())
    return min((lead(SUITES[suite], row) or 0 for suite, row in rows), default=0)


def _contenders(contest: Contest, outcomes: list[Outcome]) -> list[int]:
    """The entries that are ours, or close to the best peer in some suite. Memory varies little."""
    peers = [cell for cell in _all_cells(contest, outcomes) if is_peer(cell.library)]

    def is_close(cell: Cell) -> bool:
        suite = SUITES[cell.suite]
        best = max(merit(suite, other) for other in peers if other.suite == cell.suite)
        return cell.suite != "memory" and merit(suite, cell) * CONTENDER_MARGIN >= best

    return [
        index
        for index, (entry, outcome) in enumerate(zip(contest.entries, outcomes, strict=True))
        if not outcome.failure
        if not is_peer(entry.library) or any(map(is_close, _cells(contest, entry, outcome)))
    ]


def _all_cells(contest: Contest, outcomes: list[Outcome]) -> list[Cell]:
    pairs = zip(contest.entries, outcomes, strict=True)
    return [cell for entry, outcome in pairs for cell in _cells(contest, entry, outcome)]


def _cells(contest: Contest, entry: Entry, outcome: Outcome) -> Iterator[Cell]:
    for suite in entry.job.arguments.get("suites", contest.suites):
        cell = Cell(suite, contest.model, contest.text, entry.library)
        if suite not in outcome.values:
            yield cell._replace(failure=outcome.failure)
            continue
        cost, work, check = (outcome.values[suite + part] for part in ("", " work", " check"))
        cell = cell._replace(value=SUITES[suite].value(cost, work))
        if check is not None:
            expected = expected_count(suite, contest.model, entry.checked)
            cell = cell._replace(miscount=None if expected is None else check - expected)
        yield cell
