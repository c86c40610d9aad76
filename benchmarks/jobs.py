"""What the benchmarks of the jobs share."""

import argparse
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from benchmarks.harness import Outcome
from benchmarks.inputs import CORPORA


def make_parser(
    name: str, description: str, models: Sequence[str], usual: Sequence[str], megabytes: float
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=f"python -m benchmarks.{name}",
        description=description,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--models", nargs="+", choices=models, default=usual)
    add("--corpora", nargs="+", choices=CORPORA, default=["english"])
    add("--repeats", type=int, default=3, help="keep the best of so many runs (3)")
    add("--megabytes", type=float, default=megabytes, help=f"of each corpus ({megabytes:g})")
    return parser


def values_of(outcomes: Mapping[str, Outcome], case: str) -> dict[str, dict[str, Any]]:
    """Exits if a job failed."""
    for name, outcome in outcomes.items():
        if outcome.failure:
            sys.exit(f"{name}, {case}: {outcome.failure}")
    return {name: outcome.values for name, outcome in outcomes.items()}
