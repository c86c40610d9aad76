"""The large tables of a JSON file, such as its vocabulary, which the kernel parses."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from tokenloom._kernel import ID_LIMIT, Pieces, Strings, read_json_table
from tokenloom.errors import FormatError
from tokenloom.spec.vocabulary import checked_text


def read_table(
    json: bytes | msgspec.Raw, item: str, *, exact: bool = False
) -> tuple[Strings, NDArray[np.float64]]:
    """The strings and numbers of a large value that is known to be well-formed JSON."""
    return read_json_table(np.frombuffer(json, np.uint8), item, exact)


def read_vocabulary(json: bytes | msgspec.Raw) -> Pieces:
    """From a JSON object of tokens and their ids."""
    strings, ids = read_table(json, "s:n")
    absurd = np.flatnonzero((ids < 0) | (ids >= ID_LIMIT) | (ids != np.floor(ids)))
    if absurd.size:
        first = int(absurd[0])
        raise FormatError(
            f"the token {strings[first]!r} has the id {ids[first]:.15g}, "
            f"but ids must be whole numbers from 0 to {ID_LIMIT - 1}"
        )
    return checked_text(Pieces(strings, ids.astype(np.int64)))
