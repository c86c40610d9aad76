import re
from random import Random

import pytest

import tokenloom
from tests.support.data import data_path, sample
from tests.support.random_text import nasty_texts
from tests.training.support import mixed, reference_ids
from tokenloom.errors import InputError

CYRILLIC = re.compile("[\u0400-\u052f\u1c80-\u1c8f\u1d2b\u1d78\u2de0-\u2dff\ua640-\ua69f]")


@pytest.mark.parametrize("name", ["hub/gpt2", "copies/mistral_v1", "hub/t5", "hub/bert"])
def test_text_in_other_scripts_keeps_its_ids(name):
    old = tokenloom.load(data_path(name))
    texts = sample("multilingual", 150)
    russian = [text for text in texts if len(CYRILLIC.findall(text)) > 100]
    new = old.extend(texts, count=200, scripts=["cyrillic"])
    assert new.vocab_size == old.vocab_size + 200
    others = [*texts, *mixed(), *nasty_texts(Random(1), 200)]
    others = [text for text in others if not CYRILLIC.search(text)]
    assert new.encode_batch(others).tolist() == old.encode_batch(others).tolist()
    assert (
        old.extend(texts, count=200).encode_batch(others).tolist()
        != old.encode_batch(others).tolist()
    )
    ids = new.encode_batch(russian)
    assert (ids.ids >= old.vocab_size).mean() > 0.1
    assert ids.tolist() == reference_ids(new, russian)


def test_a_letter_of_three_bytes_is_reached_through_its_first_two():
    old = tokenloom.train(["ab"] * 2, vocab_size=257)
    with pytest.warns(UserWarning, match="and these scripts"):
        new = old.extend(["ሀለ € ሀለ"] * 9, count=50, scripts=["Ethiopic"])
    assert (new.count("ሀለ"), new.encode(" € ")) == (1, old.encode(" € "))


@pytest.mark.parametrize("scripts", [["Klingon"], ["Lu"], ["Common"], []])
def test_only_scripts_are_taken(scripts):
    with pytest.raises(InputError, match="scripts"):
        tokenloom.load("bytes").extend(["text"], count=1, scripts=scripts)
