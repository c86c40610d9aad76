"""Dask as an executor."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager
from importlib import import_module

from tokenloom.errors import AccessError, MissingExtraError

_CONNECT_SECONDS = 10


@contextmanager
def dask_executor(address: str) -> Iterator[tuple[Executor, int]]:
    """An executor on a running scheduler, and how many tasks its workers can run at once."""
    try:
        dask_config, distributed = import_module("dask.config"), import_module("distributed")
    except ImportError as error:
        raise MissingExtraError("--scheduler needs Dask: pip install distributed") from error

    # Tasks carry their text on purpose, so that workers need not see the files.
    with dask_config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        try:
            client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise AccessError(f"no Dask scheduler answers at {address}: {error}") from error
        try:
            threads = sum(client.nthreads().values())
            yield client.get_executor(pure=False), max(threads, 2)
        except (CancelledError, distributed.KilledWorker) as error:
            raise AccessError(
                f"the Dask cluster failed; run the same command again to resume: {error}"
            ) from error
        finally:
            client.close()
