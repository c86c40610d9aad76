"""Dask as an executor."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import closing, contextmanager
from importlib import import_module

from tokenloom.errors import AccessError, needing

_CONNECT_SECONDS = 10


@contextmanager
def dask_executor(address: str) -> Iterator[tuple[Executor, int]]:
    """An executor on a running scheduler, and how many tasks its workers can run at once."""
    with needing("dask", "--scheduler"):
        dask_config, distributed = import_module("dask.config"), import_module("distributed")

    # Tasks carry their text on purpose, so that workers need not see the files.
    with dask_config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        try:
            client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise AccessError(f"no Dask scheduler answers at {address}: {error}") from error
        with closing(client):
            yield client.get_executor(pure=False), sum(client.nthreads().values())
