import pytest

from tests.exactness.quirks import made, real, spelling, tokens, words
from tests.support.random_stages import byte_level, metaspace, split, stage
from tests.support.random_tokenizers import added_token
from tokenloom.errors import UnsupportedError


def sequence(*stages):
    return stage("Sequence", pretokenizers=stages)


def test_metaspace_prepends_only_where_no_marker_is_but_prepend_always_does():
    assert words(metaspace(), " a") == words(metaspace(), "a") == ["▁a"]
    pair = spelling("▁a", normalizer=stage("Prepend", prepend="▁"))
    assert tokens(pair, "▁a") == [*"▁▁a"]


def test_first_means_the_start_of_the_original_text():
    pair = spelling(
        "▁a",
        pre_tokenizer=metaspace("first"),
        normalizer=stage("Strip", strip_left=True, strip_right=True),
        added_tokens=[added_token("<s>")],
    )
    assert tokens(pair, "a") == ["▁", "a"]
    assert tokens(pair, "<s>a") == ["<s>", "a"]
    assert tokens(pair, " a") == ["a"]


def test_metaspace_splits_unless_told_not_to():
    assert words(stage("Metaspace", replacement="▁"), "a b") == ["▁a", "▁b"]
    assert words(metaspace(split=False), "a b") == ["▁a▁b"]


def test_the_prefix_space_goes_before_every_piece_that_lacks_a_plain_space():
    stages = sequence(split(","), byte_level(add_prefix_space=True, use_regex=False))
    assert words(stages, "a, b,\nc") == ["Ġa", "Ġ,", "Ġb", "Ġ,", "ĠĊc"]


def test_unmatched_text_survives_a_split():
    assert words(split(r"\d+"), "a12b") == ["a", "12", "b"]


def test_lookahead_stops_at_the_edge_of_a_piece():
    assert words(split(r" +(?!\S)"), "a  1") == ["a", " ", " 1"]
    assert words(sequence(split("1"), split(r" +(?!\S)")), "a  1") == ["a", "  ", "1"]


def test_a_split_never_sees_the_spaces_that_a_normalizer_replaced():
    assert tokens(real("copies/gemma3"), "> </")[1:] == [">▁</"]


@pytest.mark.parametrize(
    ("behavior", "plain", "inverted"),
    [
        ("Isolated", "a - - b", "a - - b"),
        ("Removed", "a b", "- -"),
        ("Contiguous", "a -- b", "a -- b"),
        ("MergedWithPrevious", "a- - b", "a - -b"),
        ("MergedWithNext", "a - -b", "a- - b"),
    ],
)
def test_the_five_behaviors(behavior, plain, inverted):
    assert words(split("-", behavior), "a--b") == plain.split()
    assert words(split("-", behavior, invert=True), "a--b") == inverted.split()


def test_the_first_alternative_wins_and_not_the_longest():
    assert words(split("a|ab"), "abc") == ["a", "bc"]


def test_case_is_folded_by_unicode():
    assert words(split("(?i:'s)"), "a'ſb") == ["a", "'ſ", "b"]


def test_a_plus_after_braces_repeats_the_repeat():
    assert words(split(r"\p{N}{1,3}+"), "1234567") == ["1234567"]


def test_a_separator_control_is_no_white_space():
    assert words(split(r"\s", "Removed"), "a\x1cb\x85c") == ["a\x1cb", "c"]


def test_the_two_engines_disagree_on_word_characters():
    assert words(split(r"\w+"), "a²\u200db") == ["a²", "\u200d", "b"]
    assert words(stage("Whitespace"), "a²\u200db") == ["a", "²", "\u200db"]


def test_regex_classes_are_those_of_unicode_16():
    assert words(split(r"\p{L}+"), "a\u1c89a\u088fa") == ["a\u1c89a", "\u088f", "a"]


def test_bert_punctuation_is_that_of_unicode_8():
    assert words(stage("BertPreTokenizer"), "a\u2e42a\u2e43a") == ["a", "\u2e42", "a\u2e43a"]


def test_a_pattern_that_cannot_be_run_is_refused():
    model = stage("WordLevel", vocab={"?": 0}, unk_token="?")
    with pytest.raises(UnsupportedError, match="conditional"):
        made(model, pre_tokenizer=split("(a)?(?(1)b|c)")).ours.encode("aa")
