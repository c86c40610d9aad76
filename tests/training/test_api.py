import json
import random
import signal
import warnings
from typing import get_args

import pytest
from msgspec.structs import replace

import tokenloom
from tests.support.data import CORPORA, data_path, need, sample
from tests.training.support import (
    assert_same_bpe,
    byte_alphabet,
    mixed,
    reference,
    reference_ids,
    retrained,
    tables,
)
from tokenloom.errors import InputError, InputTypeError
from tokenloom.spec import BertNormalizer, Metaspace, Spec
from tokenloom.spec.kinds import Kind, blank_spec

KINDS = get_args(Kind)
AWKWARD = [
    *("", " ", "  ", " a", "  a  ", "\n", "\t\r\n x", "\0", "a\u0301\ufb01", "🧵𓀀\ufffd"),
    *("<0x41>", "<0x0a> <0x+A>", "x<0xFF>", "<unk>", "a<unk>b 𓀀<unk>", "Ġ Ċ", "##a"),
]

small_text = pytest.mark.filterwarnings("ignore:the text is enough")


@small_text
@pytest.mark.parametrize("kind", KINDS)
def test_saved_results_give_the_same_ids_in_tokenizers_and_transformers(kind, tmp_path):
    names = {"bos": "<s>", "eos": "</s>", "pad": "<pad>", "unk": "<?>"}
    tok = tokenloom.train(mixed(), vocab_size=4000, kind=kind, special_tokens=["<x>"], **names)
    assert tok.special_tokens == {"<x>": 0, "<?>": 1, "<s>": 2, "</s>": 3, "<pad>": 4}
    assert (tok.unk_id, tok.bos_id, tok.eos_id, tok.pad_id) == (1, 2, 3, 4)
    tok.save(tmp_path)
    texts = [*mixed(7), *AWKWARD, "a<s> b</s>"]
    ids = tok.encode_batch(texts).tolist()
    assert reference_ids(tok, texts) == ids
    assert tokenloom.load(tmp_path).encode_batch(texts).tolist() == ids
    theirs = need("transformers").AutoTokenizer.from_pretrained(tmp_path)
    assert theirs(texts)["input_ids"] == ids
    assert (theirs.eos_token_id, len(theirs)) == (3, tok.vocab_size)


@small_text
@pytest.mark.parametrize("kind", KINDS)
def test_threads_and_order_do_not_matter(kind):
    texts = mixed(40)
    one = tokenloom.train(texts, vocab_size=5000, kind=kind, threads=1)
    many = tokenloom.train(reversed(texts), vocab_size=5000, kind=kind, threads=5)
    assert one.to_json() == many.to_json()


@small_text
@pytest.mark.parametrize("seen", [AWKWARD * 50, ["plain words"] * 5], ids=["awkward", "plain"])
@pytest.mark.parametrize("kind", ["byte-bpe", "sentencepiece-bpe", "unigram"])
def test_defaults_are_lossless(kind, seen):
    tok = tokenloom.train(seen, vocab_size=600, kind=kind, eos="</s>")
    rng, parts = random.Random(0), [*AWKWARD, "</s>", "</s>"]
    texts = [*AWKWARD, *mixed(3), *("".join(rng.choices(parts, k=4)) for _ in range(200))]
    ids = tok.encode_batch(texts).tolist()
    assert tok.decode_batch(ids) == texts
    assert reference(tok).decode_batch(reference_ids(tok, texts), False) == texts


@pytest.mark.parametrize("corpus", CORPORA)
def test_wordpiece_needs_no_more_tokens_than_tokenizers(corpus):
    texts = sample(corpus, 120)
    seen, held_out = texts[::2], texts[1::2]
    size = 2000 if corpus == "code" else 3500
    tok = tokenloom.train(seen, vocab_size=size, kind="wordpiece")
    theirs = retrained(tok, seen, "WordPieceTrainer", special_tokens=["[UNK]"])
    assert tok.vocab_size == size
    limit = 1.01 * sum(len(encoding) for encoding in theirs.encode_batch_fast(held_out))
    assert tok.count_batch(held_out).sum() <= limit


def test_words_equal_tokenizers():
    tok = tokenloom.train(mixed(), vocab_size=700, kind="word")
    theirs = retrained(tok, mixed(), "WordLevelTrainer", special_tokens=["<unk>"])
    assert tables(tok.to_json()) == tables(theirs.to_str())
    assert tok.encode("zzzzzz") == [tok.unk_id] == [0]


def test_characters():
    tok = tokenloom.train(["a b\na", "é"], vocab_size=7, kind="char", eos="$$")
    assert list(map(tok.id_to_token, range(7))) == ["<unk>", "$$", "\n", " ", "a", "b", "é"]
    assert tok.encode("ab zz$$") == [4, 5, 3, 0, 0, 1]
    assert tok.decode(tok.encode("a\n b")) == "a\n b"
    assert list(tokenloom.train(["xy"] * 5, vocab_size=4, like=tok).vocab)[-2:] == ["x", "y"]
    with pytest.warns(UserWarning, match="room for 2 of the 3 characters"):
        assert set(tokenloom.train(["abbcc"], vocab_size=3, kind="char").vocab) == {"<unk>", *"bc"}


@pytest.mark.parametrize(
    "name",
    [
        *("hub/gpt2", "hub/roberta", "hub/bert", "hub/t5", "hub/xlmr", "hub/modernbert"),
        *("copies/llama3_1", "copies/mistral_v1"),
    ],
)
def test_like_keeps_the_pipeline_and_special_tokens(name):
    old = tokenloom.load(data_path(name))
    tok = tokenloom.train(sample("english", 30), vocab_size=1500, like=old)
    assert tok.vocab_size == 1500
    assert set(tok.special_tokens) == set(old.special_tokens)
    for part in ("normalizers", "pre_tokenizers", "decoders"):
        assert getattr(tok._spec, part) == getattr(old._spec, part)
    assert list(map(tok.id_to_token, tok.encode(""))) == list(map(old.id_to_token, old.encode("")))
    assert list(map(tok.id_to_token, tok.eos_ids)) == list(map(old.id_to_token, old.eos_ids))
    assert tok.encode_batch(mixed(4)).tolist() == reference_ids(tok, mixed(4))


@pytest.mark.parametrize("name", ["hub/roberta", "copies/qwen3", "copies/deepseek_v3"])
def test_like_equals_tokenizers(name):
    tok = tokenloom.train(mixed(), vocab_size=3000, like=tokenloom.load(data_path(name)))
    added = [token["content"] for token in json.loads(tok.to_json())["added_tokens"]]
    assert_same_bpe(tok, mixed(), initial_alphabet=byte_alphabet(), special_tokens=added)


@pytest.mark.parametrize("name", ["copies/qwen3", "copies/deepseek_v3"])
def test_like_keeps_the_markup_that_the_chat_template_needs(name):
    old = tokenloom.load(data_path(name))
    tok = tokenloom.train(mixed(3), vocab_size=1500, like=old)
    talk = [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": "No."}]
    added = {token["content"] for token in json.loads(old.to_json())["added_tokens"]}
    ours, theirs = (
        [piece for piece in map(each.id_to_token, each.chat(talk).ids) if piece in added]
        for each in (tok, old)
    )
    assert ours == theirs
    assert set(ours) - set(tok.special_tokens)
    assert "<|fim_prefix|>" not in tok.vocab


def test_like_keeps_every_role_but_those_that_are_given():
    bert = tokenloom.load(data_path("hub/bert"))
    roles = {f"{role}_token": f"[{role.upper()}]" for role in ("cls", "sep", "mask", "pad", "unk")}
    named = roles | {"boi_token": "<boi>", "word_token": "river"}
    spec = bert.with_tokens(["<boi>", "<other>"])._spec
    settings = replace(spec.settings, named_tokens=tuple(named.items()))
    like = tokenloom.Tokenizer(replace(spec, settings=settings))
    tok = tokenloom.train(["a b"], vocab_size=10, like=like, pad="<p>", eos="<e>")
    given = {"pad_token": "<p>", "eos_token": "<e>"}
    assert tok.named_tokens == roles | {"boi_token": "<boi>"} | given
    assert (tok.encode("<p><e><boi>", add_special=False), "<other>" in tok.vocab) == (
        [tok.pad_id, tok.eos_id, tok.vocab["<boi>"]],
        False,
    )


@small_text
@pytest.mark.parametrize(
    ("kind", "unknown"), [("byte-bpe", {}), ("unigram", {}), ("wordpiece", {"unk_token": "[UNK]"})]
)
def test_a_trained_tokenizer_states_its_named_tokens(kind, unknown):
    for given, expected in [({}, unknown), ({"bos": "<s>"}, unknown | {"bos_token": "<s>"})]:
        tok = tokenloom.train(["a b"], vocab_size=300, kind=kind, **given)
        assert dict(tok._spec.settings.named_tokens) == expected


def test_like_gives_stored_padding_its_new_id():
    theirs = need("tokenizers").Tokenizer.from_file(str(data_path("hub/bert") / "tokenizer.json"))
    theirs.enable_padding(pad_id=103, pad_token="[MASK]")
    like = tokenloom.Tokenizer.from_json(theirs.to_str())
    tok = tokenloom.train(["a b"], vocab_size=7, like=like)
    assert reference(tok).encode_batch(["a b", "a"])[1].ids[-1] == tok.vocab["[MASK]"] == 4


def test_like_a_character_bpe_without_byte_fallback():
    blank = Spec(blank_spec("char").model, (BertNormalizer(),), (Metaspace(),))
    texts = ["hello world", "hello there", "Héllo, World!", "low lower lowest"] * 2
    special = ["<pad>", "<unk>"]
    with pytest.warns(UserWarning, match="only 36 of the 40 tokens"):
        tok = tokenloom.train(
            texts, vocab_size=40, like=tokenloom.Tokenizer(blank), special_tokens=special
        )
    assert_same_bpe(tok, texts, special_tokens=special, vocab_size=40)
    assert tok.encode("hello zz world") == [20, 13, 1, 1, 26]


def test_files_and_texts_add_up(tmp_path):
    texts = sample("english", 20)
    (tmp_path / "a.txt").write_bytes(texts[0].encode())
    (tmp_path / "b.jsonl").write_text("".join(json.dumps({"text": t}) + "\n" for t in texts[1:10]))
    files = [tmp_path / "a.txt", str(tmp_path / "b.jsonl")]
    tok = tokenloom.train(iter(texts[10:]), files=files, vocab_size=600)
    assert tok.to_json() == tokenloom.train(texts, vocab_size=600).to_json()


@pytest.mark.parametrize("kind", KINDS)
def test_a_small_corpus_warns_and_a_sufficient_one_does_not(kind):
    with pytest.warns(UserWarning, match=r"only \d+ of the 1000 tokens") as caught:
        tok = tokenloom.train(["a few words"] * 2, vocab_size=1000, kind=kind)
    assert caught[0].filename == __file__
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        again = tokenloom.train(["a few words"] * 2, vocab_size=tok.vocab_size, kind=kind)
    assert again.vocab_size == tok.vocab_size


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"texts": []}, InputError, "no text"),
        ({"texts": ["", ""]}, InputError, "no text"),
        ({"texts": [" \n"], "kind": "word"}, InputError, "no text"),
        ({"texts": "a string"}, InputTypeError, "texts"),
        ({"texts": ["a", None]}, InputTypeError, r"texts\[1\]"),
        ({"texts": ["a", b"\xff"]}, InputError, r"texts\[1\]"),
        ({"files": ["missing.txt"]}, FileNotFoundError, "missing.txt"),
        ({"vocab_size": 255}, InputError, "alphabet of 256"),
        ({"vocab_size": 258, "kind": "sentencepiece-bpe"}, InputError, "limit_alphabet"),
        ({"vocab_size": 0}, InputError, "at least 1"),
        ({"vocab_size": 10**9}, InputError, "at most"),
        ({"vocab_size": 300.0}, InputTypeError, "vocab_size"),
        ({"kind": "bpe"}, InputError, "byte-bpe"),
        ({"like": "gpt2"}, InputTypeError, "like"),
        ({"like": "gpt2", "kind": "word"}, InputError, "not both"),
        ({"special_tokens": "<s>"}, InputTypeError, "special_tokens"),
        ({"special_tokens": ["é"]}, InputError, "stands for a byte"),
        ({"eos": "<0x00>", "kind": "unigram"}, InputError, "stands for a byte"),
        ({"eos": ""}, InputError, "eos"),
        ({"limit_alphabet": 100}, InputError, "needs 256"),
        ({"initial_alphabet": ["ab"]}, InputError, "one character"),
        ({"max_token_length": 1}, InputError, "max_token_length"),
        ({"min_frequency": -1}, InputError, "min_frequency"),
        ({"threads": 0}, InputError, "threads"),
    ],
)
def test_bad_input(options, error, message):
    with pytest.raises(error, match=message):
        tokenloom.train(**{"texts": ["some text"], "vocab_size": 300} | options)


def test_an_interrupt_stops_the_merging():
    reports = []

    def interrupt(stage, done, total):
        if stage == "merging":
            reports.append(done)
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        tokenloom.train(mixed(), vocab_size=3000, progress=interrupt)
    assert len(reports) == 1
    assert reports[0] < 1000


@pytest.mark.parametrize("kind", ["byte-bpe", "word"])
def test_no_token_is_too_long_to_load(kind):
    with pytest.warns(UserWarning, match="enough for only"):
        tok = tokenloom.train(["b b", "a" * 40_000] * 3, vocab_size=300, kind=kind)
    assert max(map(len, tok.vocab)) == {"byte-bpe": 16_384, "word": len("<unk>")}[kind]
