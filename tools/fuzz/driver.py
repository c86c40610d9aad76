"""The process that libFuzzer runs in: `driver TARGET MINUTES FOLDER`.

A crash, a hang or 3 GB of memory ends the run. After an exception or a slow input it goes on, and
keeps the first input for each place that fails.
"""

import importlib
import os
import pkgutil
import sys
import time
import traceback
from pathlib import Path
from random import Random

import atheris

SLOW_SECONDS = 10
# Coverage of these guides the search. The kernel reports its own.
PARSERS = ("spec", "formats", "loading", "regex", "compiler", "corpus", "documents", "decoding")

with atheris.instrument_imports(include=["tokenloom"]):
    for part in PARSERS:
        package = importlib.import_module(f"tokenloom.{part}")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    from tools.fuzz.mutation import mutate_tree
    from tools.fuzz.targets import run


class Campaign:
    def __init__(self, target: str, minutes: float, folder: Path) -> None:
        self.target = target
        self.folder = folder
        self.start = time.process_time()
        self.seconds = 60 * minutes
        self.runs = 0
        self.findings: set[str] = set()

    def test(self, data: bytes) -> None:
        before = time.process_time()
        try:
            run(self.target, data)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            last = [frame for frame in frames if "site-packages" not in frame.filename][-1]
            place = f"{type(error).__name__}-{Path(last.filename).stem}-{last.lineno}"
            self.keep(place, data, traceback.format_exc())
        now = time.process_time()
        if now - before > SLOW_SECONDS:
            self.keep(f"slow-{self.runs}", data, f"{now - before:.0f} s")
        self.runs += 1
        if now - self.start > self.seconds:
            print(
                f"{self.target}: {self.runs:,} inputs in {now - self.start:.0f} s of CPU time, "
                f"{len(self.findings)} findings",
                flush=True,
            )
            os._exit(bool(self.findings))  # libFuzzer's own limit goes by the clock.

    def keep(self, name: str, data: bytes, report: str) -> None:
        if name not in self.findings:
            self.findings.add(name)
            (self.folder / name).write_bytes(data)
            print(f"FINDING {self.folder / name}\n{report}", flush=True)


def mutate(data: bytes, most: int, seed: int) -> bytes:
    random = Random(seed)
    if random.random() < 0.7 and (changed := mutate_tree(data[1:], random)):
        return (data[:1] + changed)[:most]
    return atheris.Mutate(data, most)


def main(target: str, minutes: str, folder: str) -> None:
    campaign = Campaign(target, float(minutes), Path(folder))
    flags = ["-timeout=120", "-rss_limit_mb=3000", "-max_len=20000", "-len_control=0"]
    flags.append("-entropic=0")  # Its bookkeeping is slow on so many features.
    arguments = [sys.argv[0], *flags, f"-artifact_prefix={folder}/", f"{folder}/corpus"]
    atheris.Setup(arguments, campaign.test, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
