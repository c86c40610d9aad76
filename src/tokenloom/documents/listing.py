"""Turns what a user names (files, folders, archives, globs, URLs, "-") into the files to read."""

from __future__ import annotations

import glob
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import IO

from msgspec.structs import replace

from tokenloom._util.files import accessing
from tokenloom.documents import splits
from tokenloom.documents.entries import Entry
from tokenloom.documents.folders import Folder, Node, Special, is_hidden, local_node, nested
from tokenloom.documents.rows import ReadOptions
from tokenloom.documents.selection import FolderSelector, Listing, Selection
from tokenloom.documents.sources import (
    STANDARD_INPUT,
    WILDCARD,
    Inputs,
    Source,
    is_url,
    without_secrets,
)
from tokenloom.errors import AccessError, InputError, InputTypeError, NotFoundError


def list_inputs(
    inputs: Inputs,
    options: ReadOptions,
    selection: Selection,
    is_output: Callable[[str], bool] | None = None,
) -> Listing:
    """The files in the order given. Those of one folder, archive or glob are sorted by name.

    `is_output` tells the caller's own files and folders, which are passed over in a folder.
    """
    if isinstance(inputs, str | os.PathLike) or not isinstance(inputs, Iterable):
        inputs = [inputs]
    listing = Listing(selection)
    folders = []
    for given in inputs:
        if not isinstance(given, str | os.PathLike):
            raise InputTypeError(f"an input must be a path or a URL, not {type(given).__name__}")
        name = without_secrets(os.fspath(given))
        with accessing(name):
            found = _find(os.fspath(given))
        if isinstance(found, Source):
            found = _named_file(found, options)
        if isinstance(found, Source):
            listing.sources.append(found)
        else:
            folders.append(name)
            FolderSelector(name, found, listing, options, is_output).run()
    if folders and not listing.sources:
        reasons = "; ".join(listing.describe())
        advice = "; text in UTF-16 needs --encoding" * bool(listing.left_out.counts["binary"])
        raise NotFoundError(f"{folders[0]}: no files to read: {reasons}{advice}")
    if selection.split is not None and not folders:
        _check_named_split(listing.sources, selection.split)
    return listing


def _named_file(source: Source, options: ReadOptions) -> Source | Folder:
    """It is read whatever it is, but an archive as a folder."""
    entry = Entry(source.name, source, options, is_chosen=True)
    if source.is_pipe or entry.is_named_table:
        return source
    if entry.look.kind in ("zip", "tar"):
        from tokenloom.documents.archives import archive_folder

        return archive_folder(source, entry.look.kind)
    return replace(source, is_text=entry.look.kind == "text")


def _check_named_split(sources: list[Source], wanted: str) -> None:
    """A shell expands data/* to files, and then the split could not keep out the other ones."""
    for source in sources:
        (own,) = splits.assign_splits([Path(source.name).name])
        if own and not splits.is_wanted(own, wanted):
            raise InputError(
                f"{source.name} is not in the split {wanted!r}, but a file that is named is never "
                "left out; name its folder instead"
            )


def _find(name: str) -> Source | Folder:
    if name == "-":
        return Source(STANDARD_INPUT, _standard_input, is_pipe=True)
    if is_url(name):
        return _remote(name)
    if not name:
        raise NotFoundError("'': no such file or folder")
    if WILDCARD.search(name) and not os.path.lexists(name):
        return _local_glob(name)
    found = local_node(str(Path(name)))
    if isinstance(found, Special):
        return Source(found.name, partial(_open_pipe, found.name), is_pipe=True)
    return found


def _open_pipe(name: str) -> IO[bytes]:
    return Path(name).open("rb")


def _standard_input() -> AbstractContextManager[IO[bytes]]:
    if sys.stdin is None:
        raise AccessError("standard input is closed")
    return nullcontext(sys.stdin.buffer)


def _local_glob(pattern: str) -> Source | Folder:
    parts = Path(pattern).parts
    fixed = next(index for index, part in enumerate(parts) if WILDCARD.search(part))
    root = Path(*parts[:fixed])
    if parts[fixed:] in (("*",), ("**",), ("**", "*")) and not pattern.endswith("/"):
        return _find(str(root))
    nodes: dict[str, Node] = {}
    for match in map(Path, glob.glob(pattern, recursive=True)):  # noqa: PTH207 (it needs no base)
        if match != root:
            with accessing(match):
                nodes[match.relative_to(root).as_posix()] = local_node(str(match))
    is_chosen = _picks_by_name(pattern) or any(part.startswith(".") for part in parts[fixed:])
    return nested(str(root) if fixed else "", nodes, is_chosen=is_chosen)


def _remote(url: str) -> Source | Folder:
    from tokenloom.documents.remote import find_remote

    found = find_remote(url)
    if isinstance(found, Source):
        return found
    pattern = url.partition("::")[0]
    root, *wild = WILDCARD.split(without_secrets(pattern))
    is_chosen = bool(wild) and _picks_by_name(pattern)
    if is_chosen:  # unlike a shell's, fsspec's wildcards match hidden files
        found = {path: found[path] for path in found if not any(map(is_hidden, path.split("/")))}
    return nested(root.rpartition("/")[0] if wild else root, found, is_chosen=is_chosen)


def _picks_by_name(pattern: str) -> bool:
    """`*.txt` says which files are meant. `2024-*/*` takes whatever is there, as a folder does."""
    return not pattern.endswith("*")
