"""Sets up an environment with tokenloom and its references in it, and runs the tests there.

    python tools/run_tests.py [PYTEST ARGUMENTS]

The environment is `.venv`, or $TOKENLOOM_VENV. The tests fetch their data when they first need it.
The tests that need torch run only if it is installed there, since its usual build takes gigabytes.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
HAS_TORCH = "import sys, importlib.util; sys.exit(importlib.util.find_spec('torch') is None)"


def main(arguments: list[str]) -> int:
    folder = Path(os.environ.get("TOKENLOOM_VENV") or CHECKOUT / ".venv").resolve()
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        venv.create(folder, with_pip=True)
    has_torch = subprocess.run([python, "-c", HAS_TORCH]).returncode == 0
    if not has_torch:
        print(f"To run the tests that need torch too: {python} -m pip install torch", flush=True)
    for requirements in (
        ["pip>=25.1"],  # The first that knows dependency groups.
        ["--group", "test", *(["--group", "test-torch"] if has_torch else [])],
        ["--group", "test-without-dependencies", "--no-deps"],
        ["."],
    ):
        install = [python, "-m", "pip", "install", "--quiet", *requirements]
        if status := subprocess.run(install, cwd=CHECKOUT).returncode:
            return status
    return subprocess.run([python, "-m", "pytest", *arguments], cwd=CHECKOUT).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
