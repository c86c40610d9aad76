import json
import unicodedata
from random import Random

import pytest

from tests.exactness.quirks import normalized, real
from tests.support.random_stages import stage


def bert(strip_accents=None, lowercase=True):
    options = {"strip_accents": strip_accents, "lowercase": lowercase}
    return stage("BertNormalizer", clean_text=True, handle_chinese_chars=True, **options)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("²\u0301", "2"),
        ("e\u0323\u0302", "ẹ"),
        ("ｶﾞ", "カ\u3099"),
        ("\u1112\u1161\u11ab", "\u1112\u1161\u11ab"),
    ],
)
def test_a_character_map_takes_the_shortest_prefix_of_a_short_cluster(text, expected):
    assert normalized(json.loads(real("hub/t5").json)["normalizer"], text) == expected


def test_bert_strips_accents_when_it_lowercases_unless_told_otherwise():
    assert normalized(bert(), "É") == "e"
    assert normalized(bert(lowercase=False), "É") == "É"
    assert normalized(bert(strip_accents=False), "É") == "é"


def test_bert_lowercases_after_it_strips_accents():
    assert normalized(bert(), "İ") == "i"
    assert normalized(bert(strip_accents=False), "İ") == "i\u0307"


def test_bert_deletes_some_white_space_and_private_use_but_not_the_unassigned():
    assert normalized(bert(), "a\x0b\x0c\x85\ue000b\u0378\u2003c") == "ab\u0378 c"


def test_bert_pads_chinese_with_a_gap_in_one_range():
    assert normalized(bert(), "\U0002b820\U0002b920") == "\U0002b820 \U0002b920 "


def test_bert_decomposes_hangul():
    assert normalized(bert(), "한") == "\u1112\u1161\u11ab"


def test_strip_accents_drops_every_mark_and_does_not_decompose():
    assert normalized(stage("StripAccents"), "ée\u0301कि") == "éeक"


def test_lowercase_has_no_final_sigma():
    assert normalized(stage("Lowercase"), "ΟΔΟΣ") == "οδοσ"


def test_lowercase_is_that_of_unicode_17():
    assert normalized(stage("Lowercase"), "\ua7ce") == "\ua7cf"


def test_normal_forms_are_those_of_unicode_9():
    assert normalized(stage("NFKC"), "\U0001f23b\u32ff") == "配\u32ff"


def test_a_long_run_of_marks_is_put_in_order():
    marks = "".join(Random(0).choices([chr(code) for code in range(0x300, 0x34F)], k=500))
    assert normalized(stage("NFD"), f"a{marks}b") == unicodedata.normalize("NFD", f"a{marks}b")
