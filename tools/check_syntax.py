"""Passes the whole kernel through a compiler's front end, with warnings as errors.

    python tools/check_syntax.py COMPILER [FLAGS]

It generates no code, so it is quick, and works for any target whose headers are at hand.
"""

import os
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nanobind

KERNEL = Path(__file__).resolve().parents[1] / "kernel"
FLAGS = ["-fsyntax-only", "-std=c++20", "-Wall", "-Wextra", "-Werror", f"-I{KERNEL}"]


def main(compiler: list[str]) -> int:
    headers = ["-isystem", nanobind.include_dir(), "-isystem", sysconfig.get_path("include")]

    def fails(source: Path) -> bool:
        return subprocess.run([*compiler, *FLAGS, *headers, source]).returncode != 0

    sources = sorted(KERNEL.rglob("*.cpp"))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = sum(pool.map(fails, sources))
    print(f"{failures} of {len(sources)} files have errors or warnings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) if sys.argv[1:] else __doc__)
