"""llama.cpp's tokenizer, as the reference for GGUF files.

Only the few files of llama.cpp that tokenize are compiled, once, from the source that
`tools/get_data.py` fetches. That needs `c++` and `cc`.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from filelock import FileLock

from tools.get_data import run

_SOURCES = (
    "src/llama-vocab.cpp src/unicode.cpp src/unicode-data.cpp src/llama-model-loader.cpp "
    "src/llama-arch.cpp src/llama-impl.cpp src/llama-mmap.cpp ggml/src/gguf.cpp "
    "ggml/src/ggml-threading.cpp ggml/src/ggml-backend.cpp ggml/src/ggml.c ggml/src/ggml-quants.c"
)


def build(source):
    """The path of the program, given the folder of llama.cpp's source."""
    program = source / "tokenize"
    with FileLock(source / ".lock"), tempfile.TemporaryDirectory(dir=source) as scratch:
        if program.exists():
            return program
        version = (source / "ggml/src/ggml-version.h.in").read_text()
        Path(scratch, "ggml-version.h").write_text(re.sub(r"@\w+@", "1", version))
        flags = ["-c", "-w", "-D_GNU_SOURCE", "-ffunction-sections", "-fdata-sections", "-I."]
        flags += [f"-I{source / name}" for name in ("src", "include", "ggml/src", "ggml/include")]
        files = [*(source / name for name in _SOURCES.split()), Path(__file__).with_suffix(".cpp")]
        for file in files:
            compiler = ["cc"] if file.suffix == ".c" else ["c++", "-std=c++17"]
            run(*compiler, *flags, str(file), cwd=scratch)
        # What is never called may refer to the parts that were left out.
        unused = "-Wl,-dead_strip" if sys.platform == "darwin" else "-Wl,--gc-sections"
        run("c++", *(f"{file.stem}.o" for file in files), unused, "-o", "tokenize", cwd=scratch)
        return Path(scratch, "tokenize").replace(program)


def names(source, variable):
    """The texts that llama.cpp compares `tokenizer_model` or `tokenizer_pre` with."""
    code = (source / "src/llama-vocab.cpp").read_text(encoding="utf-8")
    return set(re.findall(rf'\b{variable} == "([^"]+)"', code))


class LlamaCpp:
    """One GGUF file's tokenizer. Use it in a `with` block."""

    def __init__(self, source, path):
        pipe = subprocess.PIPE
        quiet = os.environ | {"GGML_NO_BACKTRACE": "1"}
        self._process = subprocess.Popen([build(source), path], stdin=pipe, stdout=pipe, env=quiet)
        self.stop_ids = self._answer()

    def encode(self, text, *, special=False):
        """With `special`, special tokens are added and recognised."""
        data = text.encode()
        self._process.stdin.write(b"%d %d\n%b" % (special, len(data), data))
        self._process.stdin.flush()
        return self._answer()

    def _answer(self):
        if not (line := self._process.stdout.readline()):
            raise RuntimeError(f"llama.cpp ended with the status {self._process.wait()}")
        return [int(id) for id in line.split()]

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._process.__exit__(*error)
