"""Builds tiers.cpp for this CPU under sanitizers, and for Arm, which runs under qemu-user."""

import os
import platform
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support.data import CHECKOUT, missing
from tests.support.scanning import every_scanner, hard_texts
from tokenloom import _kernel

KERNEL = CHECKOUT / "kernel"
SOURCES = [
    CHECKOUT / "tests/kernel/tiers.cpp",
    *KERNEL.glob("simd/*.cpp"),
    *(KERNEL / "base" / name for name in ("buffer.cpp", "interrupt.cpp", "pair_map.cpp")),
    *KERNEL.glob("regex/*.cpp"),
    *(KERNEL / name for name in ("pre_tokenizers/splitters.cpp", "text/document.cpp")),
]
TEXTS = 1500


def listed(numbers):
    flat = np.ravel(list(numbers) if isinstance(numbers, bytes) else numbers).tolist()
    return " ".join(map(str, [len(flat), *flat]))


@pytest.fixture(scope="module")
def cases():
    scanners = every_scanner()
    lists = [[scanner.grammar.value for scanner in scanners]]
    for dfa, _, classes in scanners:
        lists += [*dfa.classes, dfa.transitions, dfa.starts, *dfa.leading_bytes(), *classes]
    lists += [*(text.encode() for text in hard_texts(1, TEXTS)), b""]
    return "\n".join(map(listed, lists))


def program(name):
    return shutil.which(name) or missing(f"{name} is not installed")


def checked_tiers(compiler, flags, runner, cases, folder):
    def compile_one(source):
        target = folder / f"{source.stem}.o"
        command = [compiler, "-std=c++20", "-Wall", "-Wextra", "-Werror", *flags, f"-I{KERNEL}"]
        subprocess.run([*command, "-c", source, "-o", target], check=True)
        return target

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = list(pool.map(compile_one, SOURCES))
    subprocess.run([compiler, *flags, *objects, "-o", folder / "tiers"], check=True)
    done = subprocess.run([*runner, folder / "tiers"], input=cases.encode(), capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")
    counts = dict(line.split() for line in done.stdout.decode().splitlines())
    return [tier for tier, count in counts.items() if int(count) > TEXTS]


@pytest.mark.skipif(platform.system() == "Windows", reason="uses the options of gcc and clang")
def test_the_tiers_of_this_cpu_under_sanitizers(cases, tmp_path):
    flags = ["-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    assert checked_tiers(program("c++"), flags, [], cases, tmp_path) == _kernel.tiers()[:-1]


def test_neon_under_emulation(cases, tmp_path):
    compiler, runner = program("aarch64-linux-gnu-g++"), [program("qemu-aarch64")]
    tiers = checked_tiers(compiler, ["-O2", "-static"], runner, cases, tmp_path)
    assert tiers == ["neon", "portable"]
