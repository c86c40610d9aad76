"""The classes of characters that a pattern tells apart, which are the symbols of its DFA."""

import numpy as np
from numpy.typing import NDArray

from tokenloom.regex.charset import CharSet, Codes, range_starts
from tokenloom.regex.nfa import too_large
from tokenloom.regex.syntax import Node, sets_of

MAX_CLASSES = 255
MAX_SETS = 1000

_SURROGATES = CharSet.between(0xD800, 0xDFFF)


def number_rows(rows: NDArray[np.generic]) -> tuple[NDArray[np.intp], list[int]]:
    """Numbers the distinct rows in order of appearance. Also gives where each first appears."""
    keys = np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}").ravel().tolist()
    firsts: dict[bytes, int] = {}
    first_of_row = [firsts.setdefault(key, index) for index, key in enumerate(keys)]
    order = list(firsts.values())
    return np.searchsorted(order, first_of_row), order


class Alphabet:
    """The coarsest classes of characters that no set in a pattern divides.

    A symbol is a class, or `edge` for the edge of the text. A mask has a bit for each symbol.
    """

    def __init__(self, node: Node) -> None:
        sets = list(dict.fromkeys([CharSet(), *sets_of(node)]))
        if len(sets) > MAX_SETS:
            raise too_large("sets of characters", MAX_SETS)
        # UTF-8 has no surrogates, so they join the range before them and never tell DFAs apart.
        starts = range_starts([*sets, _SURROGATES])
        self.starts: Codes = starts[~_SURROGATES.holds(starts)]
        held = np.array([members.holds(self.starts) for members in sets])
        self.classes, examples = number_rows(np.packbits(held, axis=0).T)
        self.edge = len(examples)
        if self.edge > MAX_CLASSES:
            raise too_large("classes of characters", MAX_CLASSES)
        masks = np.packbits(held[:, examples], axis=1, bitorder="little")
        self.masks = {
            members: int.from_bytes(mask.tobytes(), "little")
            for members, mask in zip(sets, masks, strict=True)
        }
