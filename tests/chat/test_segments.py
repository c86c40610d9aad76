from random import Random

import pytest

import tokenloom
from tests.support.data import data_path, sample

MODELS = ["copies/qwen3", "copies/deepseek_v3", "copies/mistral_v1", "native/mistral-v3.model"]


@pytest.mark.parametrize("name", MODELS)
def test_segments_are_one_text_whose_control_tokens_need_trust(name):
    tok, random = tokenloom.load(data_path(name)), Random(1)
    end = tok.id_to_token(tok.eos_id)
    for text in sample("multilingual", 20, 300):
        cuts = sorted(random.choices(range(len(text)), k=4))
        parts = [text[start:stop] for start, stop in zip([0, *cuts], [*cuts, None], strict=True)]
        segments = [(part, random.random() < 0.5) for part in parts]
        segments.insert(2, (end, True))
        whole = "".join(part for part, _ in segments)
        assert tok.encode_segments(segments) == tok.encode(whole, add_special=False)
    plain = tok.encode(f"a{end}", add_special=False, parse_special=False)
    assert tok.encode_segments([("a", True), (end, False)]) == plain
    assert tok.encode_segments([("a" + end[:2], True), (end[2:], False)]) == plain
    assert tok.encode_segments([("a" + end[:2], True), (end[2:], True)])[-1] == tok.eos_id
    assert tok.encode_segments([]) == tok.encode_segments([("", True)]) == []


@pytest.mark.parametrize(
    ("path", "tag"),
    [("copies/deepseek_v3/tokenizer.json", "<｜User｜>"), ("copies/qwen3", "<think>")],
)
def test_a_tag_that_is_not_special_needs_trust_too(path, tag):
    tok = tokenloom.load(data_path(path))
    ids = tok.encode_segments([(tag, True), (f"Hi{tag}", False)])
    assert (ids[0], ids.count(tok.vocab[tag])) == (tok.vocab[tag], 1)
    assert tok.decode(ids) == f"{tag}Hi{tag}"


def test_ordinary_added_tokens_need_no_trust():
    tok, text = tokenloom.load(data_path("copies/gemma3")), "<table>\n\n\n<b>a</b>"
    assert tok.encode_segments([(text, False)]) == tok.encode(text, add_special=False)


@pytest.mark.parametrize(
    ("segments", "message"),
    [
        ("ab", "must be .* pairs, not str"),
        ([("a", True), "ab"], r"segments\[1\] must be a pair"),
        ([(b"a", True)], r"segments\[0\] must be a pair"),
        ([("a", "false")], r"segments\[0\]\[1\] must be True or False"),
    ],
)
def test_bad_segments(segments, message):
    with pytest.raises(TypeError, match=message):
        tokenloom.load("bytes").encode_segments(segments)
