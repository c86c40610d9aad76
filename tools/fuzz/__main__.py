"""Fuzzes one target with atheris, on a kernel built with AddressSanitizer and UBSan.

Needs Linux, clang, cmake, ninja, the test dependencies, and `pip install atheris nanobind`.
The corpus grows from run to run in build/fuzz/TARGET. Inputs that fail are kept beside it.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import atheris
import nanobind

from tools.fuzz.targets import TARGETS, seeds_of

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = CHECKOUT / "build" / "fuzz"
# The runtime that atheris ships lacks the checks of C++ types.
FLAGS = (
    "-O1 -g1 -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize=vptr,function "
    "-fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS"
)


def install(site: Path) -> None:
    settings = {
        "CMAKE_CXX_COMPILER": "clang++",
        "CMAKE_BUILD_TYPE": "Debug",
        "CMAKE_CXX_FLAGS_DEBUG": FLAGS,
        "Python_EXECUTABLE": sys.executable,
        "nanobind_DIR": nanobind.cmake_dir(),
    }
    folder = BUILD / "cmake"
    definitions = [f"-D{name}={value}" for name, value in settings.items()]
    subprocess.run(["cmake", "-S", CHECKOUT, "-B", folder, "-G", "Ninja", *definitions], check=True)
    subprocess.run(["cmake", "--build", folder], check=True)
    shutil.copytree(
        CHECKOUT / "src/tokenloom", site / "tokenloom", ignore=shutil.ignore_patterns("*.so")
    )
    subprocess.run(["cmake", "--install", folder, "--prefix", site], check=True)


def sanitized_environment(site: Path) -> dict[str, str]:
    install(site)
    return {
        "PYTHONPATH": os.pathsep.join([str(site), *sys.path]),
        "LD_PRELOAD": str(Path(atheris.path(), "asan_with_fuzzer.so")),
        "ASAN_OPTIONS": "detect_leaks=0 malloc_context_size=2 quarantine_size_mb=64",
    }


def main() -> int:
    parser = argparse.ArgumentParser("python -m tools.fuzz", description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--minutes", type=float, default=10, help="of CPU time")
    parser.add_argument(
        "--no-sanitizers", action="store_true", help="use the installed kernel, which is quicker"
    )
    options = parser.parse_args()
    folder = BUILD / options.target
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds_of(options.target)):
        (folder / "corpus" / f"seed-{number}").write_bytes(seed)
    command = [sys.executable, "-m", "tools.fuzz.driver", options.target, str(options.minutes)]
    with tempfile.TemporaryDirectory() as scratch:
        environment = os.environ | {"TMPDIR": scratch, "TOKENLOOM_COMPILED_DIR": ""}
        if not options.no_sanitizers:
            environment |= sanitized_environment(Path(scratch, "site"))
        if options.target == "kernel":
            # Python's own allocator would hide a read past the end of a short string.
            environment["PYTHONMALLOC"] = "malloc"
        return subprocess.run([*command, folder], cwd=CHECKOUT, env=environment).returncode


if __name__ == "__main__":
    sys.exit(main())
