"""Runs measurements in fresh processes, pinned to cores, interleaved, and keeps the best of each.

A measurement is a function at the top level of a module in this checkout. It takes JSON values and
returns a dict, or yields dicts, of which those before a crash or a timeout are kept:

    def sort(size):
        numbers = [random.random() for _ in range(size)]
        return {"seconds": timed(sorted, numbers)[0], "bytes": peak_memory()}

    outcomes = best_of({size: Job(sort, {"size": size}) for size in (10, 1000)}, repeats=3)
    print(markdown_table(["Size", "s"], [[n, o.values["seconds"]] for n, o in outcomes.items()]))

This module imports nothing heavy, since every measuring process starts with it.
"""

import gc
import importlib
import json
import mmap
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

CHECKOUT = Path(__file__).resolve().parents[1]
_THREAD_VARIABLES = ("RAYON_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")

Key = TypeVar("Key")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Job:
    measure: Callable[..., Any]
    arguments: Mapping[str, Any] = field(default_factory=dict)
    cores: int = 1
    requirement: str | None = None
    """Such as "tokie==0.1.4": a package that gets a folder of its own, first on the path."""
    environment: Mapping[str, str] = field(default_factory=dict)
    timeout: float = 600


@dataclass
class Outcome:
    values: dict[str, Any] = field(default_factory=dict)
    failure: str | None = None

    def improve(self, other: "Outcome") -> None:
        """Floats are costs, of which the lowest counts. Anything else must never change."""
        for name, value in other.values.items():
            known = self.values.setdefault(name, value)
            if isinstance(value, float):
                self.values[name] = min(known, value)
            elif known != value:
                self.failure = f"{name} was {known} in one run and {value} in another"
        self.failure = self.failure or other.failure


def timed(call: Callable[..., Result], *arguments: Any) -> tuple[float, Result]:
    """The seconds that a call takes, without garbage collection, and its result."""
    gc.disable()
    try:
        start = time.perf_counter()
        result = call(*arguments)
        return time.perf_counter() - start, result
    finally:
        gc.enable()


def peak_memory() -> float:
    """The most bytes that this process has had in memory."""
    status = Path("/proc/self/status")
    if status.exists():
        # On Linux, ru_maxrss starts at the size of the parent.
        return float(status.read_text().partition("VmHWM:")[2].split()[0]) * 1024
    import resource

    return float(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)


def reset_peak_memory() -> None:
    """Makes the peak the present size, on Linux."""
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")


def warm_free_pages(megabytes: int = 256) -> None:
    """Touches and frees more than a call needs, so that every library gets pages in one state.

    A virtual machine gives pages that have lain free for seconds back to its host. Touching those
    costs several times as much, which would otherwise decide a close race by chance.
    """
    with mmap.mmap(-1, megabytes << 20, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS) as memory:
        with suppress(AttributeError, OSError):
            memory.madvise(mmap.MADV_HUGEPAGE)
        memory[:: mmap.PAGESIZE] = bytes(len(memory) // mmap.PAGESIZE)


def install_folder(requirement: str) -> Path:
    """A folder under $TOKENLOOM_PEERS that holds "name==version", installed on first need."""
    name, _, version = requirement.partition("==")
    root = Path(os.environ.get("TOKENLOOM_PEERS") or Path.home() / ".cache/tokenloom/peers")
    for folder in (root / name, root / f"{name}-{version}"):
        if (folder / f"{name.replace('-', '_')}-{version}.dist-info").exists():
            return folder
    root.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=root) as scratch:
        target = Path(scratch) / name
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--target", str(target)]
        subprocess.run([*install, requirement], check=True, stdout=sys.stderr)
        return target.rename(folder)


def run(job: Job) -> Outcome:
    """Runs a job once. Whatever goes wrong in it becomes the outcome's `failure`."""
    try:
        paths = [install_folder(job.requirement)] if job.requirement else []
    except subprocess.CalledProcessError:
        return Outcome(failure=f"cannot install {job.requirement}")
    search_path = [*map(str, paths), str(CHECKOUT), os.environ.get("PYTHONPATH", "")]
    environment = {
        **os.environ,
        **dict.fromkeys(_THREAD_VARIABLES, str(job.cores)),
        "PYTHONPATH": os.pathsep.join(filter(None, search_path)),
        **job.environment,
    }
    source = Path(job.measure.__code__.co_filename).resolve().relative_to(CHECKOUT)
    module = ".".join(source.with_suffix("").parts)
    order = json.dumps([module, job.measure.__name__, dict(job.arguments), job.cores]).encode()
    command = [sys.executable, "-m", f"{__package__}.harness"]
    try:
        done = subprocess.run(
            command, input=order, env=environment, capture_output=True, timeout=job.timeout
        )
        output, failure = done.stdout, _failure_of(done)
    except subprocess.TimeoutExpired as expired:
        output, failure = expired.stdout or b"", f"over {job.timeout:g} s"
    lines = output.split(b"\n")[:-1]
    return Outcome({k: v for line in lines for k, v in json.loads(line).items()}, failure)


def _failure_of(done: subprocess.CompletedProcess[bytes]) -> str | None:
    if done.returncode < 0:
        return f"crashed with signal {-done.returncode}"
    lines = done.stderr.decode(errors="replace").strip().splitlines() or ["failed"]
    return lines[-1] if done.returncode else None


def best_of(
    jobs: Mapping[Key, Job],
    repeats: int = 3,
    again: Callable[[Key, Mapping[Key, Outcome]], bool] = lambda key, outcomes: True,
) -> dict[Key, Outcome]:
    """Runs the jobs in turns, so that a slow spell of the machine hits them alike.

    After the first round, a job runs only if it has not failed and `again` says so.
    """
    outcomes = {key: run(job) for key, job in jobs.items()}
    for _ in range(repeats - 1):
        for key, job in jobs.items():
            if not outcomes[key].failure and again(key, outcomes):
                outcomes[key].improve(run(job))
    return outcomes


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Columns line up in a terminal too. Floats show three digits or so."""
    cells = [[_cell(value) for value in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)


def figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"


def _cell(value: object) -> str:
    text = figure(value) if isinstance(value, float) else str(value)
    return " ".join(text.split()).replace("|", r"\|")


def _serve() -> None:
    module, name, arguments, cores = json.load(sys.stdin)
    if hasattr(os, "sched_setaffinity"):
        allowed = sorted(os.sched_getaffinity(0))
        if len(allowed) < cores:
            sys.exit(f"needs {cores} cores")
        os.sched_setaffinity(0, allowed[-cores:])
    # Whatever a library prints goes to standard error, clear of the results.
    results = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    measured = getattr(importlib.import_module(module), name)(**arguments)
    for values in [measured] if isinstance(measured, dict) else measured:
        print(json.dumps(values), file=results, flush=True)
    os._exit(0)  # Freeing a large vocabulary can take longer than the measurement.


if __name__ == "__main__":
    _serve()
