import subprocess
import sys

import pytest

HEAVY = ("torch", "transformers", "spacy", "tokenizers", "tiktoken")


def run_without(modules, code):
    """A module that is None in `sys.modules` cannot be imported."""
    script = f"import sys; sys.modules.update(dict.fromkeys({modules!r})); {code}"
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("name", "extra"),
    [
        ("SentencePieceBPETokenizer", "torch"),
        ("spacy", "spacy"),
        ("tokenizers", "tokenizers"),
        ("transformers", "transformers"),
    ],
)
def test_a_missing_extra_says_what_to_install(name, extra):
    done = run_without([extra], f"from tokenloom.compat import {name}")
    assert f"pip install 'tokenloom[{extra}]'" in done.stderr.splitlines()[-1]


def test_the_others_need_no_extra():
    code = "from tokenloom.compat import ByteTokenizer as B, tiktoken; print(B().encode('H'))"
    assert run_without(HEAVY, code).stdout == "[1, 72, 2]\n"
