"""Folders, whether on disk, behind a URL or in an archive, and the walk through one."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from tokenloom._util.files import accessing
from tokenloom.documents.encodings import as_utf8
from tokenloom.documents.omissions import Omissions, Reason
from tokenloom.documents.sources import Source, open_local, read_stored

if TYPE_CHECKING:
    from tokenloom.documents.patterns import Patterns

# Spark, Dask and Arrow leave the first three beside a table's parts. The rest are from desktops.
_MARKERS = ("_SUCCESS", "_metadata", "_common_metadata", "desktop.ini", "Thumbs.db", "__MACOSX")


class Folder(NamedTuple):
    name: str
    children: Callable[[], Mapping[str, Node]]
    """By name. They are listed on demand, so that nothing below an ignored folder is."""
    is_chosen: bool = False
    """Whether a glob has picked its files by their names."""


class Special(NamedTuple):
    """What is neither a file nor a folder, such as a socket or a link that leads nowhere."""

    name: str


Node = Source | Folder | Special


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in _MARKERS


def local_node(name: str, above: tuple[tuple[int, int], ...] = ()) -> Node:
    """`above` identifies the folders on the way here, since a link may lead back up."""
    status = os.stat(name)  # noqa: PTH116 (a Path would add to the time of every small file)
    if stat.S_ISREG(status.st_mode):
        stamp = f"{status.st_mtime_ns} {status.st_ctime_ns}"
        # A worker that opens it may have another working directory.
        path = name if os.path.isabs(name) else os.path.join(os.getcwd(), name)  # noqa: PTH109, PTH117, PTH118
        return Source(name, partial(open_local, path), status.st_size, stamp)
    identity = status.st_dev, status.st_ino
    # Some network file systems number no files.
    if stat.S_ISDIR(status.st_mode) and (identity not in above or not status.st_ino):
        return Folder(name, partial(_local_children, name, (*above, identity)))
    return Special(name)


def _local_children(folder: str, above: tuple[tuple[int, int], ...]) -> dict[str, Node]:
    children: dict[str, Node] = {}
    with accessing(folder), os.scandir(folder) as found:
        for entry in found:
            name = entry.name if folder == "." else entry.path
            try:
                children[entry.name] = local_node(name, above)
            except OSError:
                if not entry.is_symlink():
                    raise
                children[entry.name] = Special(name)
    return children


def nested(name: str, nodes: Mapping[str, Node], *, is_chosen: bool = False) -> Folder:
    """The folder that has these nodes at these paths."""

    def children() -> dict[str, Node]:
        own: dict[str, Node] = {}
        below: dict[str, dict[str, Node]] = {}
        for path, node in nodes.items():
            first, _, rest = path.partition("/")
            if rest:
                below.setdefault(first, {})[rest] = node
            else:
                own[first] = node
        prefix = name.rstrip("/") + "/" if name else ""
        folders = {key: nested(prefix + key, below[key], is_chosen=is_chosen) for key in below}
        # A glob may match a folder and also some files in it.
        return folders | own

    return Folder(name, children, is_chosen)


class Found(NamedTuple):
    path: str
    node: Source | Special
    is_chosen: bool


def walk(
    root: Folder,
    omissions: Omissions,
    *,
    prefix: str = "",
    exclude: Patterns | None,
    use_gitignore: bool,
    is_output: Callable[[str], bool] | None,
) -> Iterator[Found]:
    """The files below a folder, sorted by name, but for hidden, excluded and ignored ones."""
    pending: list[tuple[str, Node, bool, Sequence[tuple[str, Patterns]]]] = []

    def enter(folder: Folder, prefix: str, rules: Sequence[tuple[str, Patterns]]) -> None:
        children = folder.children()
        file = children.get(".gitignore")
        if use_gitignore and isinstance(file, Source) and not folder.is_chosen:
            rules = ((prefix, _read_patterns(file)), *rules)
        for name in sorted(children, reverse=True):
            pending.append((prefix + name, children[name], folder.is_chosen, rules))

    enter(root, prefix, ())
    while pending:
        path, node, is_chosen, in_force = pending.pop()
        if is_output and is_output(node.name):
            continue
        slash = "/" * isinstance(node, Folder)
        reason: Reason | None = None
        if not is_chosen and is_hidden(path.rpartition("/")[2]):
            reason = "hidden"
        elif exclude and exclude.verdict(path + slash):
            reason = "excluded"
        elif in_force and _is_ignored(path + slash, in_force):
            reason = "ignored"
        if reason:
            omissions.add(reason, node.name + slash)
        elif isinstance(node, Folder):
            enter(node, path + "/", in_force)
        else:
            yield Found(path, node, is_chosen)


def _read_patterns(file: Source) -> Patterns:
    from tokenloom.documents.patterns import Patterns

    blocks, _ = as_utf8(read_stored(file), file.name, None)
    return Patterns(map(os.fsdecode, b"".join(blocks).splitlines()), strict=False)


def _is_ignored(path: str, rules: Sequence[tuple[str, Patterns]]) -> bool:
    """As in git, the nearest file that has a matching pattern decides."""
    verdicts = (patterns.verdict(path.removeprefix(prefix)) for prefix, patterns in rules)
    return next((verdict for verdict in verdicts if verdict is not None), False)
