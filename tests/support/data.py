"""Real vocabularies, real text and reference libraries, for the tests.

Whatever is missing skips the test with the reason, but fails it when CI is set.
"""

import importlib
import json
import os
from functools import cache
from pathlib import Path

import pytest

from tools import get_data

CHECKOUT = Path(__file__).resolve().parents[2]
CORPORA = ("english", "code", "multilingual", "cjk")
JSON_MODELS = (
    *(f"hub/{name}" for name in get_data.HUB if name != "wav2vec2"),
    *(f"copies/{name}" for name in get_data.COPIES),
)


def missing(reason):
    """Skip the test or module that needs something this machine lacks; in CI, fail it."""
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason, allow_module_level=True)


@cache
def _why_unavailable(files):
    # Cached, so that a download that fails is tried once and not for every test.
    source = next(source for source in get_data.sources() if source.files == files)
    try:
        get_data.fetch(source, get_data.default_root())
    except get_data.UnavailableError as error:
        return str(error)
    return None


def data_path(name):
    """A file or folder of the test data, such as "hub/gpt2", fetched on first need."""
    sources = get_data.sources_of(name)
    if not sources:
        raise ValueError(f"tools/get_data.py knows no {name}")
    for source in sources:
        if reason := _why_unavailable(source.files):
            missing(f"no {name}: {reason}")
    return get_data.default_root() / name


def shared_path(name):
    """A file that is kept outside the repository, in $TOKENLOOM_SHARED or else ../shared."""
    path = Path(os.environ.get("TOKENLOOM_SHARED") or CHECKOUT.parent / "shared") / name
    if not path.exists():
        missing(f"no {path}")
    return path


def need(module):
    """Import a reference library or an optional dependency."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        reason = f"cannot import {module}: {error}"
    return missing(reason)


@cache
def _sample(corpus, documents, characters):
    with data_path(f"text/{corpus}.jsonl").open("rb") as file:
        lines = file.readlines()
    count = min(documents, len(lines))
    chosen = (lines[index * len(lines) // count] for index in range(count))
    return tuple(json.loads(line)["text"][:characters] for line in chosen)


def sample(corpus, documents=50, characters=2000):
    """Documents spread evenly over a corpus, each cut to `characters` (None keeps them whole)."""
    return list(_sample(corpus, documents, characters))
