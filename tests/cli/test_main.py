import signal
import subprocess
import sys
from base64 import b64encode
from pathlib import Path

import pytest

import tokenloom
from tests.support.cli import COMMAND, run
from tests.support.corpus import write
from tests.support.data import data_path
from tokenloom.cli import commands

NAMES = sorted(path.stem for path in Path(commands.__file__).parent.glob("[!_]*.py"))


def test_version():
    assert run("--version") == (0, f"tokenloom {tokenloom.__version__}\n", "")


@pytest.mark.parametrize("name", NAMES)
def test_every_command_has_help(name):
    assert f"\n  {name} " in run("--help").out
    assert run(name, "-h").out.startswith(f"Usage: tokenloom {name}")


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    loaded = {line.split("|")[-1].strip() for line in lines}
    assert "click" in loaded
    assert not loaded & {"pyarrow", "fsspec", "huggingface_hub", "jinja2", "torch", "distributed"}


@pytest.mark.parametrize(
    "arguments",
    [
        ["nonesuch"],
        ["count"],
        ["count", "bytes", "--nonesuch"],
        ["count", "bytes", "--threads", "0"],
        ["count", "bytes", "--encoding", "klingon"],
        ["pack", "bytes", "a.txt"],
        ["pack", "bytes", "a.txt", "--out", "out", "--shard-size", "big"],
        ["pack", "bytes", "a.txt", "--out", "out", "--validation", "10"],
    ],
)
def test_bad_usage_exits_with_2(arguments):
    outcome = run(*arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert "Usage:" in outcome.err


def test_every_command_that_takes_a_tokenizer_or_documents_has_the_same_flags():
    helps = {name: run(name, "-h").out for name in NAMES}
    for flag in ("--revision", "--subfolder"):
        assert {name for name in NAMES if flag not in helps[name]} == {"train", "verify"}
    assert {name for name in NAMES if "--pattern" not in helps[name]} == {"verify"}
    for flag in ("--input-format", "--field", "--lines", "--on-error", "--split", "--exclude"):
        lacking = {name for name in NAMES if flag not in helps[name]}
        assert lacking == {"convert", "decode", "info", "verify"}
    assert {name for name in NAMES if "--encoding" not in helps[name]} == lacking - {"decode"}


def test_the_flags_reach_the_tokenizer(tmp_path):
    tokens = [*(bytes([byte]) for byte in range(256)), b"ab"]
    ranks = b"".join(b"%s %d\n" % (b64encode(token), rank) for rank, token in enumerate(tokens))
    write(tmp_path / "inner/my.tiktoken", ranks)
    command = ["encode", tmp_path, "--subfolder", "inner", "--pattern"]
    assert run(*command, r"\w+", stdin="ab").out == "256\n"
    assert run(*command, r"\w", stdin="ab").out == "97 98\n"


def test_a_field_is_never_ignored(tmp_path):
    row = '{"body": "abc"}\n'
    assert run("count", "bytes", "--field", "body", stdin=row).out == "5\n"
    command = ["count", "bytes", write(tmp_path / "rows.dat", "body\nabc\n"), "--field", "body"]
    outcome = run(*command)
    assert (outcome.status, "--input-format" in outcome.err) == (2, True)
    assert run(*command, "--input-format", "csv").out.startswith("5 ")


def test_bad_input_exits_with_1_and_one_safe_line():
    outcome = run("count", data_path("hub/gpt2"), "absent\x1bc.txt")
    assert outcome == (1, "", "tokenloom: absent\\x1bc.txt: no such file or folder\n")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", ["closed pipe", "interrupt"])
def test_being_stopped_is_quiet(tmp_path, stop):
    path = write(tmp_path / "a.txt", "some words " * 500_000)
    with subprocess.Popen(
        [*COMMAND, "encode", data_path("hub/gpt2"), path],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        assert process.stdout.read(5) == b"11246"
        if stop == "interrupt":
            process.send_signal(signal.SIGINT)
        else:
            process.stdout.close()
        assert process.wait(60) == (130 if stop == "interrupt" else 1)
        assert process.stderr.read() == b""
