import json

import pytest

from tests.support.data import data_path, need
from tests.support.samples import small_json
from tokenloom import spec
from tokenloom.errors import FormatError, UnsupportedError
from tokenloom.formats.huggingface import read
from tokenloom.spec import serialization

GOOD = json.dumps(small_json()).encode()


def read_json(file, **options):
    return read(json.dumps(file).encode(), "some.json", **options)


def with_model(**fields):
    return json.dumps({"model": small_json()["model"] | fields}).encode()


def with_parts(**parts):
    return json.dumps(small_json(**parts)).encode()


def template(*single):
    return {"type": "TemplateProcessing", "single": single, "pair": [], "special_tokens": {}}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (GOOD[:-20], "cut off"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git-lfs pointer"),
        (b"<!DOCTYPE html><html>", "web page"),
        (GOOD.decode().encode("utf-16"), "UTF-16"),
        (b"{}", 'no "model"'),
        (b"[1]", "Expected `object`"),
        (b'{"decoder":' + b'{"a":' * 100_000, "nested too deeply"),
        (GOOD.replace(b"<end>", b"\xff"), "not valid UTF-8"),
        (GOOD.replace(b"<end>", rb"\ud800"), "malformed"),
        (with_model(merges=[["a", "c"]]), "merge 1 names 'c'"),
        (with_model(merges=["a b", "b a"]), "merge 2 makes 'ba'"),
        (with_model(merges=["ab"]), "not two tokens"),
        (with_model(merges=[["a"]]), "merges: expected ','"),
        (with_model(vocab={"a": 0, "b": 0}), "duplicate id"),
        (with_model(vocab={"a": 4e9}), "'a' has the id 4000000000"),
        (with_model(vocab={"a": -1}), "has the id -1"),
        (with_model(vocab={"a": 0.5}), "has the id 0.5"),
        (with_model(dropout=2), "dropout is 2"),
        (with_model(type="Unigram", vocab=[["a", 0]], unk_id=1), "unk_id is 1"),
        (b'{"model": {}}', 'no "vocab"'),
        (with_parts(normalizer={"type": "Prepend"}), "normalizer Prepend: .*prepend"),
        (
            with_parts(pre_tokenizer={"type": "Metaspace", "replacement": ""}),
            "length >= 1.*replacement",
        ),
        (with_parts(pre_tokenizer={"type": "FixedLength", "length": 0}), ">= 1.*length"),
        (with_parts(post_processor=template({"SpecialToken": {"id": "x", "type_id": 0}})), "'x'"),
        (with_parts(post_processor=template({"Sequence": {"id": "B", "type_id": 0}})), "second"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_the_cause(data, message):
    with pytest.raises(FormatError, match=f"^some.json: .*{message}"):
        read(data, "some.json")


@pytest.mark.parametrize(
    "part", ["model", "normalizer", "pre_tokenizer", "post_processor", "decoder"]
)
def test_an_unknown_component_is_refused_by_name(part):
    with pytest.raises(UnsupportedError, match=r"some\.json: .*'Novel' is unknown"):
        read_json(small_json(**{part: {"type": "Novel"}}))


@pytest.mark.parametrize(
    "data", [with_model(type=None), with_model(merges=["#version: 0.2", "a b"])]
)
def test_other_spellings_of_a_file_change_nothing(data):
    assert serialization.dumps(read(data, "")) == serialization.dumps(read(GOOD, ""))


def test_old_stages():
    old = {"type": "Metaspace", "replacement": "▁", "add_prefix_space": False}
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    sequence = {"type": "Sequence", "pretokenizers": [old, byte_level]}
    found = read_json(small_json(pre_tokenizer=sequence, normalizer={"prepend": "x"}))
    assert found.pre_tokenizers == (spec.Metaspace("▁", "never"), spec.ByteLevel(False, True))
    assert found.normalizers == (spec.Prepend("x"),)


def test_added_tokens_get_the_ids_that_tokenizers_gives():
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized", "special"], False)
    added = [{"id": 60000, "content": text} | flags for text in ["x", "ab", "", "y", "x"]]
    file = small_json(added_tokens=added)
    reference = need("tokenizers").Tokenizer.from_str(json.dumps(file))
    expected = {id: token.content for id, token in reference.get_added_tokens_decoder().items()}
    assert {token.id: token.content for token in read_json(file).added_tokens} == expected


def test_scores_are_read_as_tokenizers_reads_them_unless_exact():
    path = data_path("hub/t5/tokenizer.json")
    theirs = need("tokenizers").Tokenizer.from_file(str(path)).to_str()
    for text, exact in [(theirs, False), (path.read_bytes(), True)]:
        expected = [score for _, score in json.loads(text)["model"]["vocab"]]
        assert read(path.read_bytes(), "", exact_scores=exact).model.scores.tolist() == expected
