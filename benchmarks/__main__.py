"""Measures tokenloom beside other tokenizer libraries, and prints Markdown tables.

    python -m benchmarks --prepare
    python -m benchmarks --save all.json
    python -m benchmarks --redraw all.json --chart docs/speed.svg --page docs/performance.md

For some cells only, and for tokenloom alone beside the peers' saved figures:

    python -m benchmarks first warm --models gpt2 --corpora cjk --libraries tokenloom fastokens
    python -m benchmarks newline line --libraries tokenloom --beside all.json

Use a quiet machine. Peers are installed on first need under $TOKENLOOM_PEERS, by default
~/.cache/tokenloom/peers. Each suite has a default choice of models and corpora.
"""

import argparse
import sys
from dataclasses import fields
from pathlib import Path

from benchmarks import chart, report
from benchmarks.inputs import CORPORA, MODELS, UNBROKEN
from benchmarks.libraries import LIBRARIES, OURS
from benchmarks.measurements import CANNOT_LOAD
from benchmarks.runner import Runner
from benchmarks.suites import SUITES, Cell, Options, contests


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="suites:\n" + "\n".join(f"  {name:10}{s.title}" for name, s in SUITES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help="all by default")
    add("--models", nargs="+", choices=MODELS)
    add("--corpora", nargs="+", choices=CORPORA)
    add("--libraries", nargs="+", choices=list(LIBRARIES), default=list(LIBRARIES))
    add("--unbroken", nargs="+", choices=list(UNBROKEN), default=list(UNBROKEN))
    add("--repeats", type=int, default=3, help="keep the best of up to so many runs (3)")
    add("--minutes", type=float, default=14, help="repeat nothing after so long (14)")
    add("--megabytes", type=float, default=16, help="the most to take of each corpus (16)")
    add("--gigabytes", type=float, default=0.125, help="how much to read from files (0.125)")
    add("--unbroken-megabytes", type=float, default=10, help="the size of unbroken input (10)")
    add("--timeout", type=float, default=5, help="seconds for a process on unbroken input (5)")
    add("--prepare", action="store_true", help="only do what is not timed, and keep it")
    add("--save", type=Path, metavar="JSON", help="write the results here as they come")
    add(
        "--redraw", type=Path, nargs="+", metavar="JSON", help="measure nothing; show saved results"
    )
    add("--beside", type=Path, metavar="JSON", help="show these saved figures of other libraries")
    add("--page", type=Path, metavar="MD", help="put the tables into this page")
    add("--chart", type=Path, metavar="SVG", help="draw the first pass here")
    return parser


def measure(options: Options, only_prepare: bool, save: Path | None) -> list[Cell]:
    runner = Runner(list(contests(options)))
    runner.prepare()
    for _ in () if only_prepare else runner.rounds(options.repeats, options.minutes):
        if save:
            report.save(save, report.describe(options), runner.cells())
    return runner.cells()


def others_in(path: Path, cells: list[Cell]) -> list[Cell]:
    """The saved cells of the same rows, for the libraries that have none in `cells`."""
    rows, places = {cell[:3] for cell in cells}, {cell[:4] for cell in cells}
    return [cell for cell in report.load([path])[1] if cell[:3] in rows and cell[:4] not in places]


def main(arguments: list[str] | None = None) -> int:
    parser = make_parser()
    given = parser.parse_args(arguments)
    if unknown := [name for name in given.suites if name not in SUITES]:
        parser.error(f"no suite is named {unknown[0]}; there are {', '.join(SUITES)}")
    given.suites = given.suites or list(SUITES)
    options = Options(*(getattr(given, field.name) for field in fields(Options)))
    try:
        if given.redraw:
            about, cells = report.load(given.redraw)
        else:
            about, cells = report.describe(options), measure(options, given.prepare, given.save)
        if given.prepare:
            return 0
        if given.beside:
            cells += others_in(given.beside, cells)
        print(*report.sections(about, cells), sep="\n\n")
        if given.chart:
            given.chart.write_text(chart.svg(cells))
        if given.page:
            page = given.page.read_text(encoding="utf-8")
            given.page.write_text(report.updated(page, about, cells), encoding="utf-8")
    except (OSError, ValueError) as error:
        parser.exit(1, f"{error}\n")
    for library, model, failure in sorted({(c.library, c.model, c.failure or "") for c in cells}):
        if failure and not (library != OURS and failure.startswith(CANNOT_LOAD)):
            print(f"{library}, {model}: {failure[:200]}", file=sys.stderr)
    return int(any(cell.library == OURS and (cell.failure or cell.miscount) for cell in cells))


if __name__ == "__main__":
    sys.exit(main())
