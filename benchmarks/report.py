"""Saved results, and the tables that are drawn from them."""

import json
import os
import platform
import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from benchmarks import suites
from benchmarks.harness import figure, markdown_table
from benchmarks.inputs import FAMILIES
from benchmarks.libraries import LIBRARIES, OURS
from benchmarks.measurements import CANNOT_LOAD
from benchmarks.suites import SUITES, Cell, Options, Suite

FORMAT = 1
CONTENDER_MARGIN = 1.4
"""A peer that is further behind the best peer than this is run only once."""
Row = dict[str, Cell]


def describe(options: Options) -> dict[str, Any]:
    cpu_info = Path("/proc/cpuinfo")
    lines = cpu_info.read_text().splitlines() if cpu_info.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    machine = (
        f"{names[0] if names else platform.machine()}, {os.cpu_count()} cores, "
        f"{platform.system()}, Python {platform.python_version()}"
    )
    versions = [kind.requirement for kind in LIBRARIES.values() if kind.requirement]
    return {"machine": machine, "peers": versions, "options": asdict(options)}


def save(path: Path, about: dict[str, Any], cells: Iterable[Cell]) -> None:
    rows = [cell._asdict() for cell in cells]
    path.write_text(json.dumps({"format": FORMAT, **about, "cells": rows}) + "\n")


def load(paths: Iterable[Path]) -> tuple[dict[str, Any], list[Cell]]:
    """Cells of a later file take the place of an earlier one's."""
    about: dict[str, Any] = {}
    cells: list[Cell] = []
    for path in paths:
        about = json.loads(path.read_text())
        if not isinstance(about, dict) or about.pop("format", None) != FORMAT:
            raise ValueError(f"{path} holds no benchmark results of format {FORMAT}")
        newer = [Cell(**cell) for cell in about.pop("cells")]
        places = {cell[:4] for cell in newer}
        cells = [cell for cell in cells if cell[:4] not in places] + newer
    return about, cells


def is_peer(library: str) -> bool:
    return not library.startswith(OURS)


def merit(suite: Suite, cell: Cell) -> float:
    """Higher is better, in every suite."""
    if not cell.value:
        return 0.0
    return cell.value if suite.is_speed else 1 / cell.value


def rows_of(name: str, cells: Iterable[Cell]) -> dict[tuple[str, str], Row]:
    rows: dict[tuple[str, str], Row] = {}
    for cell in cells:
        if cell.suite == name:
            row = rows.setdefault((cell.model, cell.text), {})
            both = (row.get(cell.library, cell), cell)
            row[cell.library] = max(both, key=lambda cell: merit(SUITES[name], cell))
    return rows


def lead(suite: Suite, row: Row) -> float | None:
    """How many times better than the best peer we are. A peer that miscounts still competes."""
    best = max((merit(suite, cell) for cell in row.values() if is_peer(cell.library)), default=0)
    ours = merit(suite, row[OURS]) if OURS in row else 0
    return ours / best if ours and best else None


def _shown(cell: Cell | None) -> str:
    if cell is None:
        return ""
    if cell.value is None:
        failure = cell.failure or ""
        if failure.startswith(CANNOT_LOAD):
            return CANNOT_LOAD
        return failure if failure.startswith(("over", "crashed", "needs")) else "fails"
    if cell.miscount is None:
        return f"{figure(cell.value)} (unchecked)"
    return figure(cell.value) + (f" (count {cell.miscount:+,})" if cell.miscount else "")


def _times(ratios: list[float | None]) -> str:
    known = [ratio for ratio in ratios if ratio]
    return f"{geometric_mean(known):.2f}x" if known else ""


def _over_baseline(suite: Suite, row: Row) -> float | None:
    ours, plain = (merit(suite, row[name]) if name in row else 0 for name in (OURS, suite.baseline))
    return ours / plain if plain else None


def _table(suite: Suite, rows: dict[tuple[str, str], Row]) -> str:
    present = {library for row in rows.values() for library in row}
    order = dict.fromkeys((OURS, suite.baseline, *LIBRARIES))
    libraries = [library for library in order if library in present]
    ratios = {"Lead": lead} | ({"Over our own": _over_baseline} if suite.baseline else {})
    body = [
        [
            *place,
            *(_shown(row.get(library)) for library in libraries),
            *(_times([ratio(suite, row)]) for ratio in ratios.values()),
        ]
        for place, row in rows.items()
    ]
    return markdown_table(["Model", "Text", *libraries, *ratios], body)


def _summary(cells: list[Cell]) -> str:
    body = []
    for name, suite in SUITES.items():
        leads = [(model, lead(suite, row)) for (model, _), row in rows_of(name, cells).items()]
        if known := [ratio for model, ratio in leads if model and ratio]:
            means = [
                _times([ratio for model, ratio in leads if model in family])
                for family in FAMILIES.values()
            ]
            body.append([suite.title, *means, _times([min(known)])])
    return markdown_table(["Work", *FAMILIES, "Lowest cell"], body)


def _method(about: dict[str, Any]) -> str:
    options = about["options"]
    text = (
        f"Measured on {about['machine']}, beside {', '.join(about['peers'])}, tiktoken and "
        f"tokenizers 0.23. A figure is the best of up to {options['repeats']} runs for tokenloom "
        f"and for each peer within {CONTENDER_MARGIN} times the best peer, and one run otherwise. "
        f"Samples have up to {options['megabytes']:g} MB, of which tiktoken and tokenizers 0.23 "
        f"get 1/{1 / suites.SLOW_SHARE:g}. The files are the samples again and again, up to "
        f"{options['gigabytes']:g} GB. Unbroken input is {options['unbroken_megabytes']:g} MB for "
        f"tokenloom, and 1/{1 / suites.PEERS_UNBROKEN_SHARE:g} of that for the peers. Before "
        "each timed call, the process touches and frees more memory than the call needs, so that "
        "all libraries get pages in the same state. Except where a table says no cache, tokenloom"
        " loads from its compiled cache, and tokie and snaptokens from their `.tkz` files. A new "
        "line is one of up to 20,000 different ones, on a tokenizer that has seen no other text. "
        "A warm line is the same one the second time."
    )
    return textwrap.fill(text.replace("==", " "), 100)


def _tables(cells: list[Cell]) -> Iterator[tuple[str, str]]:
    for name, suite in SUITES.items():
        if rows := rows_of(name, cells):
            yield f"### {suite.title} ({suite.unit})", _table(suite, rows)


def sections(about: dict[str, Any], cells: list[Cell]) -> Iterator[str]:
    yield _method(about)
    yield from map("\n\n".join, _tables(cells))
    yield "### Lead over the best peer, as a geometric mean\n\n" + _summary(cells)


def updated(page: str, about: dict[str, Any], cells: list[Cell]) -> str:
    """The page with new text between each `<!-- name -->` and the next `<!-- end -->`."""
    folded = "{}\n\n<details><summary>Every cell</summary>\n\n{}\n\n</details>"
    parts = {
        "summary": _summary(cells),
        "method": _method(about),
        "tables": "\n\n".join(folded.format(*table) for table in _tables(cells)),
    }
    for name, text in parts.items():
        before, opening, rest = page.partition(f"<!-- {name} -->\n")
        if not opening:
            raise ValueError(f"the page has no line <!-- {name} -->")
        unpadded = re.sub(r"-{4,}", "---", re.sub(" {2,}", " ", text))
        page = f"{before}{opening}\n{unpadded}\n\n{rest[rest.index('<!-- end -->') :]}"
    return page
