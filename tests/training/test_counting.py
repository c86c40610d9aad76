import random
from collections import Counter

import pytest

import tokenloom
from tests.support.data import data_path, need
from tests.support.process import output_of
from tests.training.support import mixed
from tokenloom.errors import InputError
from tokenloom.spec.kinds import blank_spec
from tokenloom.training import MAX_WORDS
from tokenloom.training.counting import count_words
from tokenloom.training.merges import listed
from tokenloom.training.options import checked_options


def counted(spec, texts, threads, max_words=MAX_WORDS):
    [words] = count_words([spec], texts, checked_options(2, None, max_words, threads, None))
    counts = dict(zip(listed(words.words), words.counts().tolist(), strict=True))
    assert len(counts) == len(words)
    return counts


def many_words(count):
    rng = random.Random(0)
    words = [str(number).rjust(number % 40, "w") for number in range(count)]
    return [" ".join(rng.choices(words[: rng.choice([50, count])], k=1000)) for _ in range(400)]


@pytest.mark.parametrize(
    "name", ["hub/gpt2", "hub/bert", "hub/t5", "copies/qwen3", "copies/mistral_v1"]
)
def test_words_are_those_of_tokenizers(name):
    file = data_path(name) / "tokenizer.json"
    theirs = need("tokenizers").Tokenizer.from_file(str(file))
    added = [token.content for token in theirs.get_added_tokens_decoder().values()]
    texts = [text for text in mixed(25) if not any(token in text for token in added)]
    # Threads share the long one.
    texts = [*texts[::3], "\n".join(texts), "", "\0\0 a\0 ▁a a ▁▁a ▁"]
    expected = Counter()
    for text in texts:
        normal = theirs.normalizer.normalize_str(text) if theirs.normalizer else text
        split = theirs.pre_tokenizer.pre_tokenize_str(normal) if theirs.pre_tokenizer else None
        expected.update([word for word, _ in split] if split else filter(None, [normal.strip(" ")]))
    spec = tokenloom.load(file)._spec
    assert counted(spec, texts, 3) == expected
    assert counted(spec, [text.encode() for text in texts], 1) == expected


def test_more_words_than_a_thread_keeps():
    texts = many_words(300_000)
    assert counted(blank_spec("word"), texts, 2) == Counter(" ".join(texts).split())


def test_the_cap_warns_keeps_frequent_words_and_ignores_threads():
    texts = many_words(300_000)
    results = []
    for threads in (1, 3):
        with pytest.warns(UserWarning, match="max_words=20000"):
            results.append(counted(blank_spec("word"), texts, threads, max_words=20_000))
    assert results[0] == results[1]
    assert 10_000 <= len(results[0]) <= 20_000
    assert dict(Counter(" ".join(texts).split()).most_common(50)).items() <= results[0].items()


def test_the_cap_does_not_hang_on_millions_of_equally_rare_words():
    script = """
        from tests.support.process import distinct_words
        from tests.training.test_counting import blank_spec, counted
        print(len(counted(blank_spec("word"), [distinct_words(0, 4_000_000)], 1, 2_600_000)))
    """
    assert output_of(script) == "1300000"


def test_a_bad_text_in_a_later_batch_is_named():
    with pytest.raises(InputError, match=r"texts\[6\].*byte 2"):
        counted(blank_spec("word"), ["a " * 2**19] * 6 + [b"ab\xff"], 2)
