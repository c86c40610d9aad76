import json

import numpy as np
import pytest
from msgspec.structs import replace

from tests.support.data import data_path, need
from tests.support.random_tokenizers import random_tokenizer
from tests.support.samples import assert_same_ids
from tests.support.specs import load_spec
from tokenloom._kernel import Pieces, Strings
from tokenloom.errors import UnsupportedError
from tokenloom.formats.huggingface import read
from tokenloom.formats.huggingface.dialect import translate
from tokenloom.formats.huggingface.scores import format_scores, parse_scores
from tokenloom.formats.huggingface.writer import write
from tokenloom.spec import Pattern, Spec, Split, Unigram, serialization


@pytest.mark.parametrize("model", ["hub/roberta", "hub/bert", "hub/t5", "copies/mistral_v1"])
def test_tokenizers_treats_the_copy_as_the_original(model):
    path = data_path(model) / "tokenizer.json"
    Reference = need("tokenizers").Tokenizer
    original, copy = Reference.from_file(str(path)), Reference.from_str(write(load_spec(path)))

    def results(tokenizer):
        def of(text):
            found = tokenizer.encode(text, text[:9])
            return found.ids, found.type_ids, found.offsets, tokenizer.decode(found.ids)

        return of

    assert_same_ids(results(copy), results(original))
    assert (
        json.loads(copy.to_str())["model"]["vocab"]
        == json.loads(original.to_str())["model"]["vocab"]
    )


def test_random_tokenizers_survive_writing():
    for seed in range(150):
        first = read(random_tokenizer(seed).json.encode(), "")
        written = write(first)
        need("tokenizers").Tokenizer.from_str(written)
        assert serialization.dumps(read(written.encode(), "")) == serialization.dumps(first), seed


def test_a_score_that_no_decimal_gives_is_refused():
    scores = -np.random.default_rng(0).uniform(1, 20, 3000)
    misread = np.count_nonzero(parse_scores(format_scores(scores)) != scores)
    assert 0 < misread < np.count_nonzero(parse_scores([*map(repr, scores.tolist())]) != scores)
    spec = Spec(Unigram(Pieces(Strings(map(str, range(3000)))), scores))
    with pytest.raises(UnsupportedError, match=f"cannot read {misread} of its scores"):
        write(spec)
    assert np.allclose(read(write(spec, allow_inexact=True).encode(), "").model.scores, scores)


@pytest.mark.parametrize(
    ("rust", "oniguruma"),
    [
        (r"\p{N}{1,3}+|\s++$|[$^]\$", r"\p{N}{1,3}|\s++\z|[$^]\$"),
        (r"(?i:a)\p{L}+|\\w", r"(?i:a)\p{L}+|\\w"),
        (r"a{1,3}+b", None),
        (r"(a{1,3}+|c)b", None),
        (r"[\w-]+", None),
        (r"(?s).", None),
    ],
)
def test_patterns_are_translated_or_doubted(rust, oniguruma):
    spec = replace(load_spec("byt5"), pre_tokenizers=(Split(Pattern(rust, "rust")),))
    translated, doubts = translate(spec)
    assert (None if doubts else translated.pre_tokenizers[0].pattern.text) == oniguruma
