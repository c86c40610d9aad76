"""The patterns that need more than a DFA."""

import json
import random

import pytest

import tokenloom
from tests.support.agreement import engine
from tests.support.data import CORPORA, data_path, need, sample
from tests.support.patterns import (
    PATTERNS,
    assert_same_matches,
    random_backtracking_pattern,
    random_pattern,
    random_texts,
    unless_refused,
)
from tests.support.random_stages import byte_level, split, stage
from tokenloom.encoding.incremental import cut_blocks, encode_part
from tokenloom.errors import InputError
from tokenloom.regex.automata import compile_pattern
from tokenloom.spec import Pattern
from tokenloom.tokenizer import core_of

TINY_AYA = r"\d{1,3}(?=(?:\d{3})*\b)"
SUPERBPE = r"(?=(\d{3})+(?!\d))"
NOUGAT = r"""[()\[\]{}]|([!"#$%&'*+,\-./:;<=>?\\^_`|~])\1*"""
FRAGMENTS = (*"aaabb11 \né", "ab", "aa")


def find_all(pattern, text):
    return compile_pattern(Pattern(pattern)).find_all(text)


@pytest.mark.parametrize("syntax", ["oniguruma", "rust"])
def test_random_patterns(syntax):
    compared = 0
    for seed in range(400):
        pattern = random_backtracking_pattern(random.Random(seed), depth=1 + seed % 2)
        with unless_refused():
            assert_same_matches(pattern, syntax, random_texts(seed, 12, FRAGMENTS))
            compared += 1
    assert compared > 340


def characters_and(folder, **parts):
    """Our tokenizer and tokenizers', whose ids and word ids show every edit and every split."""
    vocab = {char: id for id, char in enumerate("ab1 \né_")}
    file = {"model": {"type": "BPE", "vocab": vocab, "merges": []}} | parts
    (folder / "tokenizer.json").write_text(json.dumps(file))
    ours = tokenloom.load(folder / "tokenizer.json")
    return ours, need("tokenizers").Tokenizer.from_str(json.dumps(file))


@pytest.mark.parametrize("make_pattern", [random_backtracking_pattern, random_pattern])
def test_windows_end_only_where_the_pattern_allows(make_pattern, tmp_path):
    compared = 0
    for seed in range(200):
        rng = random.Random(seed)
        pattern = {"Regex": make_pattern(rng, depth=1)}
        behavior = rng.choice(["Isolated", "MergedWithNext", "MergedWithPrevious", "Removed"])
        splitter = stage("Split", pattern=pattern, behavior=behavior, invert=False)
        parts = {"pre_tokenizer": splitter}
        if seed % 2:
            parts = {"normalizer": stage("Replace", pattern=pattern, content="_")}
        text = "".join(random_texts(seed, 12, FRAGMENTS))
        with unless_refused(), engine(window=3):
            ours, theirs = characters_and(tmp_path, **parts)
            want, batch = theirs.encode(text), ours.encode_batch([text], offsets=True)
            assert (batch.ids.tolist(), batch.word_ids.tolist()) == (want.ids, want.word_ids), parts
            compared += 1
    assert compared > 150


@pytest.fixture(
    scope="module",
    params=[(TINY_AYA, PATTERNS["o200k"]), (SUPERBPE,), (NOUGAT, PATTERNS["gpt2"])],
    ids=["tiny-aya", "superbpe", "nougat"],
)
def real(request, tmp_path_factory):
    file = json.loads((data_path("hub/gpt2") / "tokenizer.json").read_bytes())
    stages = [*map(split, request.param), byte_level(add_prefix_space=False, use_regex=False)]
    file["pre_tokenizer"] = stage("Sequence", pretokenizers=stages)
    path = tmp_path_factory.mktemp("real") / "tokenizer.json"
    path.write_text(json.dumps(file))
    with engine(window=50):
        ours = tokenloom.load(path)
    return ours, need("tokenizers").Tokenizer.from_file(str(path))


def test_real_patterns(real):
    ours, theirs = real
    texts = [text for corpus in CORPORA for text in sample(corpus, 10, 1500)]
    texts += ["pay 1000000 or ٢٠٢٤٥, not 4096k!!!...", "7" * 2000, "7" * 2000 + "k"]
    for text in texts:
        assert ours.encode(text) == theirs.encode(text).ids, text


def test_real_patterns_let_text_be_cut(real):
    """Streaming holds a text only as far as its last safe cut."""
    ours, _ = real
    block = b"In 2024 it rose by 1234567, or so.\n" * 200
    parts = list(cut_blocks(core_of(ours), [block] * 20))
    assert max(len(part.data) for part in parts) < 2 * len(block)
    ids = [id for part in parts for id in encode_part(core_of(ours), part).tolist()]
    assert ids == ours.encode(block.decode() * 20)


@pytest.mark.parametrize("ending", ["", "k"])
@pytest.mark.parametrize("pattern", [TINY_AYA, SUPERBPE])
def test_a_long_run_of_digits_takes_linear_time(pattern, ending):
    """In quadratic time this would pass the limit on steps, which is linear, 100 times over."""
    spans = find_all(pattern, "1" * 600_001 + ending)
    if pattern == SUPERBPE:
        assert spans == [(at, at) for at in range(1, 600_001, 3)]
    else:
        groups = [(max(end - 3, 0), end) for end in range(1, 600_002, 3)]
        assert spans == ([] if ending else groups)


def test_what_is_remembered_changes_no_match():
    """These texts are long enough for a search to start remembering."""
    texts = ["".join(random_texts(seed, 3, ("a" * 60, "b", "ab" * 40, " "))) for seed in range(20)]
    for pattern in (r"a(?=(?:aa|b)*\b)", r"(?<=b[ab]*)a(?![ab]* )", r"(?>[ab]*?b)(?=a*b)a"):
        assert_same_matches(pattern, "oniguruma", texts)


def test_nested_loops_are_not_exponential():
    assert find_all(r"(?:a+)+(?=bc)", "a" * 5000) == []


def test_a_pattern_too_large_for_a_dfa():
    assert_same_matches("[ab]*a[ab]{12}", "oniguruma", ["ab" * 9, "b" * 20, "a" + "b" * 12])


def test_past_the_limit_on_steps(tmp_path):
    ours, _ = characters_and(tmp_path, pre_tokenizer=split(r"(a+)+\1b"))
    with pytest.raises(InputError, match=r"backtracks too much.*10 million steps"):
        ours.encode("a" * 40)
    assert ours.encode("aab") == [0, 0, 1]
