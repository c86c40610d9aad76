import json
import random
from random import Random

import pytest

from tests.exactness.quirks import bpe, encoded, made, numbered, offsets, real, tokens, unigram
from tests.support.data import need
from tests.support.interpreter import UnspellableError
from tests.support.random_stages import stage
from tokenloom.errors import InputError


def test_the_lowest_rank_merges_first_and_then_the_leftmost():
    pair = made(bpe(["a", "b", "aa", "ab"], ["a b", "a a"]))
    assert tokens(pair, "aab") == ["a", "ab"]
    assert tokens(pair, "aaa") == ["aa", "a"]


def test_a_repeated_merge_keeps_its_last_rank():
    assert tokens(made(bpe(["a", "b", "aa", "ab"], ["a b", "a a", "a b"])), "aab") == ["aa", "b"]


def test_merges_happen_one_at_a_time():
    assert tokens(made(bpe(["a", "aa", "aaa"], ["aa a", "a a"])), "aaaa") == ["aaa", "a"]


def test_only_ignore_merges_gives_a_piece_that_merges_cannot_reach():
    assert tokens(made(bpe(["a", "b", "ab"])), "ab") == ["a", "b"]
    assert tokens(made(bpe(["a", "b", "ab"], ignore_merges=True)), "ab") == ["ab"]
    assert tokens(made(bpe(["a", "b", "ab"], ignore_merges=True)), "aba") == [*"aba"]


def test_every_llama_3_token_alone_whatever_the_order_of_its_merges():
    pair = real("copies/llama3_1")
    texts = pair.ours.decode_batch([[id] for id in range(100_000, 128_000)])
    texts += [text + text for text in texts[::7]]
    expected = pair.reference.encode_batch(texts)
    assert pair.ours.encode_batch(texts).tolist() == [row.ids for row in expected]


def test_merges_of_any_rank_may_take_bytes_from_a_neighbouring_character():
    characters = "a дж中丮😀"
    byte_level = need("tokenizers").pre_tokenizers.ByteLevel(
        add_prefix_space=False, use_regex=False
    )
    splitting = stage("ByteLevel", add_prefix_space=False, trim_offsets=False, use_regex=False)
    for seed in range(150):
        rng = random.Random(seed)
        texts = ["".join(rng.choices(characters, k=rng.randint(1, 8))) for _ in range(60)]
        merges = []
        for text in texts[:12]:
            symbols = list(byte_level.pre_tokenize_str(text[:3])[0][0])
            while len(symbols) > 1:
                at = rng.randrange(len(symbols) - 1)
                merges.append(" ".join(symbols[at : at + 2]))
                symbols[at : at + 2] = [symbols[at] + symbols[at + 1]]
        if seed % 2:
            rng.shuffle(merges)
        merged = dict.fromkeys(merge.replace(" ", "") for merge in merges)
        model = bpe([*sorted(byte_level.alphabet()), *merged], list(dict.fromkeys(merges)))
        made(model, pre_tokenizer=splitting).check(texts)


def test_byte_fallback_needs_every_byte_of_a_character_and_comes_before_merging():
    pieces = ["?", "<0xC3>", "<0xA9>", "<0xC3><0xA9>"]
    pair = made(bpe(pieces, ["<0xC3> <0xA9>"], unk_token="?", byte_fallback=True))
    assert tokens(pair, "é") == ["<0xC3><0xA9>"]
    assert tokens(pair, "è") == ["?"]


def test_a_waiting_unknown_token_follows_later_fallback_bytes_and_fuses_across_them():
    for fuse, count in ((True, 1), (False, 2)):
        pair = made(bpe(["?", "<0x62>"], unk_token="?", byte_fallback=True, fuse_unk=fuse))
        assert tokens(pair, "xbx") == ["<0x62>"] + ["?"] * count


def test_with_no_unknown_token_a_character_is_dropped_and_its_neighbours_merge():
    pair = made(bpe(["a", "b", "c", "ab"], ["a b"]))
    ours, reference = pair.encode("axbc"), pair.reference.encode("axbc")
    assert ours.ids == reference.ids == [3, 2]
    assert reference.offsets == [(0, 2), (2, 3)]
    assert ours.offsets == [(0, 3), (3, 4)]
    assert pair.encode("xcxcx").offsets == [(1, 2), (3, 4)]


def test_unigram_with_no_unknown_token_refuses_what_it_cannot_spell():
    pair = made(stage("Unigram", vocab=[["a", -1.0]], unk_id=None))
    with pytest.raises(UnspellableError):
        pair.reference.encode("ab")
    with pytest.raises(InputError, match="no token for"):
        pair.ours.encode("ab")


def test_affixes_are_attached_before_lookup():
    affixes = {"continuing_subword_prefix": "##", "end_of_word_suffix": "</w>"}
    pair = made(bpe(["a", "##a", "##b</w>", "##ab</w>"], ["##a ##b</w>"], **affixes))
    assert tokens(pair, "aab") == ["a", "##ab</w>"]
    assert tokens(made(bpe("a", **dict.fromkeys(affixes, ""))), "aa") == ["a", "a"]


def test_affixes_are_attached_before_byte_fallback():
    pair = made(bpe(["a", "<0x23>", "<0x62>"], continuing_subword_prefix="#", byte_fallback=True))
    assert pair.ours.encode("ab") == pair.reference.encode("ab").ids == [0, 1, 2]


def test_old_files_omit_the_type_and_use_regex():
    model = {"vocab": numbered(["a", "Ġ", "aĠ", "Ġa"]), "merges": ["a Ġ", "Ġ a"]}
    old = stage("ByteLevel", add_prefix_space=False, trim_offsets=True)
    assert tokens(made(model, pre_tokenizer=old), "a a") == ["a", "Ġa"]


def test_stored_truncation_and_padding_do_not_touch_encode():
    pair = real("hub/mpnet")
    assert json.loads(pair.json)["truncation"]["max_length"] == 128
    assert [len(encoded(pair, "word " * count).ids) for count in (1, 300)] == [3, 302]


def test_a_unigram_tie_goes_to_the_longer_final_token():
    assert tokens(made(unigram({"a": -1.0, "aa": -1.0})), "aaa") == ["a", "aa"]


def test_an_unknown_character_costs_the_lowest_score_less_ten():
    for score, expected in ((-10.5, ["<unk>", "yzz"]), (-9.5, ["xy", "z", "z"])):
        assert tokens(made(unigram({"xy": 0.0, "z": score, "yzz": 0.0})), "xyzz") == expected


def test_runs_of_unknown_characters_fuse_and_their_fallback_bytes_share_the_span():
    assert offsets(made(unigram({"a": -1.0})), "axya") == [(0, 1), (1, 3), (3, 4)]
    pair = made(unigram({"a": -1.0, "<0x78>": -1.0, "<0x79>": -1.0}, byte_fallback=True))
    assert offsets(pair, "axy") == [(0, 1), (1, 3), (1, 3)]


def test_scores_are_rounded_as_the_reference_parses_them():
    texts = [char * count for char in "-=_.*0a!x" for count in range(1, 40)]
    for model in ("hub/t5", "hub/xlmr"):
        real(model).check(texts)


def test_one_failed_position_makes_a_whole_word_unknown():
    model = stage(
        "WordPiece",
        vocab=numbered(["?", "a", "##a"]),
        unk_token="?",
        continuing_subword_prefix="##",
        max_input_chars_per_word=100,
    )
    assert tokens(made(model), "aa") == ["a", "##a"]
    assert tokens(made(model), "aab") == ["?"]


def test_the_word_limit_counts_normalized_characters():
    pair = real("hub/bert")
    assert "[UNK]" not in tokens(pair, "e\u0301" * 100)
    assert tokens(pair, "e" * 101)[1:-1] == ["[UNK]"]
    assert tokens(pair, "한" * 34)[1:-1] == ["[UNK]"]


@pytest.mark.parametrize("model", ["hub/gpt2", "copies/mistral_v1"])
def test_long_words_that_are_merged_in_windows(model):
    random = Random(0)

    def part():
        unit = "".join(random.choices(random.choice(["ACGT", "ab", "theinrs", "éя"]), k=7000))
        return (unit[: random.choice([1, 2, 7, 300, 7000])] * 7000)[: random.randrange(7000)]

    words = ["".join(part() for _ in range(random.randint(1, 4))) for _ in range(60)]
    runs = [char * size for char in " -0" for size in (513, 2100, 9001)]
    real(model).check([*words, *runs, "".join(random.choices("0123456789", k=20_000))])
