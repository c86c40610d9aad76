import pickle
from pathlib import Path

import pytest

import tokenloom
from tests.support.adapters import (
    agreed,
    compat,
    folder_of,
    load_pair,
    plain,
    shared_pair,
    transformers,
)
from tests.support.data import data_path, sample
from tools.class_samples import texts, write_sample

TEXTS = [" a <s> b <unk>", *sample("english", 5), *sample("cjk", 5)]


def test_the_pipeline_is_that_of_transformers_and_not_of_the_file():
    ids = agreed(shared_pair("copies/mistral_v1"), lambda tok: tok.encode(" Hello"))
    assert ids != tokenloom.load(folder_of("copies/mistral_v1")).encode(" Hello")


def test_unigram_scores_are_read_exactly():
    runs = [character * count for character in "-.=_*0" for count in range(1, 80)]
    texts = [*runs, *sample("english", 200), *sample("code", 100)]
    rows = agreed(shared_pair("hub/t5"), lambda tok: tok(texts)["input_ids"])
    assert rows != tokenloom.load(folder_of("hub/t5")).encode_batch(texts).tolist()


def test_arguments_reach_transformers():
    options = {"add_prefix_space": True, "padding_side": "left", "pad_token": "<new>"}
    pair = load_pair(folder_of("hub/gpt2"), **options)
    agreed(pair, lambda tok: plain(tok(["a", "a b c"], padding=True)))


@pytest.mark.filterwarnings("ignore:Recommended")
@pytest.mark.parametrize("name", ["Marian", "M2M100", "Siglip", "PLBart", "Bartpho", "SpeechT5"])
def test_a_class_in_python_gets_our_sentencepiece(name, tmp_path):
    folder = write_sample(getattr(transformers, f"{name}Tokenizer"), tmp_path / "model")
    stock = transformers.AutoTokenizer.from_pretrained(folder)
    ours = compat.AutoTokenizer.from_pretrained(folder)
    processor = ours.spm_source if name == "Marian" else ours.sp_model
    assert type(processor).__module__.startswith("tokenloom.")
    for text in texts("sentencepiece"):
        assert (ours.tokenize(text), ours(text)) == (stock.tokenize(text), stock(text))
        assert ours.decode(stock.encode(text)) == stock.decode(stock.encode(text))
    ours.save_pretrained(tmp_path / "saved")
    assert type(stock).from_pretrained(tmp_path / "saved")("the old") == stock("the old")


def test_a_tokenizer_with_no_pipeline_stays_the_stock_one():
    with pytest.warns(UserWarning, match="Wav2Vec2CTCTokenizer is not built on tokenizers"):
        tok = compat.AutoTokenizer.from_pretrained(folder_of("hub/wav2vec2"))
    assert type(tok) is transformers.Wav2Vec2CTCTokenizer


@pytest.mark.parametrize(
    "name", ["hub/bert", "hub/gpt2", "native/mistral-v1.model", "native/cl100k_base.tiktoken"]
)
def test_wrap_keeps_the_ids(name):
    tok = tokenloom.load(data_path(name))
    wrapped = compat.wrap(tok)
    assert wrapped.backend_tokenizer._pipeline.tokenizer is tok
    assert (wrapped.eos_token_id, wrapped.unk_token_id) == (tok.eos_id, tok.unk_id)
    rows = tok.encode_batch(TEXTS).tolist()
    assert pickle.loads(pickle.dumps(wrapped))(TEXTS)["input_ids"] == rows
    assert wrapped.decode(rows) == tok.decode_batch(rows)
    wrapped.add_tokens(["Newword"])
    assert wrapped(TEXTS)["input_ids"] == rows
    assert tok.vocab_size in wrapped.encode("Newword")


def test_wrap_takes_the_settings(tmp_path):
    wrapped = compat.wrap(tokenloom.load(folder_of("hub/bert")), padding_side="left")
    wrapped.save_pretrained(tmp_path)
    stock = transformers.AutoTokenizer.from_pretrained(folder_of("hub/bert"), padding_side="left")
    for tok in (wrapped, transformers.AutoTokenizer.from_pretrained(tmp_path)):
        agreed((tok, stock), lambda tok: (tok.special_tokens_map, tok.model_max_length))
        agreed((tok, stock), lambda tok: plain(tok(TEXTS, TEXTS, padding=True, truncation=True)))


def test_saving_refuses_to_change_ids(tmp_path):
    tok = tokenloom.load(data_path("hub/t5/spiece.model"))
    with pytest.raises(ValueError, match="allow_inexact"):
        compat.wrap(tok).save_pretrained(tmp_path)
    compat.wrap(tok, allow_inexact=True).save_pretrained(tmp_path)
    assert transformers.AutoTokenizer.from_pretrained(tmp_path).encode("Hi") == tok.encode("Hi")


def test_wrap_takes_only_a_tokenizer():
    with pytest.raises(TypeError, match=r"tokenloom\.Tokenizer, not str"):
        compat.wrap("gpt2")


def test_the_first_pickle_format_loads():
    tok = pickle.loads(Path(__file__).with_name("pickled_v1.bin").read_bytes())
    assert tok(["ab", "b"], padding=True)["input_ids"] == [[1, 2], [2, 0]]


def test_a_damaged_pickle_is_refused():
    stored = Path(__file__).with_name("pickled_v1.bin").read_bytes()
    with pytest.raises(tokenloom.TokenloomError, match="damaged"):
        pickle.loads(stored.replace(b'"WordLevel"', b'"Word-evel"'))
