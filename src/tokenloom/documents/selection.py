"""Chooses the files to read in a folder, by the rules for a data set or for a tree of text."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tokenloom._util.arguments import check_text
from tokenloom.documents import data_sets, splits
from tokenloom.documents.detection import TABLE_ENDINGS, ending_of
from tokenloom.documents.entries import Entry
from tokenloom.documents.folders import Folder, Special, walk
from tokenloom.documents.omissions import Omissions, Reason, some_of
from tokenloom.documents.reader import FileReader
from tokenloom.documents.rows import LongText, ReadOptions
from tokenloom.documents.sources import Source
from tokenloom.errors import FormatError, InputError, InputTypeError, NotFoundError

if TYPE_CHECKING:
    from tokenloom.documents.patterns import Patterns

Globs = str | Iterable[str]

# An archive can be made to contain itself.
_MOST_NESTED_ARCHIVES = 3


@dataclass(frozen=True)
class Selection:
    split: str | None = None
    exclude: tuple[str, ...] = ()
    needs_split: bool = False
    """Whether several splits are an error unless one is chosen, as they are for training."""

    @classmethod
    def for_training(cls, split: str | None, exclude: Globs | None) -> Selection:
        """From a caller's arguments."""
        if split is not None:
            check_text(split, "split")
        if isinstance(exclude, str):
            exclude = [exclude]
        if not isinstance(exclude, Iterable | None):
            raise InputTypeError(f"exclude must be globs, not {type(exclude).__name__}")
        globs = tuple(exclude or ())
        for glob in globs:
            check_text(glob, "a glob in exclude")
        return cls(split, globs, needs_split=True)


@dataclass
class Listing:
    """The files to read, in order, and what there is to say about their choice."""

    selection: Selection
    sources: list[Source] = field(default_factory=list)
    left_out: Omissions = field(default_factory=Omissions)
    read_as_text: list[str] = field(default_factory=list)
    """The names of the JSON and CSV files that lack the field."""

    def describe(self) -> Iterator[str]:
        yield from self.left_out.describe()
        if count := len(self.read_as_text):
            names = some_of(self.read_as_text, count)
            yield f"read {count:,} as plain text, for lack of the field: {names}"

    def surprises(self) -> list[str]:
        """What a Python caller is warned of. Nobody expects hidden or excluded files to be read."""
        expected = ("hidden", "excluded", "other_split")
        is_expected = all(reason in expected for reason in self.left_out.counts)
        return [] if is_expected and not self.read_as_text else ["; ".join(self.describe())]


@dataclass
class _Contents:
    """What a walk has found."""

    entries: list[Entry] = field(default_factory=list)
    specials: list[Special] = field(default_factory=list)
    left_out: Omissions = field(default_factory=Omissions)


class FolderSelector:
    """Adds the files of one folder to a listing."""

    def __init__(
        self,
        name: str,
        root: Folder,
        listing: Listing,
        options: ReadOptions,
        is_output: Callable[[str], bool] | None,
    ) -> None:
        self._name = name
        self._root = root
        self._listing = listing
        self._selection = listing.selection
        self._options = options
        self._is_output = is_output
        self._exclude = self._exclusions()

    def run(self) -> None:
        contents, is_data_set = self._contents()
        if not (contents.entries or contents.specials or contents.left_out.counts):
            raise NotFoundError(f"{self._name}: no files found")
        self._listing.left_out.update(contents.left_out)
        for special in contents.specials:
            if is_data_set and ending_of(special.name) in (*TABLE_ENDINGS, "txt"):
                raise NotFoundError(f"{special.name} is not a file; is it a broken link?")
            self._listing.left_out.add("special", special.name)
        choose = self._from_data_set if is_data_set else self._from_tree
        self._listing.sources += choose(contents.entries)

    def _contents(self) -> tuple[_Contents, bool]:
        """And whether they are a data set."""
        contents = self._walk(use_gitignore=True)
        # Tools that download data put a .gitignore beside it, to keep it out of a repository.
        if contents.left_out.counts["ignored"] and all(map(data_sets.is_card, contents.entries)):
            everything = self._walk(use_gitignore=False)
            is_data_set = data_sets.is_data_set(everything.entries)
            if is_data_set or not contents.entries:
                return everything, is_data_set
        return contents, data_sets.is_data_set(contents.entries)

    def _walk(self, *, use_gitignore: bool) -> _Contents:
        contents = _Contents()

        def entries_of(folder: Folder, prefix: str, depth: int) -> Iterator[Entry]:
            entries = []
            for path, node, is_chosen in walk(
                folder,
                contents.left_out,
                prefix=prefix,
                exclude=self._exclude,
                use_gitignore=use_gitignore,
                is_output=None if depth else self._is_output,
            ):
                if isinstance(node, Special):
                    contents.specials.append(node)
                else:
                    entries.append(Entry(path, node, self._options, is_chosen))
            archives = _archives_to_open(entries) if depth < _MOST_NESTED_ARCHIVES else set()
            for entry in entries:
                if entry in archives:
                    from tokenloom.documents.archives import archive_folder

                    inner = archive_folder(entry.source, entry.look.kind)
                    # Each member is looked at now, while its archive is open.
                    for member in entries_of(inner, entry.path + "/", depth + 1):
                        _ = member.look
                        yield member
                else:
                    yield entry

        contents.entries = list(entries_of(self._root, "", 0))
        return contents

    def _from_tree(self, entries: list[Entry]) -> Iterator[Source]:
        self._check_tree_is_the_split(entries)
        for entry in entries:
            look = entry.look
            if not entry.is_chosen and (reason := _why_unreadable(entry)):
                self._listing.left_out.add(reason, entry.source.name)
            elif look.may_be_text and not entry.is_chosen:
                self._listing.read_as_text.append(entry.source.name)
                yield replace(entry.source, is_text=True)
            elif look.kind == "text":
                yield replace(entry.source, is_text=True)
            else:
                self._try_to_read(entry.source)
                yield entry.source

    def _try_to_read(self, source: Source) -> None:
        """A tree's few odd files are what may stop a run, so their starts are read beforehand."""
        try:
            for block in islice(FileReader(source, self._options), 1):
                if not isinstance(block, LongText):
                    block.parse()
        except FormatError as error:
            raise FormatError(f"{error}; to go on without this file, use --exclude") from error

    def _check_tree_is_the_split(self, entries: list[Entry]) -> None:
        """What has no splits is all for training. But a user who names a split expects some."""
        wanted = self._selection.split
        if wanted in (None, splits.EVERY_SPLIT):
            return
        named = set().union(*data_sets.splits_of(entries))
        if wanted != splits.TRAIN or named - {splits.TRAIN}:
            raise InputError(
                f"{self._name} is a tree of text, not a data set, so it has no split {wanted!r}; "
                "choose its files with --exclude or a glob"
            )

    def _from_data_set(self, entries: list[Entry]) -> Iterator[Source]:
        metadata = data_sets.metadata_of(entries)
        data = []
        for entry, own in zip(entries, data_sets.splits_of(entries), strict=True):
            reason: Reason | None = "metadata" if entry in metadata else None
            if not reason and not data_sets.is_named_data(entry):
                reason = _why_unreadable(entry)
            if reason and not entry.is_chosen:
                self._listing.left_out.add(reason, entry.source.name)
            else:
                data.append((entry, own))
        wanted = self._selection.split
        if wanted is None and not self._selection.needs_split:
            wanted = splits.EVERY_SPLIT
        paths, in_splits = [entry.path for entry, _ in data], [own for _, own in data]
        chosen = splits.choose_split(self._name, paths, in_splits, wanted) if data else []
        for (entry, _), is_read in zip(data, chosen, strict=True):
            if is_read:
                yield entry.source
            else:
                self._listing.left_out.add("other_split", entry.source.name)

    def _exclusions(self) -> Patterns | None:
        """A glob may start within the folder, or with the folder's name as the user wrote it."""
        if not self._selection.exclude:
            return None
        from tokenloom.documents.patterns import Patterns

        root = self._root.name.replace("\\", "/").removeprefix("./").rstrip("/") + "/"
        globs = []
        for glob in self._selection.exclude:
            plain = glob.removeprefix("./")
            globs.append(glob if plain == glob else f"/{plain}")
            if plain.startswith(root) and plain != root:
                globs.append(f"/{plain.removeprefix(root)}")
        return Patterns(globs, strict=True)


def _is_archive(entry: Entry) -> bool:
    """Many formats are zip files underneath, such as a wheel or a model's weights."""
    if entry.is_named_table or entry.ending == "txt":
        return False
    return entry.look.kind == "tar" or (entry.look.kind == "zip" and entry.ending in ("zip", ""))


def _archives_to_open(entries: list[Entry]) -> set[Entry]:
    """Archives hold the data if they and the tables are most of a folder, as in no repository."""
    content = [entry for entry in entries if not data_sets.is_card(entry)]
    archives = set(filter(_is_archive, content))
    if not archives:
        return archives
    data = sum(entry.size for entry in content if entry in archives or entry.is_named_table)
    if 2 * data > sum(entry.size for entry in content):
        return archives
    return {entry for entry in archives if entry.is_chosen}


def _why_unreadable(entry: Entry) -> Reason | None:
    if _is_archive(entry):
        return "archive"
    return "binary" if entry.look.kind in ("binary", "zip", "tar") else None
