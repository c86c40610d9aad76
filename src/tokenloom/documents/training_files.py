"""The texts of the files that `train` and `extend` are given in Python."""

from __future__ import annotations

import warnings
from collections.abc import Iterator

from tokenloom.documents import reader
from tokenloom.documents.listing import list_inputs
from tokenloom.documents.rows import ReadOptions
from tokenloom.documents.selection import Globs, Selection
from tokenloom.documents.sources import Inputs


def read_training_files(
    files: Inputs, split: str | None, exclude: Globs | None
) -> Iterator[str | bytes]:
    """The files are listed at once. A warning points at the caller of this function's caller."""
    options = ReadOptions()
    listing = list_inputs(files, options, Selection.for_training(split, exclude))
    for message in listing.surprises():
        warnings.warn(message, stacklevel=3)
    return reader.iter_texts(listing.sources, options)
