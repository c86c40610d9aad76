"""Measures tokenloom beside other tokenizer libraries, and prints Markdown tables.

    python -m benchmarks --prepare
    python -m benchmarks --save results.json --chart speed.svg
    python -m benchmarks first warm --models gpt2 --corpora cjk --libraries tokenloom fastokens
    python -m benchmarks --redraw results.json --chart speed.svg

Use a quiet machine. Peers are installed on first need under $TOKENLOOM_PEERS, by default
~/.cache/tokenloom/peers. Each suite has a default choice of models and corpora.
"""

import argparse
import sys
from dataclasses import fields
from pathlib import Path

from benchmarks import chart, report
from benchmarks.inputs import CORPORA, MODELS
from benchmarks.libraries import LIBRARIES, OURS
from benchmarks.suites import SUITES, Cell, Options, Runner, contests, prepare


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
    add("--repeats", type=int, default=2, help="keep the best of so many runs (2)")
    add("--megabytes", type=float, default=16, help="the most to take of each corpus (16)")
    add("--gigabytes", type=float, default=1, help="how much to read from files (1)")
    add("--unbroken-megabytes", type=float, default=10, help="the size of unbroken input (10)")
    add("--timeout", type=float, default=10, help="seconds for a process on unbroken input (10)")
    add("--prepare", action="store_true", help="only make samples and the reference's counts")
    add("--save", type=Path, metavar="JSON", help="write the results here as they come")
    add(
        "--redraw", type=Path, nargs="+", metavar="JSON", help="measure nothing; show saved results"
    )
    add("--chart", type=Path, metavar="SVG", help="draw the first pass here")
    return parser


def measure(options: Options, only_prepare: bool, save: Path | None) -> list[Cell]:
    runner = Runner(options.repeats)
    planned = list(contests(options))
    cells: list[Cell] = []
    for number, contest in enumerate(planned, 1):
        where = f"{contest.model} {contest.text}: {', '.join(contest.suites)}"
        print(f"[{number}/{len(planned)}] {where}", file=sys.stderr)
        if only_prepare:
            prepare(contest)
            continue
        cells += runner.cells(contest)
        if save:
            report.save(save, report.describe(options), cells)
    return cells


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
        print(*report.sections(about, cells), sep="\n\n")
        if given.chart:
            given.chart.write_text(chart.svg(cells))
    except (OSError, ValueError) as error:
        parser.exit(1, f"{error}\n")
    for library, model, failure in sorted({(c.library, c.model, c.failure or "") for c in cells}):
        if failure:
            print(f"{library}, {model}: {failure[:200]}", file=sys.stderr)
    return int(any(cell.library == OURS and (cell.failure or cell.miscount) for cell in cells))


if __name__ == "__main__":
    sys.exit(main())
