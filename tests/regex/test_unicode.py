import base64
import json
import random

import numpy as np
import pytest

from tests.support.data import data_path, need
from tests.support.patterns import EVERY_CHARACTER, oniguruma, rust
from tokenloom.regex import unicode
from tokenloom.regex.charset import CharSet

tokenizers = need("tokenizers")
normalizers, pre_tokenizers = tokenizers.normalizers, tokenizers.pre_tokenizers


def codes_of(text):
    return np.frombuffer(text.encode("utf-32-le"), dtype=np.uint32)


def members(charset, text):
    return codes_of(text)[charset.holds(codes_of(text))].tobytes().decode("utf-32-le")


def values(table, text):
    return table.values[np.searchsorted(table.starts, codes_of(text), side="right") - 1].tolist()


def as_dict(mapping):
    parts = np.split(mapping.chars, mapping.ends[:-1])
    pairs = zip(mapping.keys.tolist(), parts, strict=True)
    return {key: part.tobytes().decode("utf-32-le") for key, part in pairs}


def near_bounds(charset):
    """The characters on both sides of each bound, and a spread of all others."""
    codes = {code for bound in charset.bounds.tolist() for code in (bound - 1, bound)}
    codes.update(range(0, 0x20000, 61), range(0, 0x110000, 1009))
    return "".join(chr(c) for c in sorted(codes) if 0 <= c < 0xD800 or 0xE000 <= c < 0x110000)


def pieces(pre_tokenizer, text):
    return [piece for piece, _ in pre_tokenizer.pre_tokenize_str(text)]


def assert_same(found, expected):
    # pytest would take minutes to explain a difference between texts this long.
    same = found == expected
    assert same, sorted(set(found) ^ set(expected))[:10]


# Planes 4 to 13 are empty, and planes 15 and 16 are private.
TEXT = members(
    CharSet.between(0, 0x33FFF) | CharSet.between(0xE0000, 0xE0FFF) | CharSet.of("\U000f0000"),
    EVERY_CHARACTER,
)
HANGUL = CharSet.between(0xAC00, 0xD7A3)


def test_white_space():
    kept = "".join(pieces(pre_tokenizers.WhitespaceSplit(), TEXT))
    assert_same(members(~unicode.white_space(), TEXT), kept)


@pytest.mark.parametrize(
    ("charset", "pre_tokenizer"),
    [
        (unicode.bert_punctuation(), pre_tokenizers.Punctuation()),
        (unicode.numeric(), pre_tokenizers.Digits(individual_digits=True)),
    ],
)
def test_isolated_characters(charset, pre_tokenizer):
    alone = [piece for piece in pieces(pre_tokenizer, "aa".join(f"a{TEXT}a")) if len(piece) == 1]
    assert_same(members(charset, TEXT), "".join(alone))


def test_word_is_what_the_whitespace_pre_tokenizer_keeps_together():
    inside = members(unicode.word(), TEXT)
    outside = "." + members(~unicode.word() - unicode.white_space(), TEXT)
    assert_same(pieces(pre_tokenizers.Whitespace(), inside + outside), [inside, outside])


def test_deleted_characters():
    cleaned = normalizers.BertNormalizer(True, False, False, False).normalize_str(TEXT)
    spaces = dict.fromkeys(map(ord, members(unicode.white_space(), TEXT)), " ")
    assert_same(members(~unicode.bert_control(), TEXT).translate(spaces), cleaned)

    stripped = normalizers.BertNormalizer(False, False, True, False).normalize_str(TEXT)
    decomposed = normalizers.NFD().normalize_str(TEXT)
    assert_same(members(~unicode.nonspacing_marks(), decomposed), stripped)

    stripped = normalizers.StripAccents().normalize_str(TEXT)
    assert_same(members(~unicode.combining_marks(), TEXT), stripped)


@pytest.mark.parametrize(
    ("mapping", "normalizer"),
    [
        (unicode.lowercase(), normalizers.Lowercase()),
        (unicode.decompositions(compatible=False), normalizers.NFD()),
        (unicode.decompositions(compatible=True), normalizers.NFKD()),
    ],
)
def test_mappings(mapping, normalizer):
    text = " ".join(members(~HANGUL, TEXT))
    assert_same(text.translate(as_dict(mapping)), normalizer.normalize_str(text))
    assert (mapping.keys[1:] > mapping.keys[:-1]).all()


def test_combining_classes_order_marks_as_nfd_does():
    table = unicode.combining_classes()
    candidates = table.where(range(1, 256)) | unicode.regex_property("M")
    decomposing = CharSet.of("".join(map(chr, unicode.decompositions(False).keys)))
    marks = members(candidates - decomposing, TEXT)
    classes = dict(zip(marks, values(table, marks), strict=True))
    examples = {value: mark for mark, value in classes.items()}.values()
    pairs = [a + b for a in marks for b in examples]
    ordered = [p[::-1] if classes[p[0]] > classes[p[1]] > 0 else p for p in pairs]
    assert_same(ordered, normalizers.NFD().normalize_str(" ".join(pairs)).split(" "))


def test_compositions_are_all_that_nfc_composes():
    nfc = normalizers.NFC()
    rows = unicode.compositions().tolist()
    assert all(nfc.normalize_str(chr(a) + chr(b)) == chr(composed) for a, b, composed in rows)
    decomposing = map(chr, unicode.decompositions(False).keys)
    stable = {ord(char) for char in decomposing if nfc.normalize_str(char) == char}
    assert {composed for _, _, composed in rows} == stable


def test_script_groups():
    shuffled = "".join(random.Random(0).sample(TEXT[:0x20000], 50_000))
    text = "a" + TEXT + shuffled
    cuts, last = [], 0
    for index, group in enumerate(values(unicode.script_groups(), text)):
        if group and group != last:
            cuts.append(index)
            last = group
    found = pre_tokenizers.UnicodeScripts().pre_tokenize_str(text)
    assert_same(cuts, [start for _, (start, _) in found])


def test_grapheme_classes_join_what_precompiled_joins():
    # Precompiled replaces a short cluster by what its first character maps to, so a character
    # vanishes after ª exactly if the two are one cluster.
    config = json.loads(data_path("hub/t5/tokenizer.json").read_bytes())["normalizer"]
    stage = next(s for s in config.get("normalizers", [config]) if s["type"] == "Precompiled")
    precompiled = normalizers.Precompiled(base64.b64decode(stage["precompiled_charsmap"]))
    table = unicode.grapheme_classes()
    text = members(CharSet.between(0, 0xFFFF), TEXT)
    joined = {char for char in text if precompiled.normalize_str("ª" + char) == "a"}
    deleted = {char for char in joined if not precompiled.normalize_str(char)}
    extending = table.where(value for value in range(128) if value & 15 in (4, 5, 8))
    assert_same(set(members(extending, text)) - deleted, joined - deleted)


def test_grapheme_class_numbers():
    text = "a\r\n\x00\u200c\u200d🇦\u0600\u0903\u1100\u1160\u11a8가각😀"
    assert [value & 15 for value in values(unicode.grapheme_classes(), text)] == list(range(15))
    assert values(unicode.grapheme_classes(), "क\u094d\u0301") == [16, 32 | 4, 64 | 4]


def test_every_property_is_the_same_in_both_engines():
    names = [key.partition(".")[2] for key in unicode._lines() if key.startswith("property.")]
    assert len(names) > 400
    for name in names:
        charset = unicode.regex_property(name)
        text, pattern = near_bounds(charset), rf"\p{{{name}}}"
        assert members(charset, text) == "".join(oniguruma(pattern + "+")(text)), name
        assert members(charset, text) == rust(pattern)(text), name


def test_case_folding_is_tiktokens():
    cased = members(unicode.regex_property("Cased"), TEXT)
    rng = random.Random(0)
    for _ in range(20):
        some = "".join(rng.sample(cased, 400))
        expected = rust(f"(?i)[{some}]")(cased)
        assert members(unicode.with_other_cases(CharSet.of(some)), cased) == expected
