"""Encoding one document that is too large to hold, part by part."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from tokenloom._kernel import LONGEST_UNCUT, Call, Detail, Documents
from tokenloom.encoding.core import Core, ParseSpecial, thread_count
from tokenloom.errors import InputError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Part(NamedTuple):
    """UTF-8 between two safe cuts. The ids of a document's parts join to the document's ids."""

    data: bytes
    first: bool
    last: bool


class NoSafeCutError(InputError):
    """Unlike an error from reading the blocks, it does not yet name their file."""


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
        elif sum(map(len, held)) > LONGEST_UNCUT:
            raise NoSafeCutError(
                f"the text has a stretch of over {LONGEST_UNCUT >> 20} MiB with no safe place to "
                "cut it, which is the limit"
            )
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
    call = _call_for(core, part, add_special, parse_special)
    return call.encode_batch(Documents([part.data]), Detail.IDS, thread_count(threads))[0]


def count_part(
    core: Core,
    part: Part,
    *,
    add_special: bool = True,
    parse_special: ParseSpecial = True,
    threads: int | None = None,
) -> int:
    call = _call_for(core, part, add_special, parse_special)
    return call.count_all(Documents([part.data]), thread_count(threads))


def _call_for(core: Core, part: Part, add_special: bool, parse_special: ParseSpecial) -> Call:
    return core.call(add_special, parse_special, continued=not part.first, unfinished=not part.last)
