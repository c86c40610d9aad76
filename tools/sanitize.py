"""Builds the kernel with gcc's sanitizers, and runs tests against that build. Linux only.

    python tools/sanitize.py address [PYTEST ARGUMENTS]   # AddressSanitizer and UBSan
    python tools/sanitize.py thread [PYTEST ARGUMENTS]    # ThreadSanitizer

Run it with the Python of an environment that has the test dependencies.
"""

import os
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
SANITIZERS = {"address": ("address,undefined", "libasan.so"), "thread": ("thread", "libtsan.so")}


def library(name: str) -> str:
    return subprocess.check_output(["g++", f"-print-file-name={name}"], text=True).strip()


def main(kind: str, arguments: list[str]) -> int:
    sanitizers, runtime = SANITIZERS[kind]
    folder = CHECKOUT / "build" / kind
    settings = {
        "build-dir": folder / "cmake",
        "cmake.build-type": "Debug",
        "cmake.define.CMAKE_CXX_COMPILER": "g++",
        "cmake.define.CMAKE_CXX_FLAGS_DEBUG": "-O1 -g1",
        "cmake.define.TOKENLOOM_SANITIZE": sanitizers,
        "cmake.define.TOKENLOOM_WERROR": "ON",
        "install.strip": "false",
    }
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--upgrade"]
    options = [f"--config-settings={name}={value}" for name, value in settings.items()]
    subprocess.run([*install, "--target", folder / "site", *options, CHECKOUT], check=True)
    environment = os.environ | {
        "PYTHONPATH": str(folder / "site"),
        # Python is not built with the runtime, and the runtime must find the C++ library at once.
        "LD_PRELOAD": f"{library(runtime)} {library('libstdc++.so')}",
        # Python's own allocator would hide a read past the end of a short string.
        "PYTHONMALLOC": "malloc",
        "ASAN_OPTIONS": "detect_leaks=0",
        # One test exits in the middle of a call, which leaves its threads unjoined.
        "TSAN_OPTIONS": "halt_on_error=1 die_after_fork=0 ignore_noninstrumented_modules=1 "
        "report_thread_leaks=0",
    }
    # A report goes straight to standard error, where pytest's usual capture would lose it.
    command = [sys.executable, "-m", "pytest", "--capture=sys", *arguments]
    return subprocess.run(command, cwd=CHECKOUT, env=environment).returncode


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in SANITIZERS:
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1], sys.argv[2:]))
