"""What an entry holds: a `Compiled`, and the facts that must still be true for it to be used.

It has a head in `marshal`, after the size of that; then the arrays of the `Spec`; and then the
image of the engine and the vocabulary. Each part starts on a cache line.
"""

from __future__ import annotations

import marshal
from typing import TYPE_CHECKING, Any

from tokenloom._kernel import Pipeline, read_image, write_image
from tokenloom._util.lazy import cached_property
from tokenloom._util.observed_files import Observed, is_unchanged
from tokenloom.compiler.cache.folder import ALIGNMENT, Write
from tokenloom.compiler.cache.recipes import made_from, recipe_of

if TYPE_CHECKING:
    from tokenloom.compiler.engine import Compiled, Tables
    from tokenloom.spec import Spec


def write_entry(compiled: Compiled, facts: Any, observed: list[Observed], write: Write) -> None:
    from msgspec.structs import astuple

    from tokenloom.spec.serialization import dumps_apart

    tables = compiled.tables
    spec, arrays = dumps_apart(compiled.spec)
    pipeline = recipe_of(tables.stages), tables.needs_alignments
    sizes = list(map(len, arrays))
    head = marshal.dumps((facts, observed, pipeline, astuple(tables.folding), spec, sizes))
    for part in len(head).to_bytes(8, "little"), head, *arrays:
        write(part)
        write(bytes(-len(part) % ALIGNMENT))
    write_image(compiled.engine, compiled.spec.model.pieces, tables.pieces, write)


class Entry:
    """Has the attributes of a `Compiled`. All but the engine are unpacked when first needed."""

    def __init__(self, data: memoryview) -> None:
        self._rest = data
        head = marshal.loads(self._take(int.from_bytes(self._take(8), "little")))
        self._facts, self._observed, pipeline, self._folding, self._spec, sizes = head
        self._arrays = list(map(self._take, sizes))
        self._stages, self._needs_alignments = made_from(pipeline[0]), pipeline[1]
        self._pipeline = Pipeline(self._stages, self._needs_alignments)
        self.engine, self._model, self._pieces, self._folded = read_image(
            self._rest, self._pipeline
        )

    def is_current(self, facts: object) -> bool:
        return facts == self._facts and all(map(is_unchanged, self._observed))

    @cached_property
    def spec(self) -> Spec:
        from tokenloom.spec.serialization import loads_apart

        return loads_apart(self._spec, self._pieces, self._arrays)

    @cached_property
    def tables(self) -> Tables:
        from tokenloom.compiler.engine import Tables
        from tokenloom.compiler.folding import Folding

        return Tables(
            self._stages,
            self._needs_alignments,
            self._pipeline,
            Folding(*self._folding),
            self._folded,
            self._model,
        )

    def _take(self, size: int) -> memoryview:
        part, self._rest = self._rest[:size], self._rest[size + -size % ALIGNMENT :]
        return part
