import pickle
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from tests.support.adapters import agreed, own_pair, plain, shared_pair
from tests.support.data import CORPORA, need, sample
from tests.support.random_text import nasty_texts

NAMES = ["hub/gpt2", "hub/bert", "hub/roberta", "hub/t5", "copies/mistral_v1"]
SENTENCES = [
    "Hello world, this is a sentence of a dozen tokens or so.",
    " A leading space.",
    "",
    "Tokenizers don't always agree on café or naïveté, however long the sentence may become.",
]
FIELDS = "ids type_ids tokens offsets word_ids sequence_ids attention_mask special_tokens_mask"
FLAGS = "token_type_ids attention_mask special_tokens_mask offsets_mapping length"


@pytest.fixture(params=NAMES)
def pair(request):
    return shared_pair(request.param)


def test_real_and_random_texts(pair):
    texts = [text for corpus in CORPORA for text in sample(corpus, 8)]
    texts += nasty_texts(Random(1), 200, pair[1].all_special_tokens[:5])
    agreed(pair, lambda tok: plain(tok(texts)))
    agreed(pair, lambda tok: [plain(tok(text)) for text in texts])
    agreed(pair, lambda tok: [tok.encode(text, truncation=True, max_length=9) for text in texts])


def test_tokenize(pair):
    agreed(pair, lambda tok: [tok.tokenize(text, SENTENCES[0], True) for text in SENTENCES])
    agreed(pair, lambda tok: [tok.tokenize(text) for text in (*SENTENCES, "a ☃")])


def test_decoding(pair):
    rows = pair[1](SENTENCES + sample("multilingual", 5), padding=True)["input_ids"]
    for skip in (False, True):
        agreed(pair, lambda tok, skip=skip: tok.decode(rows, skip_special_tokens=skip))
    agreed(pair, lambda tok: tok.decode([*rows[0], 10**6], clean_up_tokenization_spaces=True))
    agreed(pair, lambda tok: tok.convert_tokens_to_string(tok.tokenize(SENTENCES[3])))
    agreed(pair, lambda tok: tok.convert_ids_to_tokens([*rows[0], 10**6]))


@pytest.fixture(params=["np", "pt"])
def tensors(request):
    if request.param == "pt":
        need("torch")
    return request.param


def random_call(random, windows_of_pairs, tensors):
    words, batched = random.random() < 0.3, random.random() < 0.7

    def side():
        rows = [text.split() if words else text for text in random.choices(SENTENCES, k=3)]
        return rows if batched else rows[0]

    texts = [side() for _ in range(random.randint(1, 2))]
    windows = len(texts) == 1 or windows_of_pairs
    if batched and len(texts) == 2 and random.random() < 0.3:
        texts = [list(zip(*texts, strict=True))]
    options = {f"return_{flag}": random.choice([True, False, None]) for flag in FLAGS.split()}
    options = dict(random.sample(sorted(options.items()), random.randint(0, 3)))
    options["padding"] = random.choice([False, False, True, "max_length"])
    options["padding_side"] = random.choice([None, "left"])
    if options["padding"] == "max_length" or random.random() < 0.5:
        options |= {"max_length": random.choice([16, 24]), "truncation": True}
        if windows and random.random() < 0.5:
            options |= {"return_overflowing_tokens": True, "stride": 2}
    if options["padding"]:
        options["return_tensors"] = random.choice([None, tensors, tensors])
        options["pad_to_multiple_of"] = random.choice([None, 8])
    options["add_special_tokens"] = random.random() < 0.8
    return texts, options | {"is_split_into_words": words}


def described(result):
    rows = [[getattr(row, field) for field in FIELDS.split()] for row in result.encodings]
    return plain(result), result.n_sequences, rows


def test_random_options(pair, tensors):
    random = Random(tensors)
    # In later windows, tokenizers gives the second text the type id 1 whatever the template says.
    windows_of_pairs = 1 in pair[1]("a", "b")[0].type_ids
    for _ in range(100):
        texts, options = random_call(random, windows_of_pairs, tensors)
        mine, expected = (described(tok(*texts, **options)) for tok in pair)
        assert mine == expected, (texts, options)


def test_look_ups(pair):
    def look_up(tok):
        result = tok(SENTENCES[:2], SENTENCES[:1:-1], padding=True, padding_side="left")
        return [
            (
                result.char_to_token(row, index, side),
                result.char_to_word(row, index, side),
                result.word_to_tokens(row, index, side),
                result.token_to_word(row, index),
                result.token_to_chars(row, index),
                result.token_to_sequence(row, index),
            )
            for row in (0, 1)
            for side in (0, 1)
            for index in range(30)
        ]

    agreed(pair, look_up)


def test_rarer_options(tensors):
    pair = own_pair("hub/bert")
    for tok in pair:
        tok.truncation_side, tok._pad_token_type_id = "left", 3
    for options in (
        {"return_tensors": "np"},
        {"return_tensors": tensors, "padding": True},
        {"text_target": SENTENCES[::-1], "max_length": 5, "truncation": True},
        {"text_pair": ["a"] * 4, "max_length": 9, "truncation": "only_first"},
        {"padding": "max_length", "max_length": 8},
    ):
        agreed(pair, lambda tok, options=options: plain(tok(SENTENCES, **options)))
    agreed(pair, lambda tok: plain(tok("a [SEP] b", split_special_tokens=True)))
    windows = {"max_length": 6, "truncation": True, "return_overflowing_tokens": True}
    agreed(pair, lambda tok: [row.ids for row in tok(SENTENCES, **windows)[0].overflowing])


@pytest.mark.parametrize("pairs", [None, SENTENCES[::-1]])
@pytest.mark.parametrize("options", [{}, {"stride": 1, "padding": True}, {"max_length": 3}])
def test_an_encoding_holds_what_truncation_cut_off(pairs, options):
    def rows(tok):
        result = tok(SENTENCES, pairs, **{"truncation": True, "max_length": 9} | options)
        assert [row.ids for row in result.encodings] == result["input_ids"]
        return [[(o.ids, o.offsets) for o in row.overflowing] for row in result.encodings]

    if pairs and "max_length" in options:  # The template leaves no room, so there are no windows.
        assert rows(shared_pair("hub/bert")[0]) == [[]] * len(SENTENCES)
    else:
        assert any(agreed(shared_pair("hub/bert"), rows))


def test_encodings_are_of_the_texts_as_they_were():
    tok, texts = own_pair("hub/bert")[0], ["hello xyzzy"]
    result = tok(texts)
    texts[0] = "other"
    tok.add_tokens(["xyzzy"])
    assert result[0].ids == result["input_ids"][0]


def test_a_result_is_pickled_without_its_tokenizer():
    result = shared_pair("hub/bert")[0](SENTENCES)
    stored = pickle.dumps(result)
    assert len(stored) < 10_000
    assert pickle.loads(stored).word_ids(3) == result.word_ids(3)


def test_each_thread_gets_its_own_max_length():
    tok = shared_pair("hub/bert")[0]

    def shapes(length):
        options = {"max_length": length, "truncation": True, "padding": "max_length"}
        results = (tok(SENTENCES, **options, return_tensors="np") for _ in range(200))
        return {(*result["input_ids"].shape, len(result.tokens(3))) for result in results}

    lengths = range(8, 40, 4)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(shapes, lengths)) == [{(4, length, length)} for length in lengths]


def test_a_text_that_is_too_long_for_the_model_is_reported():
    def warned(tok):
        tok.deprecation_warnings.clear()
        tok(["short", "long " * 600])
        return tok.deprecation_warnings

    assert agreed(own_pair("hub/bert"), warned)


@pytest.mark.parametrize(
    ("texts", "options", "error", "message"),
    [
        ([5], {}, ValueError, "text must be a str"),
        ([[5]], {}, ValueError, "text must be a str"),
        ([], {}, ValueError, "text_target"),
        ([["a", None]], {}, TypeError, r"texts\[1\]"),
        ([["a"], "b"], {}, TypeError, "text_pair"),
        ([["a"], ["b", "c"]], {}, ValueError, "1 and 2"),
        ([[("a", "b"), ("a", "b", "c")]], {}, TypeError, r"texts\[1\]"),
        (["a"], {"is_split_into_words": True}, TypeError, "list of words"),
        ([["a", "a b"]], {"return_tensors": "pt"}, ValueError, "padding"),
    ],
)
def test_bad_input_raises_as_in_transformers(texts, options, error, message):
    if options.get("return_tensors") == "pt":
        need("torch")
    mine, stock = shared_pair("hub/bert")
    with pytest.raises(error):
        stock(*texts, **options)
    with pytest.raises(error, match=message):
        mine(*texts, **options)
