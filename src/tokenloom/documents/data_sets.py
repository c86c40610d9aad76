"""Whether a folder is a data set or a tree of text, and which files of a data set are not data."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

import msgspec

from tokenloom.documents.entries import Entry
from tokenloom.documents.sources import read_stored
from tokenloom.documents.splits import SPLIT_OF_WORD, Splits, assign_splits, is_train

_CARDS = (
    "readme|licen[cs]es?|copying|copyright|notice|citation|changelog|authors|contributing"
    "|datasheet|data(set)?[-_]?card|terms|manifest|(md5|sha[0-9]*|check)sums?"
)
_DESCRIBES_DATA = re.compile(
    rf"""(?x) (^|/) (
        (?i: ({_CARDS}) (\.(md|txt|rst|html|cff|bib))? )
        | (README|LICEN[CS]E|COPYING) [-_.] [^/]* (?<!\.json)
        | LICENSES/ .*
        | (config|dataset_infos?|dataset_dict|state) \.json | dummy_data\.zip
        | (?i: [^/]* \. (md5|sha[0-9]*|crc)(sums?)? ) | [^/]* \.(jsonl|arrow|parquet)\.lock
    ) \Z"""
)
_DESCRIBES_SHARD = re.compile(r"(?i)(meta(data)?|info|stats|index|schema)\.json")
_MAKES_DATA = re.compile(r"(scripts/.*|[^/]*)\.(py|sh|ipynb|ya?ml|toml)|requirements\.txt")
_FIXTURES = re.compile(r"(?i)(^|/)(tests|testdata|test_data|fixtures|__fixtures__|__tests__)/")
# A split's name makes data of these only: train.py and test.py are not a data set.
_TEXT_ENDINGS = {
    *("", "json", "txt", "text", "raw", "tokens", "tok", "conll", "conllu", "src", "tgt", "trg"),
    *("source", "target", "en", "de", "fr", "es", "it", "pt", "nl", "ru", "zh", "ja", "ko", "ar"),
    *SPLIT_OF_WORD,
}
_JSON_FILES_SURVEYED = 32


def is_card(entry: Entry) -> bool:
    """Whether its name is that of a card, a licence, checksums or the Hub's metadata."""
    is_table = entry.is_named_table and entry.ending != "json"
    return not is_table and bool(_DESCRIBES_DATA.search(entry.path))


def is_named_data(entry: Entry) -> bool:
    """In a data set such a file is never left out as a binary: the reader says what is wrong."""
    return entry.is_named_table or entry.ending == "txt"


def splits_of(entries: Sequence[Entry]) -> list[Splits]:
    """Cards are in no split, though dataset_dict.json tells how the others are laid out."""
    paths = _from_top(entries)
    counted = [
        path if not is_card(entry) or path == "dataset_dict.json" else ""
        for entry, path in zip(entries, paths, strict=True)
    ]
    return assign_splits(counted)


def is_data_set(entries: Sequence[Entry]) -> bool:
    """Whether most of its bytes are in tables of records, or in text with the names of splits."""
    entries = [entry for entry in entries if is_named_data(entry) or entry.look.kind != "binary"]
    content = [
        pair for pair in zip(entries, splits_of(entries), strict=True) if not is_card(pair[0])
    ]
    tables = _tables([entry for entry, _ in content])
    texts = {entry for entry, _ in content if entry.ending in _TEXT_ENDINGS}
    data = [(entry, own) for entry, own in content if entry in tables or (own and entry in texts)]
    if all(
        entry in tables or (own and entry in texts) or _is_shard(entry) for entry, own in content
    ):
        return bool(content)
    if any(is_train(own) for _, own in data):
        if len(tables | texts) == len(content) and 2 * len(data) > len(content):
            return True
        entries = [entry for entry, _ in content]
    else:  # a repository has tests, but nothing to train on
        data = [(entry, own) for entry, own in data if not own and not _FIXTURES.search(entry.path)]
    return 2 * _size(entry for entry, _ in data) > _size(entries)


def metadata_of(entries: Sequence[Entry]) -> set[Entry]:
    """The files of a data set that describe its data, or were used to make it."""
    return _unlisted_arrow_files(entries) | {
        entry
        for entry, path in zip(entries, _from_top(entries), strict=True)
        if is_card(entry) or _MAKES_DATA.fullmatch(path) or _is_lone_object(entry)
    }


def _tables(entries: Sequence[Entry]) -> set[Entry]:
    """A .json file may be a table or not. Of very many, the largest speak for the rest."""
    tables = {
        entry
        for entry in entries
        if entry.ending != "json" and (entry.is_named_table or entry.look.is_table)
    }
    unsure = sorted((entry for entry in entries if entry.ending == "json"), key=lambda e: -e.size)
    largest = unsure[:_JSON_FILES_SURVEYED]
    found = [entry for entry in largest if entry.look.is_table]
    return tables.union(unsure if len(found) == len(largest) else found)


def _is_shard(entry: Entry) -> bool:
    """Whether it is JSON that is named like a part of the data, such as 0001.json or dev.json."""
    name = entry.path.rpartition("/")[2]
    if entry.ending != "json" or not entry.is_named_table or _DESCRIBES_SHARD.search(name):
        return False
    return bool(re.search(r"\d", name)) or any(assign_splits([name]))


def _is_lone_object(entry: Entry) -> bool:
    """Such as stats.json. A shard that lacks the field is not metadata, but an error."""
    if entry.ending != "json" or _is_shard(entry):
        return False
    return entry.look.may_be_text and not entry.look.is_table


class _SavedFile(msgspec.Struct):
    filename: str


class _SavedState(msgspec.Struct):
    files: list[_SavedFile] = msgspec.field(name="_data_files")


def _unlisted_arrow_files(entries: Sequence[Entry]) -> set[Entry]:
    """`save_to_disk` lists its files in state.json. Others there are caches, or an older save."""
    listed: dict[str, set[str]] = {}
    for entry in entries:
        folder, _, name = entry.path.rpartition("/")
        if name == "state.json" and entry.size < 1 << 24:
            try:
                state = msgspec.json.decode(b"".join(read_stored(entry.source)), type=_SavedState)
            except (msgspec.MsgspecError, UnicodeDecodeError, RecursionError):
                continue  # it is another program's
            listed[folder] = {file.filename for file in state.files}
    places = ((entry, *entry.path.rpartition("/")) for entry in entries if entry.ending == "arrow")
    return {entry for entry, folder, _, name in places if name not in listed.get(folder, {name})}


def _from_top(entries: Sequence[Entry]) -> list[str]:
    """The paths, without the one folder that an archive often has around everything."""
    paths = [entry.path for entry in entries]
    while paths and "/" in paths[0]:
        top = paths[0].partition("/")[0] + "/"
        is_layout = top == "data/" or any(assign_splits([top]))
        if is_layout or not all(path.startswith(top) for path in paths):
            break
        paths = [path.removeprefix(top) for path in paths]
    return paths


def _size(entries: Iterable[Entry]) -> int:
    return sum(entry.size for entry in entries)
