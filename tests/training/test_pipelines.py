import unicodedata

import pytest

import tokenloom
from tests.support.data import data_path, need, sample
from tests.training.support import mixed, reference_ids
from tokenloom.errors import InputError
from tokenloom.formats.tiktoken.registry import known_encodings

KINDS = ["byte-bpe", "sentencepiece-bpe", "unigram", "wordpiece", "char", "word"]
pytestmark = pytest.mark.filterwarnings("ignore:the text is enough")


def tokens(tok, text):
    return [tok.token_bytes(id).decode() for id in tok.encode(text)]


def test_a_hindi_word_becomes_one_token_by_default():
    text = "हिन्दी"
    assert tokenloom.train([text] * 9, vocab_size=300).count(text) == 1
    assert tokenloom.train([text] * 9, vocab_size=300, pattern="gpt2").count(text) == 6


@pytest.mark.parametrize("name", ["cl100k", "o200k"])
def test_a_named_pattern_gives_tiktokens_ids(name, tmp_path):
    tok = tokenloom.train(mixed(5), vocab_size=1500, pattern=name)
    theirs = need("tiktoken").Encoding(
        name,
        pat_str=known_encodings()[f"{name}_base"].pattern,
        mergeable_ranks={tok.token_bytes(id): id for id in range(tok.vocab_size)},
        special_tokens={},
    )
    ids = tok.encode_batch(mixed(7)).tolist()
    assert ids == [theirs.encode(text) for text in mixed(7)] == reference_ids(tok, mixed(7))
    tok.save(tmp_path / "ranks.tiktoken")


def test_a_regex_keeps_the_text_between_its_matches():
    tok = tokenloom.train(["ab, cd"] * 9, vocab_size=300, pattern=r"\w+")
    assert tokens(tok, "ab, cd") == ["ab", ", ", "cd"]
    assert [tok.encode("ab, cd!")] == reference_ids(tok, ["ab, cd!"])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("form", ["nfc", "nfkc"])
def test_normalize(kind, form):
    text = "cafe\u0301 ﬁn"
    tok = tokenloom.train([text] * 9, vocab_size=400, kind=kind, normalize=form)
    assert tok.encode(text) == tok.encode(unicodedata.normalize(form.upper(), text))
    assert (tok.encode("ﬁn") == tok.encode("fin")) == (form == "nfkc")
    assert [tok.encode(text)] == reference_ids(tok, [text])


@pytest.mark.parametrize(
    "options",
    [{"kind": kind} for kind in KINDS]
    + [{"pattern": pattern} for pattern in ("gpt2", "cl100k", r"\s?\S+")]
    + [{"superwords": 20}],
    ids=str,
)
def test_split_digits(options):
    texts = ["in 2010 mp3 costs ١٢ or 2010."] * 9
    tok = tokenloom.train(texts, vocab_size=400, split_digits=True, **options)
    for token in tok.tokenize(texts[0]):
        covered = texts[0][token.start : token.end]
        assert len(covered) == 1 or not any(map(str.isdigit, covered))
    assert tok.encode_batch(texts[:1]).tolist() == reference_ids(tok, texts[:1])


def test_superwords_save_tokens_on_held_out_text():
    texts = sample("english", 1200, 8000)
    held_out, texts = texts[::10], [text for at, text in enumerate(texts) if at % 10]
    plain = tokenloom.train(texts, vocab_size=32_000, eos="<|end|>")
    tok = tokenloom.train(iter(texts), vocab_size=32_000, eos="<|end|>", superwords=8_000)
    assert tok.vocab_size == 32_000
    assert tok.count_batch(held_out).sum() <= 0.88 * plain.count_batch(held_out).sum()
    spans = [id for id in range(32_000) if len(tok.token_bytes(id).split()) > 1]
    assert min(spans) >= 24_000
    assert tok.count(" of the") == 1
    texts = [*mixed(5), "one<|end|> of the"]
    assert tok.encode_batch(texts).tolist() == reference_ids(tok, texts)
    assert tok.decode_batch(tok.encode_batch(texts)) == texts


def test_superwords_do_not_depend_on_threads_and_go_with_like():
    like = tokenloom.load(data_path("copies/qwen3"))
    one, three = (
        tokenloom.train(mixed(), vocab_size=2000, superwords=500, like=like, threads=threads)
        for threads in (1, 3)
    )
    assert one.to_json() == three.to_json()
    assert (one.count(" of the"), one.count("2010")) == (1, 4)
    assert one.encode_batch(mixed(4)).tolist() == reference_ids(one, mixed(4))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pattern": "o200k_base"}, "must be a regex, 'gpt2'"),
        ({"pattern": "(a"}, "pattern"),
        ({"pattern": "gpt2", "kind": "unigram"}, "pattern is for"),
        ({"normalize": "nfd"}, "normalize must be one of"),
        ({"superwords": 10, "kind": "unigram"}, "byte-level BPE"),
        ({"superwords": 300}, "at most 299"),
        ({"superwords": 100}, "besides 100 superwords"),
        ({"split_digits": True, "like": tokenloom.load("bytes")}, "split_digits or like"),
    ],
)
def test_bad_options_are_refused_before_any_text_is_read(options, message):
    with pytest.raises(InputError, match=message):
        tokenloom.train(map(pytest.fail, ["read"]), vocab_size=300, **options)
