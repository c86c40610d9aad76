"""Fills rows of a fixed length with whole conversations, by best fit decreasing."""

from bisect import bisect_left, insort
from collections.abc import Sequence


def fill_rows(lengths: Sequence[int], capacity: int) -> list[list[int]]:
    """The indices in each row. Rows and indices are in the order of the input, as far as can be.

    They are not left in the order of filling, from long to short, which training would notice.
    """
    rows: list[list[int]] = []
    rooms: list[int] = []
    """Each amount of free room that some row has, in ascending order."""
    rows_with: dict[int, list[list[int]]] = {}
    for index in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        at = bisect_left(rooms, lengths[index])
        if at == len(rooms):
            room = capacity
            rows.append(row := [])
        else:
            room = rooms[at]
            row = rows_with[room].pop()
            if not rows_with[room]:
                del rows_with[room], rooms[at]
        row.append(index)
        room -= lengths[index]
        if room not in rows_with:
            insort(rooms, room)
        rows_with.setdefault(room, []).append(row)
    return sorted(map(sorted, rows))
