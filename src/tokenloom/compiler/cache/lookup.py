"""Finds the entry for a tokenizer that is being loaded or unpickled, or compiles and stores one."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tokenloom._util.observed_files import UNREPEATABLE, observing
from tokenloom.compiler.cache import folder
from tokenloom.compiler.cache.entry import Entry, write_entry

if TYPE_CHECKING:
    from tokenloom.compiler.engine import Compiled


class Cached(NamedTuple):
    compiled: Compiled | Entry
    file: tuple[Path, bytes] | None
    """The entry's path and hash, if it is on disk. Another entry can later take its path."""


def for_files(key: str, facts: object, compile: Callable[[], Compiled]) -> Cached:
    """`key` names the source and the options, and `facts` says which files it has.

    An entry is used if its facts are the same, and so are the bytes that `compile` read for it.
    """
    facts = key, facts
    return _look_up(ascii(key).encode(), compile, facts, lambda entry: entry.is_current(facts))


def for_pickle(state: bytes, compile: Callable[[], Compiled]) -> Cached:
    return _look_up(state, compile, None, lambda entry: True)


def share_with_pickle(cached: Cached, state: bytes) -> None:
    """Gives the entry a second name, so that even the first process to unpickle it maps it."""
    if cached.file and (link := folder.path_for(state)):
        with suppress(OSError):
            folder.link(*cached.file, link)


def _look_up(
    key: bytes, compile: Callable[[], Compiled], facts: object, is_right: Callable[[Entry], bool]
) -> Cached:
    path = folder.path_for(key)
    if path is None:
        return Cached(compile(), None)
    with suppress(OSError):
        if (found := folder.mapped(path)) and is_right(entry := Entry(found[0])):
            return Cached(entry, (path, found[1]))
    with observing() as observed:
        compiled = compile()
    with suppress(OSError):
        if UNREPEATABLE not in observed:
            digest = folder.store(path, partial(write_entry, compiled, facts, observed))
            return Cached(compiled, (path, digest))
    return Cached(compiled, None)
