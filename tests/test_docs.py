"""Runs the examples of each page, top to bottom, and follows its links."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from random import Random

import pytest

from tests.support.cli import COMMAND
from tests.support.data import CHECKOUT, missing, need, sample, shared_path
from tests.support.ranks import cache_ranks

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PAGES = [*CHECKOUT.glob("*.md"), *sorted(CHECKOUT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
IMPORT = re.compile(r"^(?:from|import) ([\w.]+)", re.MULTILINE)
LINK = re.compile(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)")
RUNNABLE = re.compile(r"(tokenloom|echo|printf) ")
"""The other commands install, test or measure."""
FROM_OPENAI = re.compile(r"\dk_base|encoding_for_model")


def blocks(page, *languages):
    found = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [(language, text) for language, text in found if language in languages]


def script_of(page):
    return "\n".join(text for _, text in blocks(page, "python"))


def commands_of(page):
    """Each command, and what a `console` block shows after it."""
    steps = []
    for language, text in blocks(page, "sh", "console"):
        parts = re.split(r"(?m)^\$ ", text) if language == "console" else text.splitlines()
        steps += [part.removeprefix("pip install . && ").partition("\n")[::2] for part in parts]
    return [(command, shown) for command, shown in steps if RUNNABLE.match(command)]


def corpus():
    """Enough different words for a vocabulary of a real size."""
    random = Random(1)
    words = ["".join(random.choices("abcdefghijklmnopqrstuvwxyz", k=9)) for _ in range(10_000)]
    return zstd.compress(json.dumps({"text": " ".join(words * 3)}).encode() + b"\n")


def greek():
    random = Random(1)
    words = ["".join(random.choices("αβγδεζηθικλμνξοπρστυφχψω", k=7)) for _ in range(1000)]
    return " ".join(words * 3).encode()


FILES = {
    "README.md": (CHECKOUT / "README.md").read_bytes,
    "book.txt": lambda: "\n\n".join(sample("code", 5)).encode(),
    "corpus/*.jsonl.zst": corpus,
    "greek.txt": greek,
    "model.gguf": lambda: shared_path("gguf/ggml-vocab-llama-spm.gguf").read_bytes(),
}
"""The files that the commands take for granted."""


@pytest.fixture
def run(tmp_path, tmp_path_factory):
    """Runs a program in a folder that starts empty, and gives its output."""
    ranks = tmp_path_factory.mktemp("ranks")
    environment = os.environ | {"TIKTOKEN_CACHE_DIR": str(ranks)}

    def run(*program):
        if FROM_OPENAI.search(program[-1]):
            cache_ranks(ranks)
        done = subprocess.run(
            program, cwd=tmp_path, env=environment, input="", capture_output=True, encoding="utf-8"
        )
        assert done.returncode == 0, f"{program[-1]}\n{done.stderr}"
        return done.stdout

    return run


@pytest.mark.parametrize("page", list(filter(script_of, PAGES)), ids=lambda page: page.name)
def test_python_examples_run(page, run):
    script = script_of(page)
    for module in IMPORT.findall(script):
        need(module)
    if re.search(r'"torch"|SentencePieceBPETokenizer', script):
        need("torch")
    run(sys.executable, "-c", script)


@pytest.mark.parametrize("page", list(filter(commands_of, PAGES)), ids=lambda page: page.name)
def test_commands_run_and_print_what_is_shown(page, run, tmp_path):
    shell = shutil.which("bash") or missing("bash is not installed")
    function = f'set -eo pipefail; tokenloom() {{ {shlex.join(COMMAND)} "$@"; }}'
    for command, shown in commands_of(page):
        for name in filter(command.__contains__, FILES):
            path = tmp_path / name.replace("*", "one")
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(FILES[name]())
        printed = run(shell, "-c", f"{function}; {command}")
        assert not shown or printed == shown, command


def anchors_of(page):
    """As GitHub makes them from the headings."""
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for path, anchor in LINK.findall(BLOCK.sub("", page.read_text(encoding="utf-8"))):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []
