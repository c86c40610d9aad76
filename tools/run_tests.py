"""Sets up an environment with tokenloom and its references in it, and runs the tests there.

    python tools/run_tests.py [PYTEST ARGUMENTS]

The environment is `.venv`, or $TOKENLOOM_VENV. The tests fetch their data when they first need it.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]


def main(arguments: list[str]) -> int:
    folder = Path(os.environ.get("TOKENLOOM_VENV") or CHECKOUT / ".venv").resolve()
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        venv.create(folder, with_pip=True)
    for requirements in (
        ["pip>=25.1"],  # The first that knows dependency groups.
        ["--group", "test"],
        ["--group", "test-without-dependencies", "--no-deps"],
        ["."],
    ):
        install = [python, "-m", "pip", "install", "--quiet", *requirements]
        if status := subprocess.run(install, cwd=CHECKOUT).returncode:
            return status
    return subprocess.run([python, "-m", "pytest", *arguments], cwd=CHECKOUT).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
