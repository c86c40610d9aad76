"""The interpreter is the definition, so it is itself held against the reference."""

import json

import pytest

from tests.support.agreement import UNSPELLABLE, Pair, outcome
from tests.support.data import data_path, sample
from tests.support.interpreter import UndefinedError
from tests.support.random_tokenizers import random_tokenizer


def check(pair, text):
    try:
        expected = outcome(pair.reference.encode, text)
    except UndefinedError:
        with pytest.raises(UndefinedError):
            pair.interpreter.encode(text)
        return
    defined = outcome(pair.interpreter.encode, text)
    if defined != UNSPELLABLE and defined.notes:
        defined = defined._replace(offsets=expected.offsets, notes=frozenset())
    assert defined == expected, ascii(text)


@pytest.mark.parametrize("first_seed", range(0, 300, 50))
def test_random_tokenizers(first_seed):
    for seed in range(first_seed, first_seed + 50):
        made = random_tokenizer(seed)
        pair = Pair(made.json)
        for text in made.texts(6):
            check(pair, text)


@pytest.mark.parametrize("model", ["hub/roberta", "hub/bert", "hub/t5", "copies/mistral_v1"])
def test_real_files(model):
    pair = Pair(data_path(f"{model}/tokenizer.json").read_text(encoding="utf-8"))
    for text in sample("code", 3, 200) + sample("multilingual", 10, 200) + sample("cjk", 3, 200):
        check(pair, text)


def test_random_tokenizers_use_every_component():
    found = {role: set() for role in ("normalizer", "pre_tokenizer", "model", "post_processor")}
    found["decoder"] = set()

    def collect(role, stage):
        found[role].add(stage["type"])
        if stage["type"] == "Sequence":
            (inner,) = (value for value in stage.values() if isinstance(value, list))
            for part in inner:
                collect(role, part)

    for seed in range(300):
        file = json.loads(random_tokenizer(seed).json)
        for role in found:
            if file[role]:
                collect(role, file[role])
    assert [len(types) for types in found.values()] == [14, 12, 4, 5, 10]
