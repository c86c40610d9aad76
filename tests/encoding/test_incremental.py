import random

import pytest

import tokenloom
from tests.support.data import CORPORA, JSON_MODELS, data_path, sample
from tokenloom.encoding.incremental import count_part, cut_blocks, encode_part
from tokenloom.tokenizer import core_of


def blocks_of(data, rng):
    at = 0
    while at < len(data):
        size = rng.choice([1, 7, 700, 5000])
        yield data[at : at + size]
        at += size


@pytest.mark.parametrize("model", [*JSON_MODELS, "native/mistral-v1.model"])
def test_parts_stay_small_and_their_ids_join_to_the_whole(model):
    tok = tokenloom.load(data_path(model))
    special = next(iter(tok.special_tokens))
    for corpus in CORPORA:
        text = special.join(sample(corpus, documents=40))
        parts = list(cut_blocks(core_of(tok), blocks_of(text.encode(), random.Random(1))))
        assert max(len(part.data) for part in parts) < 20_000
        for parse in (True, False):
            expected = tok.encode(text, parse_special=parse)
            ids = [
                id for part in parts for id in encode_part(core_of(tok), part, parse_special=parse)
            ]
            assert ids == expected
            assert sum(
                count_part(core_of(tok), part, parse_special=parse) for part in parts
            ) == len(ids)


def test_an_empty_document_is_one_part_with_the_template():
    tok = tokenloom.load(data_path("hub/bert"))
    (part,) = cut_blocks(core_of(tok), [])
    assert encode_part(core_of(tok), part).tolist() == [101, 102]


def test_a_stretch_with_no_safe_cut_is_held_whole():
    tok = tokenloom.load(data_path("hub/gpt2"))
    (part,) = cut_blocks(core_of(tok), [b"a" * 5000] * 5)
    assert part.data == b"a" * 25_000
