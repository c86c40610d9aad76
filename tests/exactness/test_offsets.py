from tests.exactness.quirks import encoded, made, offsets, real, spelling, unigram
from tests.support.agreement import engine
from tests.support.random_stages import byte_level, metaspace, replace, stage


def test_every_token_of_a_character_gets_the_whole_character():
    assert offsets(real("hub/gpt2"), "a😀") == [(0, 1), (1, 2), (1, 2)]


def test_a_prepended_marker_takes_the_span_of_the_first_character():
    assert offsets(spelling("▁a", pre_tokenizer=metaspace()), "a") == [(0, 1), (0, 1)]


def test_a_replacement_takes_the_span_of_the_last_character_matched():
    assert offsets(spelling("xy", normalizer=replace("abc", "xy")), "abc") == [(2, 3), (2, 3)]


def test_a_composed_character_covers_only_its_base():
    assert offsets(spelling("éa", normalizer=stage("NFC")), "e\u0301a") == [(0, 1), (2, 3)]


def test_offsets_stay_right_after_a_character_map_deletes_the_first_character():
    pair, text = real("hub/xlmr"), "\x01ab cd"
    ours, reference = pair.encode(text), pair.reference.encode(text)
    assert ours.ids == reference.ids
    assert reference.offsets[1:-1] == [(0, 2), (3, 5)]
    assert ours.offsets[1:-1] == [(1, 3), (4, 6)]


def test_the_end_of_an_expansion_does_not_move_to_a_deleted_character_after_it():
    pair, text = real("hub/xlmr"), "Ⅷ\x01"
    assert pair.reference.encode(text).offsets[1:-1] == [(0, 2)]
    assert pair.encode(text).offsets[1:-1] == [(0, 1)]


def test_a_window_of_deleted_characters_stays_inside_its_word():
    with engine(window=1):
        pair = spelling("abc", normalizer=replace("x", ""))
        assert encoded(pair, "abcabxxxabcabc").word_ids == [0] * 11


def test_an_unknown_unigram_token_is_trimmed_by_the_text_that_it_covers():
    pair = made(unigram({"a": -1.0}), post_processor=byte_level())
    assert offsets(pair, "a x\na") == [(0, 1), (2, 3), (4, 5)]


def test_only_the_post_processor_trims():
    parts = {"pre_tokenizer": byte_level(trim_offsets=True)}
    assert offsets(spelling("aĠ", **parts), "a a") == [(0, 1), (1, 2), (2, 3)]
    trimming = spelling("aĠ", post_processor=byte_level(), **parts)
    assert offsets(trimming, "a a") == [(0, 1), (2, 2), (2, 3)]


def test_trimming_takes_spaces_but_not_the_spelling_of_a_newline():
    assert offsets(real("hub/roberta"), "a b\n <mask>")[1:-1] == [(0, 1), (2, 3), (5, 11)]
    assert offsets(real("hub/roberta"), "a\nb")[1:-1] == [(0, 1), (1, 2), (2, 3)]


def test_one_leading_space_stays_in_the_first_token_with_add_prefix_space():
    model = {"type": "WordLevel", "vocab": {"Ġa": 0}, "unk_token": "Ġa"}
    for keeps, start in ((True, 0), (False, 1)):
        trim = byte_level(add_prefix_space=keeps)
        pair = made(model, pre_tokenizer=byte_level(), post_processor=trim)
        assert offsets(pair, " a a") == [(start, 2), (3, 4)]


def test_template_tokens_have_no_span_and_no_word():
    row = encoded(real("hub/bert"), "snowboarding now")
    assert row.word_ids == [-1, 0, 0, 1, -1]
    assert row.offsets[0] == row.offsets[-1] == (0, 0)
