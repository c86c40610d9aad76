"""Measures what the calling process of `pack` costs, which limits how far a cluster can go.

    python -m benchmarks.pack_cluster
    python -m benchmarks.pack_cluster --megabytes 16 --copies 4 --workers 100 --files 1000

First a pool of two processes packs gzip, zstd and Parquet, and the caller's share of all CPU time
is taken. The workers' start is not counted. Then the caller drives a simulated cluster: each task
really runs, on a small file, but holds its worker for as long as a full-sized task would. The
simulation's threads count against the caller.
"""

import gzip
import itertools
import json
import multiprocessing
import sys
import tempfile
import time
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

from benchmarks.harness import Job, markdown_table, peak_memory, run
from benchmarks.inputs import MODELS, model_file, read_documents, sample_file, size_of
from benchmarks.jobs import make_parser, values_of

SHARES = ["Model", "Corpus", "Input", "Caller, CPU s", "Workers, CPU s", "Caller's share"]
SHARES += ["MB for a CPU s", "10 TB on 200 cores, min (estimate)"]
SIMULATION = ["Workers", "Files", "Most at once", "Busy", "Caller, MB", "Caller, ms for a file"]


def _processes():
    return ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))


def _with_cpu_time(task):
    import pyarrow.parquet  # noqa: F401 (importing is part of a worker's start)

    start = time.process_time()
    return task(), time.process_time() - start


class _Metered(Executor):
    """Hands tasks to processes, and adds up their CPU time there."""

    def __init__(self, processes, workers, seconds=0.0):
        self._processes, self._threads = processes, ThreadPoolExecutor(workers)
        self._seconds = seconds
        self.cpu_seconds, self.busy = [], []

    def submit(self, task):
        return self._threads.submit(self._run, task)

    def _run(self, task):
        start = time.monotonic()
        result, cpu_seconds = self._processes.submit(_with_cpu_time, task).result()
        self.cpu_seconds.append(cpu_seconds)
        if task.func.__name__ == "of_files":
            time.sleep(max(start + self._seconds - time.monotonic(), 0))
            self.busy.append((start, time.monotonic()))
        return result


def _pack(model, inputs, workers, seconds=0.0):
    """The executor afterwards, and the caller's CPU time."""
    from tokenloom import load, pack

    tok = load(model)
    with _processes() as processes, tempfile.TemporaryDirectory() as out:
        executor, start = _Metered(processes, workers, seconds), time.process_time()
        pack(tok, inputs, out, separator=0, executor=executor, workers=workers)
        return executor, time.process_time() - start


def shares(model, file, copies):
    executor, caller = _pack(model, [file] * copies, 2)
    return {"caller": caller, "workers": sum(executor.cpu_seconds)}


def simulation(model, folder, workers, seconds):
    executor, caller = _pack(model, folder, workers, seconds)
    changes = sorted(
        (at, step) for span in executor.busy for at, step in zip(span, (1, -1), strict=True)
    )
    busy = sum(end - start for start, end in executor.busy) / (changes[-1][0] - changes[0][0])
    most = max(itertools.accumulate(step for _, step in changes))
    return {"most": most, "busy": busy / workers, "bytes": peak_memory(), "caller": caller}


def _write_inputs(documents, folder):
    import pyarrow.parquet

    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    rows = "".join(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in documents)
    files = {"gzip": folder / "a.jsonl.gz", "zstd": folder / "a.jsonl.zst"}
    files["gzip"].write_bytes(gzip.compress(rows.encode(), 6))
    files["zstd"].write_bytes(zstd.compress(rows.encode()))
    files["Parquet"] = folder / "a.parquet"
    pyarrow.parquet.write_table(pyarrow.table({"text": documents}), files["Parquet"], 1000)
    return files


def _measure(job, case):
    return values_of({"pack": run(job)}, case)["pack"]


def share_rows(model, corpus, given):
    documents = read_documents(sample_file(corpus, given.megabytes))
    megabytes = size_of(documents) * given.copies / 1e6
    with tempfile.TemporaryDirectory() as folder:
        for kind, file in _write_inputs(documents, Path(folder)).items():
            arguments = {"model": str(model_file(model)), "file": str(file), "copies": given.copies}
            values = _measure(Job(shares, arguments, cores=2), kind)
            caller, workers = values["caller"], values["workers"]
            speed, share = megabytes / workers, f"{caller / (caller + workers):.1%}"
            yield [model, corpus, kind, caller, workers, share, speed, 1e7 / speed / 200 / 60]


def simulation_row(given):
    with tempfile.TemporaryDirectory() as folder:
        for number in range(given.files):
            Path(folder, f"{number:06}.jsonl").write_text('{"text": "A short document."}\n' * 10)
        arguments = {"model": str(model_file(given.models[0])), "folder": folder}
        arguments |= {"workers": given.workers, "seconds": given.task_seconds}
        values = _measure(Job(simulation, arguments, cores=2), "simulation")
    costs = [values["bytes"] / 1e6, values["caller"] / given.files * 1e3]
    return [given.workers, given.files, values["most"], f"{values['busy']:.0%}", *costs]


def main() -> None:
    parser = make_parser("pack_cluster", __doc__, MODELS, ["gpt2"], megabytes=32)
    add = parser.add_argument
    add("--copies", type=int, default=32, help="how often that sample is an input (32)")
    add("--workers", type=int, default=1000, help="of the simulated cluster (1000)")
    add("--files", type=int, default=10_000, help="for the simulated cluster (10000)")
    add("--task-seconds", type=float, default=2.0, help="of a simulated task (2)")
    given = parser.parse_args()
    cases = itertools.product(given.models, given.corpora)
    print(markdown_table(SHARES, [row for case in cases for row in share_rows(*case, given)]))
    print()
    print(markdown_table(SIMULATION, [simulation_row(given)]))


if __name__ == "__main__":
    main()
