"""The interpreter is the definition, so it is itself held against the reference."""

import json

import pytest

from tests.exactness.quirks import bpe, made
from tests.support.agreement import UNSPELLABLE, Pair, outcome
from tests.support.data import data_path, sample
from tests.support.interpreter import UndefinedError
from tests.support.random_tokenizers import random_tokenizer


def check(pair, text):
    """Says what it could compare."""
    try:
        expected = outcome(pair.reference.encode, text)
    except UndefinedError:
        with pytest.raises(UndefinedError):
            pair.interpreter.encode(text)
        return "errors"
    defined = outcome(pair.interpreter.encode, text)
    if UNSPELLABLE in (defined, expected):
        assert defined == expected, ascii(text)
        return "errors"
    assert (defined.ids, defined.word_ids) == (expected.ids, expected.word_ids), ascii(text)
    if "spelled affix" in defined.notes:
        return "ids"
    # A deleted character must explain all of any difference in the offsets.
    if "deleted" in defined.notes:
        defined = pair.interpreter.encode(text, shifting=True)
    assert defined.offsets == expected.offsets, ascii(text)
    return "offsets"


@pytest.mark.parametrize("first_seed", range(0, 300, 50))
def test_random_tokenizers(first_seed):
    compared = []
    for seed in range(first_seed, first_seed + 50):
        random = random_tokenizer(seed)
        pair = Pair(random.json)
        compared += [check(pair, text) for text in random.texts(6)]
    assert compared.count("offsets") >= 0.9 * 50 * 6


@pytest.mark.parametrize("model", ["hub/roberta", "hub/bert", "hub/t5", "copies/mistral_v1"])
def test_real_files(model):
    pair = Pair(data_path(f"{model}/tokenizer.json").read_text(encoding="utf-8"))
    texts = sample("code", 3, 200) + sample("multilingual", 10, 200) + sample("cjk", 3, 200)
    assert [check(pair, text) for text in texts] == ["offsets"] * 16


def test_offsets_stay_right_after_a_deleted_character():
    pair = made(bpe("ab"))
    assert pair.interpreter.encode("xaxb").offsets == [(1, 2), (3, 4)]
    assert pair.reference.encode("xaxb").offsets == [(0, 1), (1, 2)]
    assert check(pair, "xaxb") == "offsets"


def test_a_pair_that_compares_too_little_fails():
    pair = made(bpe("ab", unk_token="<missing>"))
    assert pair.check(["a", "b"]) == 2
    for texts in ([], ["x"], ["a", "x"]):
        with pytest.raises(AssertionError, match="were compared"):
            pair.check(texts)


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
