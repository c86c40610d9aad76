"""Dask as an executor."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import closing, contextmanager
from importlib import import_module
from typing import Any

from tokenloom.errors import AccessError, needing

_CONNECT_SECONDS = 10


@contextmanager
def dask_executor(address: str) -> Iterator[tuple[Executor, int]]:
    """An executor on a running scheduler, and how many tasks its workers can run at once."""
    with needing("dask", "--scheduler"):
        distributed = import_module("distributed")

    # The client logs a traceback for a failure that we report in one line.
    with distributed.utils.silence_logging_cmgr(logging.CRITICAL):
        try:
            client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise AccessError(f"no Dask scheduler answers at {address}: {error}") from error
        with closing(client):
            _check_versions(client)
            yield client.get_executor(pure=False), sum(client.nthreads().values())


def _check_versions(client: Any) -> None:
    """A worker dies of a task that it cannot unpickle, and the task then waits for another."""
    needs = f"Dask's workers need tokenloom {_version()}"
    for address, answer in client.run(_version, on_error="return").items():
        if "ModuleNotFoundError" in repr(answer):  # it arrives as a plain Exception
            raise AccessError(f"{needs}, but the one at {address} says {answer}")
        if isinstance(answer, str) and answer != _version():
            raise AccessError(f"{needs}, but the one at {address} has {answer}")


def _version() -> str:
    return str(import_module("tokenloom").__version__)
