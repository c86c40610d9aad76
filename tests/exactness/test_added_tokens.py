from random import Random

import pytest

from tests.exactness.quirks import encoded, offsets, real, spelling, tokens
from tests.support.agreement import Pair, engine
from tests.support.random_stages import metaspace, replace, stage
from tests.support.random_tokenizers import added_token

PREPEND = stage("Prepend", prepend="▁")


def test_raw_tokens_are_found_before_normalized_ones():
    assert encoded(real("hub/modernbert"), "a   [MASK]").ids[1:-1] == [66, 50284]
    added = [added_token("ab", normalized=True), added_token("bc")]
    assert tokens(spelling("abc", added_tokens=added), "abc") == ["a", "bc"]


def test_the_leftmost_token_wins_and_then_the_longest():
    pair = spelling("abcd", added_tokens=[*map(added_token, ["ab", "abc", "bcdd"])])
    assert tokens(pair, "abcdd") == ["abc", "d", "d"]


def test_the_content_of_a_normalized_token_is_normalized():
    added = [added_token("<x>", normalized=True, special=True)]
    pair = spelling("▁a<x>", normalizer=PREPEND, added_tokens=added)
    assert tokens(pair, "<x>") == ["<x>"]
    assert tokens(pair, "a<x>") == [*"▁a<x>"]
    assert pair.ours.decode(pair.ours.encode("<x>")) == "<x>"


def test_single_word_tests_unicode_word_characters():
    pair = spelling("ab_é-", added_tokens=[added_token("ab", single_word=True)])
    assert tokens(pair, "-ab-") == ["-", "ab", "-"]
    assert tokens(pair, "_ab") == [*"_ab"]
    assert tokens(pair, "abé") == [*"abé"]


def test_a_rejected_match_hides_shorter_tokens():
    added = [added_token("abc", single_word=True), added_token("ab")]
    assert tokens(spelling("abcd", added_tokens=added), "abcd") == [*"abcd"]


def test_a_special_token_taken_as_text_hides_the_tokens_inside_it():
    pair = spelling("<ab>", added_tokens=[added_token("<ab>", special=True), added_token("ab")])
    ids = pair.ours.encode("<ab>ab", parse_special=False)
    assert ids == pair.reference.encode("<ab>ab", parse_special=False).ids
    assert [*map(pair.ours.id_to_token, ids)] == [*"<ab>", "ab"]


def test_stripping_takes_all_unicode_white_space_into_the_span():
    pair = spelling("a", added_tokens=[added_token("<x>", lstrip=True, rstrip=True)])
    assert offsets(pair, "a \u3000<x>\n\x85a") == [(0, 1), (1, 8), (8, 9)]


def test_matching_ignores_what_rstrip_took():
    pair = spelling("a", added_tokens=[added_token("<x>", rstrip=True), added_token(" y")])
    assert offsets(pair, "<x> y") == [(0, 4), (3, 5)]


def test_the_ids_written_in_the_file_are_ignored():
    pair = spelling("ab", added_tokens=[added_token("<x>", 60000), added_token("b", 70000)])
    assert encoded(pair, "<x>b").ids == [3, 2]


def test_each_gap_is_normalized_and_prefixed_alone():
    for parts in ({"normalizer": PREPEND}, {"pre_tokenizer": metaspace()}):
        pair = spelling("▁a", added_tokens=[added_token("<s>")], **parts)
        assert tokens(pair, "a<s>a") == ["▁", "a", "<s>", "▁", "a"]


def test_added_tokens_can_be_common_text():
    assert tokens(real("hub/modernbert"), "a    b")[1:-1] == ["a", "    ", "b"]
    assert tokens(real("copies/gemma3"), "a\n\n\n\t\tb")[1:] == ["a", "\n\n\n", "\t\t", "b"]


def test_plain_text_does_not_leak_a_special_piece_as_the_reference_does():
    pair = real("hub/t5")
    end = pair.ours.token_to_id("</s>")
    assert end in pair.reference.encode("a</s>", add_special=False, parse_special=False).ids
    assert end not in pair.ours.encode("a</s>", add_special=False, parse_special=False)


@pytest.mark.parametrize("window", [None, 1])
@pytest.mark.parametrize("seed", range(12))
def test_the_stages_that_with_tokens_adds_for_a_dummy_prefix(seed, window):
    rng = Random(seed)
    marking = stage("Sequence", normalizers=[stage("Prepend", prepend="▁"), replace(" ", "▁")])
    words = stage("Sequence", pretokenizers=[stage("WhitespaceSplit"), metaspace()])
    parts = [{"normalizer": marking}, {"pre_tokenizer": metaspace()}, {"pre_tokenizer": words}]

    def text(longest):
        return "".join(rng.choices("aab. ▁\né", k=rng.randint(1, longest)))

    old = spelling("ab.▁\né", **parts[seed % 3]).ours
    with engine(window=window):
        new = old.with_tokens([text(3) + "a", "b" + text(3)], special=seed % 2 == 1)
        Pair(new.with_tokens([" " + text(2) + "é"]).to_json()).check([text(12) for _ in range(200)])
