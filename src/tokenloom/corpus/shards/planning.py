"""Divides the inputs into tasks. How they are divided has no effect on the shards."""

from __future__ import annotations

import io
from functools import partial

from tokenloom._util.files import accessing
from tokenloom.corpus.executors import needing_access
from tokenloom.corpus.shards.checkpoint import Task
from tokenloom.corpus.shards.job import Job
from tokenloom.corpus.storage.paths import StoragePath, unique_name
from tokenloom.documents import streams
from tokenloom.documents.rows import ReadOptions
from tokenloom.documents.sources import Source, is_url
from tokenloom.documents.spans import Span, divide
from tokenloom.errors import AccessError, FormatError, MissingExtraError

# Workers finish at about the same time only if each gets several tasks.
_TASKS_FOR_A_WORKER = 8
# A few seconds of work, which is what a lost worker costs.
_LARGEST_TASK_BYTES = 1 << 28
_FEWEST_BLOCKS_IN_A_SPAN = 2
_FILE_OVERHEAD_BYTES = 1 << 13
_FEWEST_CHECKS = 32


def plan_tasks(job: Job, kept: list[Task]) -> list[Task]:
    """The tasks that are kept from an earlier run, with new ones for the other inputs."""
    covered = {number for task in kept for number in task.inputs}
    sources = {n: source for n, source in enumerate(job.sources) if n not in covered}
    total = sum(map(_weight, sources.values()))
    task_bytes = min(total // (_TASKS_FOR_A_WORKER * job.workers.count), _LARGEST_TASK_BYTES)
    span_bytes = max(task_bytes, _FEWEST_BLOCKS_IN_A_SPAN * streams.BLOCK_BYTES)
    # A file in spans is read once more for its checksum: too dear if one machine downloads it all.
    large = [
        number
        for number, source in sources.items()
        if (source.size or 0) > span_bytes and (job.workers.executor or not is_url(source.name))
    ]
    divided = job.workers.map(
        partial(_spans_of, options=job.recipe.reading, size=span_bytes), [sources[n] for n in large]
    )
    spans = dict(zip(large, divided, strict=True))
    tasks = [Task(n, n + 1, span) for n in large for span in spans[n]]
    group, weight = None, 0
    for number, source in sources.items():
        if spans.get(number):
            continue
        weight += _weight(source)
        # To read any member of an archive, a worker may have to unpack all of it.
        in_same_archive = source.archive and source.archive == job.sources[number - 1].archive
        if group and group.stop == number and (weight <= task_bytes or in_same_archive):
            group.stop += 1
        else:
            group, weight = Task(number, number + 1), _weight(source)
            tasks.append(group)
    return sorted(kept + tasks, key=lambda task: task.first)


def _spans_of(source: Source, options: ReadOptions, size: int) -> list[Span]:
    try:
        return divide(source, options, size)
    except FormatError:  # the task that reads the file reports it, in the order of the inputs
        return []


def _weight(source: Source) -> int:
    return _LARGEST_TASK_BYTES if source.size is None else source.size + _FILE_OVERHEAD_BYTES


def check_access(job: Job, scratch: StoragePath) -> None:
    """Has an executor's workers try the output and each input, before any long task starts."""
    marker = scratch / unique_name()
    with marker.create() as file:
        file.write(b"?")
    files = [source for source in job.sources if not source.archive]
    # An executor cannot be told where to run a task, so there is one for each of its workers.
    count = job.workers.count
    if not job.workers.is_counted:
        count = min(count, max(len(files), _FEWEST_CHECKS))
    job.workers.map(partial(_try, scratch, marker), [files[n::count] for n in range(count)])


def _try(scratch: StoragePath, marker: StoragePath, sources: list[Source]) -> None:
    with needing_access(OSError, MissingExtraError):
        with accessing(scratch):
            marker.read()
        with accessing(scratch, "write to"), (scratch / unique_name()).create() as file:
            file.write(b"!")
        for source in sources:
            with accessing(source.name), source.open() as file:
                file.read(streams.HEAD_BYTES)
                size = file.seek(0, io.SEEK_END) if file.seekable() else source.size
            if size != source.size:
                raise AccessError(f"{source.name} has {size:,} bytes there, not {source.size:,}")
