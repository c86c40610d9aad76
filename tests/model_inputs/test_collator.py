import json
from functools import cache
from random import Random

import numpy as np
import pytest

import tokenloom
from tests.support.data import CORPORA, data_path, need, sample
from tokenloom.errors import InputError, InputTypeError
from tokenloom.model_inputs import Options

ATTRIBUTES = {
    "input_ids": "ids",
    "token_type_ids": "type_ids",
    "attention_mask": "attention_mask",
    "special_tokens_mask": "special_tokens_mask",
    "offset_mapping": "offsets",
    "word_ids": "word_ids",
    "sequence_ids": "sequence_ids",
}
WORDS = ["the", "", "a\n", "<mask>", "[MASK]", "</s>"]
WORDS += ["unbelievable", "naïve", "東京", "🙂", "1234", ",", "."]


@cache
def load(name):
    return tokenloom.load(data_path(name))


def both(name):
    """Ours and the reference, from the same file. "+" switches on the sparing of a first space."""
    config = json.loads((data_path(name.rstrip("+")) / "tokenizer.json").read_bytes())
    if name.endswith("+"):
        config["post_processor"]["add_prefix_space"] = True
        config["pre_tokenizer"]["add_prefix_space"] = True
    text = json.dumps(config)
    return tokenloom.Tokenizer.from_json(text), need("tokenizers").Tokenizer.from_str(text)


def expected(reference, texts, pairs, options):
    reference.no_truncation()
    reference.no_padding()
    if options.truncation:
        reference.enable_truncation(
            options.max_length,
            stride=options.stride,
            strategy=options.truncation,
            direction=options.truncation_side,
        )
    if options.padding:
        reference.enable_padding(
            direction=options.padding_side,
            pad_id=options.pad_id,
            length=options.max_length if options.padding == "max_length" else None,
            pad_to_multiple_of=options.pad_to_multiple_of,
        )
    encodings = reference.encode_batch(
        texts if pairs is None else list(zip(texts, pairs, strict=True)),
        is_pretokenized=options.is_split_into_words,
        add_special_tokens=options.add_special,
    )
    rows = [
        (number, row)
        for number, first in enumerate(encodings)
        for row in [first, *first.overflowing * options.overflow]
    ]
    inputs = {name: [getattr(row, ATTRIBUTES[name]) for _, row in rows] for name in options.fields}
    if options.overflow:
        inputs["overflow_to_sample_mapping"] = [number for number, _ in rows]
    return inputs


def random_case(random, name):
    split, paired, overflow = (random.random() < odds for odds in (0.25, 0.5, 0.4))

    def texts(most):
        rows = [random.choices(WORDS, k=random.randrange(most)) for _ in range(3)]
        return rows if split else [" ".join(row) for row in rows]

    strategy = random.choice([None, "longest_first", "longest_first", "only_first", "only_second"])
    if strategy == "only_second" and not paired:
        strategy = "only_first"
    # tokenizers leaves out the template's type ids in further rows, and some sequence ids.
    left_out = {"token_type_ids"} if overflow and name != "hub/bert" else set()
    if name not in ("hub/bert", "hub/t5"):
        left_out.add("sequence_ids")
    options = Options(
        fields=tuple(field for field in ATTRIBUTES if field not in left_out),
        add_special=random.random() < 0.8,
        max_length=random.randrange(16, 28),
        truncation=strategy,
        truncation_side=random.choice(["left", "right"]),
        overflow=overflow,
        stride=random.randrange(3) * overflow,
        padding=random.choice([None, "longest", "max_length"]),
        padding_side=random.choice(["left", "right"]),
        pad_to_multiple_of=random.choice([None, 8]),
        pad_id=3,
        is_split_into_words=split,
    )
    first = texts(3 if strategy == "only_second" else 25)
    return first, texts(3 if strategy == "only_first" else 25) if paired else None, options


@pytest.mark.parametrize("name", ["hub/bert", "hub/roberta", "hub/roberta+", "hub/gpt2", "hub/t5"])
def test_random_options_give_what_tokenizers_gives(name):
    tok, reference = both(name)
    random = Random(name)
    refusals = []
    for _ in range(300):
        case = random_case(random, name)
        try:
            inputs = tok._collator.collate(*case)
        except InputError:
            refusals.append(case)
            continue
        assert inputs == expected(reference, *case), case
    assert len(refusals) < 30
    for case in refusals:
        with pytest.raises(BaseException, match=r"too short|stride"):
            expected(reference, *case)


@pytest.mark.parametrize("name", ["hub/bert", "hub/roberta", "hub/t5", "copies/mistral_v1"])
def test_long_texts_are_cut_early_without_changing_a_token(name):
    tok, reference = both(name)
    texts = [text for corpus in CORPORA for text in sample(corpus, 4, 2500)]
    texts += ["", "short", " " * 3000 + "late words", "x" * 3000, "internationalization " * 200]
    fields = ("input_ids", "offset_mapping", "word_ids")
    for length in (63, 64):
        for strategy, first, second in [
            ("longest_first", texts, None),
            ("longest_first", texts, texts[::-1]),
            ("only_first", texts, ["why?"] * len(texts)),
            ("only_second", ["why?"] * len(texts), texts),
        ]:
            options = Options(fields, max_length=length, truncation=strategy)
            wanted = expected(reference, first, second, options)
            assert tok._collator.collate(first, second, options) == wanted


def test_the_end_of_a_long_text_is_not_read():
    text = b"word " * 10_000
    inputs = load("hub/bert").model_inputs([text + b"\xff"], max_length=8)
    assert inputs["input_ids"].tolist() == [load("hub/bert").encode(text[:30])]


@pytest.mark.parametrize("name", ["hub/bert", "hub/roberta", "hub/t5", "hub/modernbert"])
def test_tensors_equal_those_of_transformers(name):
    need("torch")
    reference = need("transformers").AutoTokenizer.from_pretrained(data_path(name))
    texts = ["Hello world", "", "A rather longer sentence, which has to be cut somewhere."]
    wanted = reference(texts, max_length=9, truncation=True, padding=True, return_tensors="pt")
    inputs = load(name).model_inputs(texts, max_length=9, tensors="torch")
    assert inputs.keys() == wanted.keys()
    for key, tensor in inputs.items():
        assert tensor.dtype == wanted[key].dtype
        assert tensor.equal(wanted[key])


@pytest.mark.parametrize("name", ["hub/gpt2", "hub/gpt2/tokenizer.json", "copies/mistral_v1"])
def test_models_without_type_ids_get_none(name):
    assert list(load(name).model_inputs(["a"], ["b"])) == ["input_ids", "attention_mask"]


def test_arrays_hold_what_lists_hold():
    options = {
        "max_length": 7,
        "stride": 1,
        "pad_id": -100,
        "return_overflowing_tokens": True,
        "return_offsets_mapping": True,
        "return_special_tokens_mask": True,
    }
    texts = ["one two three four five six seven", "eight"]
    arrays = load("hub/bert").model_inputs(texts, **options)
    lists = load("hub/bert").model_inputs(texts, tensors="list", **options)
    assert arrays["offset_mapping"].shape == (3, 7, 2)
    assert lists["overflow_to_sample_mapping"] == [0, 0, 1]
    assert lists["input_ids"][2] == [101, 2809, 102, -100, -100, -100, -100]
    for key, array in arrays.items():
        assert array.dtype == np.int64
        assert np.array_equal(array, lists[key])


def test_word_ids_mark_the_template_and_the_padding():
    words = [["snowboarding", "is"], []]
    inputs = load("hub/bert").model_inputs(words, is_split_into_words=True, return_word_ids=True)
    assert inputs["word_ids"].tolist() == [[-1, 0, 0, 1, -1], [-1] * 5]


def test_no_texts_give_empty_arrays():
    assert load("hub/bert").model_inputs([])["input_ids"].shape == (0, 0)


def test_truncation_alone_uses_the_length_of_the_model():
    assert load("hub/bert").model_inputs(["a " * 600], truncation=True)["input_ids"].size == 512


def test_a_missing_pad_token_matters_only_when_a_row_is_short():
    tok = load("hub/gpt2")
    assert tok.model_inputs(["Hello world"])["input_ids"].tolist() == [[15496, 995]]
    with pytest.raises(InputError, match=r"pass pad_id="):
        tok.model_inputs(["Hello world", "Hello"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_length": 1}, "template alone adds 2"),
        ({"max_length": -1}, "max_length must be at least 0"),
        ({"max_length": 4.5}, "max_length must be an integer"),
        ({"max_length": [4]}, "max_length must be an integer"),
        ({"tensors": "pt"}, "tensors must be one of 'np', 'torch', 'list'"),
        ({"padding": "left"}, "padding must be one of"),
        ({"padding_side": "top"}, "padding_side must be one of"),
        ({"truncation": "middle"}, "truncation must be one of"),
        ({"truncation": "only_second"}, "needs pairs"),
        ({"pad_to_multiple_of": 0}, "at least 1"),
        ({"padding": False}, "rows 0 and 1 have 3 and 6 tokens"),
        ({"max_length": 5, "stride": 1}, "needs return_overflowing_tokens"),
        ({"max_length": 5, "stride": 3, "return_overflowing_tokens": True}, r"texts\[1\]: stride"),
        ({"pairs": ["a"]}, "equally many, not 2 and 1"),
        ({"pairs": "ab"}, "pairs must be several"),
        ({"pairs": ["a", None]}, r"pairs\[1\] must be str"),
        ({"pairs": ["a", b"\xff"]}, r"pairs\[1\].*UTF-8"),
        ({"pairs": ["a", "b"], "max_length": 6, "truncation": "only_second"}, "first text has 4"),
        ({"is_split_into_words": True}, r"texts\[0\] must be a list of words"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(tokenloom.TokenloomError, match=message):
        load("hub/bert").model_inputs(["a", "a b c d"], **options)


def test_a_bad_word_is_named_by_row_and_place():
    with pytest.raises(InputTypeError, match=r"texts\[1\]\[2\] must be str"):
        load("hub/bert").model_inputs([["a"], ["b", "c", 4]], is_split_into_words=True)
