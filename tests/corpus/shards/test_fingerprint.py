import pickle

import numpy as np
import pytest
from msgspec.structs import replace

from tests.support.corpus import tokenizer
from tokenloom import Tokenizer, spec
from tokenloom._kernel import Pieces, Strings
from tokenloom.corpus.shards.fingerprint import fingerprint


def changed(**fields):
    return Tokenizer(replace(tokenizer()._spec, **fields))


def test_it_stays_what_manifests_hold():
    """If a released fingerprint has to change, `RULES` must go up."""
    pieces = Pieces(Strings([b"a", b"b", b"ab"]), np.array([0, 1, 2]))
    models = {
        "336cd9b3708a4bd3cc1ecafb43e90e07": spec.BPE(
            pieces, np.array([[0, 1, 2]], np.uint32), fuse_unk=True
        ),
        "a66ca47f9c237608ac1626eac934808f": spec.Unigram(pieces, np.array([-1.0, -2.0, -2.5])),
    }
    stages = {
        "normalizers": (spec.NormalForm("NFC"), spec.Lowercase()),
        "pre_tokenizers": (spec.Split(spec.Pattern("b+")),),
        "added_tokens": (spec.AddedToken(3, "<s>", special=True),),
    }
    for recorded, model in models.items():
        assert fingerprint(Tokenizer(spec.Spec(model, **stages))) == recorded


@pytest.mark.parametrize("model", ["hub/gpt2", "hub/bert", "hub/t5", "native/mistral-v1.model"])
def test_a_pickled_tokenizer_keeps_it(model):
    tok = tokenizer(model)
    assert fingerprint(pickle.loads(pickle.dumps(tok))) == fingerprint(tok)


def test_what_decides_no_id_plays_no_part():
    model = replace(tokenizer()._spec.model, dropout=0.1)
    settings = spec.Settings(eos_ids=(7, 50256), pad_id=3, model_max_length=9, named_tokens=())
    template = spec.Template(single=(spec.Slot(5), spec.Slot("A")))
    other = changed(model=model, settings=settings, template=template, decoders=None)
    assert fingerprint(other) == fingerprint(tokenizer())


def test_a_new_field_counts_only_where_it_is_set():
    class Later(spec.AddedToken, frozen=True):
        later: bool = False

    def with_field(**field):
        return changed(added_tokens=(Later(50256, "<|endoftext|>", True, **field),))

    today = changed(added_tokens=(spec.AddedToken(50256, "<|endoftext|>", True),))
    assert fingerprint(today) == fingerprint(with_field()) != fingerprint(with_field(later=True))


def test_each_part_that_decides_ids_counts():
    old = tokenizer()._spec
    models = [
        replace(old.model, merges=old.model.merges[:-1]),
        replace(old.model, ignore_merges=True),
    ]
    others = [
        tokenizer(),
        tokenizer("hub/roberta"),
        tokenizer().with_tokens(["Quillet"]),
        tokenizer().with_tokens(["Quillet"], special=True),
        changed(normalizers=(spec.Lowercase(),)),
        changed(normalizers=(spec.StripAccents(),)),
        changed(pre_tokenizers=(spec.ByteLevel(add_prefix_space=True, use_regex=True),)),
        *(changed(model=model) for model in models),
    ]
    assert len(set(map(fingerprint, others))) == len(others)
