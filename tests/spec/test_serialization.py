import pickle
from pathlib import Path

import pytest
from msgspec.structs import replace

import tokenloom
from tests.support.data import data_path
from tests.support.samples import assert_same_ids
from tokenloom.errors import FormatError, UnsupportedError
from tokenloom.spec import AddedToken, Pattern, Prepend, Replace, Slot, Template, serialization
from tokenloom.spec.vocabulary import named_tokens

VERSION_1 = Path(__file__).with_name("pickled_v1.bin").read_bytes()


@pytest.mark.parametrize(
    "name", ["hub/t5/spiece.model", "native/mistral-v3.model", "native/p50k_base.tiktoken"]
)
def test_every_dialect_survives(name):
    original = tokenloom.load(data_path(name))
    assert_same_ids(pickle.loads(pickle.dumps(original)).encode, original.encode)


def test_version_1_stays_readable():
    spec = serialization.loads(VERSION_1)
    assert spec.model.pieces.texts() == ["<unk>", "▁", None, "a", "▁a"]
    assert spec.model.merges.tolist() == [[1, 3, 4]]
    assert spec.normalizers == (Prepend("▁"), Replace(Pattern(" ", "literal"), "▁"))
    assert spec.added_tokens == (AddedToken(5, "</s>", special=True),)
    assert spec.settings.eos_ids == (5,)


def test_version_1_names_the_tokens_of_its_ids():
    assert named_tokens(serialization.loads(VERSION_1))["eos_token"] == "</s>"


def test_version_2_stays_readable():
    spec = serialization.loads(Path(__file__).with_name("pickled_v2.bin").read_bytes())
    assert named_tokens(spec) == {"eos_token": "</s>", "mask_token": "<end>"}
    assert spec.settings.other_config == '{"processor_class":"Some"}'


def test_damage_is_noticed():
    for at in range(9, len(VERSION_1), 5):
        flipped = VERSION_1[:at] + bytes([VERSION_1[at] ^ 1]) + VERSION_1[at + 1 :]
        for data in (VERSION_1[:at], flipped):
            with pytest.raises(FormatError, match="pickled tokenizer"):
                serialization.loads(data)


def test_a_newer_version_is_refused():
    with pytest.raises(UnsupportedError, match="version 9 needs a newer tokenloom"):
        serialization.loads(VERSION_1[:9] + b"\x09" + VERSION_1[10:])


@pytest.mark.parametrize(
    "change",
    [
        lambda spec: replace(spec, added_tokens=(AddedToken(-1, "a"),)),
        lambda spec: replace(spec, template=Template(pair=(Slot("A", -1),))),
        lambda spec: replace(spec, model=replace(spec.model, merges=spec.model.merges + 9)),
        lambda spec: replace(spec, model=replace(spec.model, merges=spec.model.merges[0])),
        lambda spec: replace(spec, model=replace(spec.model, merges=(",", [0], b""))),
    ],
)
def test_nonsense_with_the_right_checksum(change):
    with pytest.raises(FormatError, match="pickled tokenizer: it is damaged"):
        serialization.loads(serialization.dumps(change(serialization.loads(VERSION_1))))
