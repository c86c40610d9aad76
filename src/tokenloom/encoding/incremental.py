"""Encoding one document that is too large to hold, part by part."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokenloom._kernel import Detail, Documents
from tokenloom.encoding.core import Core, ParseSpecial, thread_count


class Part(NamedTuple):
    """UTF-8 between two safe cuts. The ids of a document's parts join to the document's ids."""

    data: bytes
    first: bool
    last: bool


def cut_blocks(core: Core, blocks: Iterable[bytes]) -> Iterator[Part]:
    """Regroups the blocks of one document, which may end anywhere, into at least one part."""
    engine = core.engine()
    held: list[bytes] = []
    first = True
    for block in blocks:
        # A block is searched only once another follows it, so a short document stays whole.
        cut = engine.last_cut(held[-1]) if held else None
        if cut:
            last = held.pop()
            yield Part(b"".join([*held, memoryview(last)[:cut]]), first, False)
            held, first = [last[cut:]], False
        if held and len(held[-1]) < _SHORTEST_SEARCHED and not cut:
            held[-1] += block
        else:
            held.append(block)
    yield Part(b"".join(held), first, True)


_SHORTEST_SEARCHED = 4096


def encode_part(
    core: Core,
    part: Part,
    *,
    add_special: bool = True,
    parse_special: ParseSpecial = True,
    threads: int | None = None,
) -> NDArray[np.uint32]:
    return _run(core, part, Detail.IDS, add_special, parse_special, threads)[0]


def count_part(
    core: Core,
    part: Part,
    *,
    add_special: bool = True,
    parse_special: ParseSpecial = True,
    threads: int | None = None,
) -> int:
    return _run(core, part, Detail.COUNT, add_special, parse_special, threads)[1]


def _run(
    core: Core,
    part: Part,
    detail: Detail,
    add_special: bool,
    parse_special: ParseSpecial,
    threads: int | None,
) -> tuple[NDArray[np.uint32], int]:
    call = core.call(add_special, parse_special, continued=not part.first, unfinished=not part.last)
    ids, starts, _, _ = call.encode_batch(Documents([part.data]), detail, thread_count(threads))
    return ids, int(starts[1])
