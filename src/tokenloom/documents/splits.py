"""The splits of a data set, by the names that the Hugging Face Hub gives to files and folders."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from tokenloom.documents.omissions import some_of
from tokenloom.errors import InputError

Splits = frozenset[str]
"""Those of one file. train_val.jsonl is in two, and many files are in none."""

EVERY_SPLIT = "all"
TRAIN = "train"

SPLIT_OF_WORD = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("validation", "valid", "dev", "val"), "validation"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}

_BETWEEN_WORDS = re.compile(r"[-._ 0-9]+")
_NUMBERED_SHARD = re.compile(r"data/([^/]+)-\d{5}-of-\d{5}[^/]*\.")
_NONE: Splits = frozenset()


def assign_splits(paths: Sequence[str]) -> list[Splits]:
    """The splits of each file. The paths start at the data set's folder.

    The Hub follows only the first convention that fits any file. Here a later one may still name
    further splits, so that test.jsonl beside train/ is not taken for more training data.
    """
    conventions: list[Callable[[str], Splits]] = [_by_shard, _by_folder, _by_file]
    if "dataset_dict.json" in paths:
        conventions = [_by_top_folder]
    found = [[convention(path) for path in paths] for convention in conventions]
    # In training_data/train.jsonl and training_data/test.jsonl, the folder's name is no split.
    if len(found) > 1 and len(_names(found[1])) == 1 < len(_names(found[2])):
        pairs = zip(found[1], found[2], strict=True)
        if all(by_file for by_folder, by_file in pairs if by_folder):
            del found[1]
    assigned = [_NONE] * len(paths)
    for splits in found:
        taken = {_usual_name(name) for name in _names(assigned)}
        assigned = [old or new - taken for old, new in zip(assigned, splits, strict=True)]
    return assigned


def choose_split(
    folder: str, names: Sequence[str], splits: Sequence[Splits], wanted: str | None
) -> list[bool]:
    """Whether each file is read. Without `wanted`, there must be no choice to make."""
    # To the Hub, files that have no split's name are for training.
    if not any(map(is_train, splits)):
        splits = [own or frozenset([TRAIN]) for own in splits]
    present = sorted(_names(splits), key=lambda name: (name != TRAIN, name))
    loose = [name for name, own in zip(names, splits, strict=True) if not own]
    listed = f"the split{'s' * (len(present) > 1)} {', '.join(present)}"
    if wanted is None and (len(present) > 1 or loose):
        others = f", and files in no split ({some_of(loose, len(loose))})" if loose else ""
        raise InputError(
            f"{folder} has {listed}{others}; choose with --split, "
            f"such as --split {present[0]} or --split {EVERY_SPLIT}"
        )
    if wanted in (None, EVERY_SPLIT):
        return [True] * len(names)
    chosen = set()
    for part in wanted.split("+"):
        alike = {part} & {*present} or {n for n in present if _usual_name(n) == _usual_name(part)}
        if not alike:
            raise InputError(f"{folder} has no split {part!r}, only {listed}")
        chosen |= alike
    return [bool(own & chosen) for own in splits]


def is_wanted(splits: Splits, wanted: str) -> bool:
    """For a file on its own, whose name has only the usual words."""
    return wanted == EVERY_SPLIT or bool(splits & _by_words(wanted.replace("+", " ")))


def is_train(splits: Splits) -> bool:
    return any(TRAIN in _by_words(name) for name in splits)


def _names(splits: Sequence[Splits]) -> set[str]:
    return set().union(*splits)


def _usual_name(name: str) -> str:
    return SPLIT_OF_WORD.get(name.lower(), name)


def _by_top_folder(path: str) -> Splits:
    """`DatasetDict.save_to_disk` writes a folder for each split, whatever its name."""
    return frozenset(path.split("/")[:-1][:1])


def _by_shard(path: str) -> Splits:
    found = _NUMBERED_SHARD.match(path)
    return frozenset([found[1]]) if found else _NONE


def _by_folder(path: str) -> Splits:
    """The innermost folder that names a split decides."""
    return next(filter(None, map(_by_words, reversed(path.split("/")[:-1]))), _NONE)


def _by_file(path: str) -> Splits:
    return _by_words(path.rpartition("/")[2])


def _by_words(name: str) -> Splits:
    words = SPLIT_OF_WORD.keys() & _BETWEEN_WORDS.split(name.lower())
    return frozenset(SPLIT_OF_WORD[word] for word in words) if words else _NONE
