from itertools import pairwise
from random import Random

import pytest

import tokenloom
from tests.support.corpus import tokenizer
from tests.support.data import CORPORA, need, sample
from tests.support.random_text import nasty_texts

MODELS = [
    *("hub/gpt2", "hub/roberta", "copies/qwen3", "native/cl100k_base.tiktoken"),
    *("copies/mistral_v1", "native/mistral-v1.model", "hub/bert", "hub/t5", "hub/xlmr"),
    *("bytes", "char", "word"),
]


@pytest.fixture(params=MODELS, scope="module")
def tok(request):
    if request.param in ("char", "word"):
        texts = ["the weather in northern towns was unremarkable.\n"] * 2
        with pytest.warns(UserWarning, match="enough for only"):
            return tokenloom.train(texts, vocab_size=99, kind=request.param, unk="<unk>")
    return tokenloom.load("byt5") if request.param == "bytes" else tokenizer(request.param)


def count(tok, text):
    return len(tok.encode(text, parse_special=False))


def cases(tok):
    random = Random(0)
    texts = [text for corpus in CORPORA for text in sample(corpus, 8, 3000)]
    texts += nasty_texts(random, 300, list(tok.special_tokens)[:4])
    texts += [" " * 5000, "a" * 5000, "\n" * 500, "a\ud800" * 100, "e" + "\u0301" * 200]
    for text in texts:
        least = max(count(tok, char) for char in {*text, "a"})
        yield text, least + random.choice([0, 1, 5, 30, 128])


def check_each(tok, text, limit, chunks):
    for chunk in chunks:
        assert chunk.text == text[chunk.start : chunk.end] != ""
        assert count(tok, chunk.text) == chunk.count <= limit


def test_chunks_fit_and_join_to_the_text(tok):
    for text, limit in cases(tok):
        chunks = tok.chunk(text, limit)
        check_each(tok, text, limit, chunks)
        assert "".join(chunk.text for chunk in chunks) == text


def test_overlapping_chunks_fit_advance_and_cover_the_text(tok):
    random, added = Random(1), count(tok, "")
    for text, limit in cases(tok):
        overlap = random.randrange(limit - added)
        chunks = tok.chunk(text, limit, overlap=overlap)
        check_each(tok, text, limit, chunks)
        assert not text or (chunks[0].start, chunks[-1].end) == (0, len(text))
        for before, after in pairwise(chunks):
            assert before.start < after.start <= before.end < after.end
            assert count(tok, text[after.start : before.end]) - added <= overlap


def test_cuts_prefer_a_paragraph_then_a_sentence_then_a_word(tok):
    random = Random(2)
    words = ["the", "weather", "in", "northern", "towns", "was", "unremarkable"]
    sentences = [" ".join(random.choices(words, k=random.randint(4, 12))) + "." for _ in range(90)]
    paragraphs = [" ".join(sentences[at : at + random.randint(1, 6)]) for at in range(0, 90, 6)]
    for units, gap in ((paragraphs, "\n\n"), (sentences, " "), (words * 20, " ")):
        limit = max(count(tok, f" {unit}{gap}") for unit in units) + 2
        text = gap.join(units)
        ends = {len(gap.join(units[:number])) for number in range(len(units) + 1)}
        chunks = tok.chunk(text, limit)
        assert len(chunks) > 3
        assert {chunk.start + len(chunk.text.rstrip()) for chunk in chunks} <= ends


def test_truncate_fits(tok):
    for text, limit in cases(tok):
        start, end = tok.truncate(text, limit), tok.truncate(text, limit, side="left")
        assert text.startswith(start) and text.endswith(end)
        assert max(count(tok, start), count(tok, end)) <= limit
        assert (start == text) == (end == text) == (count(tok, text) <= limit)


def test_truncate_keeps_nearly_all_that_fits(tok):
    text = " ".join(sample("english", 20))
    for side in ("left", "right"):
        assert 97 <= count(tok, tok.truncate(text, 100, side=side)) <= 100


def texts_of(text, limit, **options):
    return [chunk.text for chunk in tokenizer().chunk(text, limit, **options)]


def test_examples():
    assert tokenizer().chunk("Hello world", 9) == [tokenloom.Chunk("Hello world", 0, 11, 2)]
    assert texts_of("", 9) == []
    assert texts_of("a b c d e f", 4, overlap=2) == ["a b c d", " c d e f"]
    assert texts_of("Title\n\n" + "a b c d e f g h i j k", 10)[0] == "Title\n\na b c d e f g"
    assert texts_of("你好。再见。", 8) == ["你好。", "再见。"]
    assert tokenizer().truncate("a b c", 2) == "a b"
    assert tokenizer().truncate("a b c", 2, side="left") == " b c"
    assert tokenizer().truncate("a b c", 0) == ""


@pytest.mark.parametrize("cluster", ["e\u0301\u0323", "👩\u200d🔬", "👍🏽"])
def test_a_cluster_stays_whole_where_it_fits(cluster):
    assert all(text.replace(cluster, "") == "" for text in texts_of(cluster * 40, 13))


@pytest.mark.parametrize("corpus", CORPORA)
def test_chunks_are_at_least_as_full_as_those_of_semchunk(corpus):
    tok, texts = tokenizer(), sample(corpus, 20, 20_000)
    theirs = need("semchunk").chunkerify(tok.count, 128)(texts)
    their_counts = [tok.count(text) for chunks in theirs for text in chunks]
    counts = [chunk.count for text in texts for chunk in tok.chunk(text, 128)]
    assert sum(counts) / len(counts) >= sum(their_counts) / len(their_counts)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: tokenizer().chunk("ab 鬱", 2), ValueError, "'鬱' at position 3, which needs 3"),
        (lambda: tokenizer().chunk("a", 4, overlap=4), ValueError, "overlap must be less than"),
        (lambda: tokenizer().chunk("a", -1), ValueError, "max_tokens must be at least 0"),
        (lambda: tokenizer().chunk("a", 1.5), TypeError, "max_tokens must be an integer"),
        (lambda: tokenizer().chunk(["a"], 4), TypeError, "text must be a str, not list"),
        (lambda: tokenizer().truncate("a", 4, side="top"), ValueError, "side must be"),
        (lambda: tokenizer("hub/bert").truncate("a", 1), ValueError, "less than the 2"),
    ],
)
def test_bad_input(call, error, words):
    with pytest.raises(error, match=words):
        call()
