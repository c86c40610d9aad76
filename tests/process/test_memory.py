"""Small versions of what `tools/measure_process.py` measures, each in a fresh process."""

import platform
import textwrap

import pytest

from tests.support.data import data_path
from tests.support.process import output_of

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs Linux and glibc")

PRELUDE = """
import gc, sys, tokenloom
from tests.support.process import USES, distinct_words, peak_bytes, resident_bytes
"""


def megabytes(script, *arguments):
    return int(output_of(PRELUDE + textwrap.dedent(script), *arguments)) / 10**6


@pytest.mark.parametrize("model", ["hub/gpt2", "hub/t5/spiece.model"])
def test_a_document_is_not_copied_and_neither_are_its_ids(model):
    script = """
        tok, text = tokenloom.load(sys.argv[1]), "Some words, 12 numbers and 中文. " * 1_500_000
        peak, batch = peak_bytes(lambda: tok.encode_batch([text], threads=2))
        assert batch.ids.nbytes > 50e6
        print(peak - batch.ids.nbytes)
    """
    assert megabytes(script, data_path(model)) < 40


def test_many_cores_take_no_more_memory_for_one_document():
    script = """
        tok, text = tokenloom.load(sys.argv[1]), distinct_words(0, 4_000_000)
        peak, count = peak_bytes(lambda: tok.count_batch([text], threads=64))
        assert count[0] == tok.count_batch([text], threads=1)[0]
        print(peak)
    """
    assert megabytes(script, data_path("hub/gpt2")) < 120


def test_distinct_words_fill_the_cache_and_no_more():
    script = """
        tokenloom.configure(cache_bytes=4 << 20, threads=1)
        tok = tokenloom.load(sys.argv[1])
        levels = []
        for first in range(0, 1_000_000, 50_000):
            tok.count(distinct_words(first, 50_000))
            levels.append(resident_bytes())
        print(max(levels[10:]) - max(levels[:10]))
    """
    assert megabytes(script, data_path("hub/gpt2")) < 3


def test_a_tokenizer_that_is_dropped_leaves_nothing():
    script = """
        text = distinct_words(0, 100)
        kinds = "byte-bpe", "sentencepiece-bpe", "wordpiece", "unigram"
        files = [tokenloom.train([text] * 2, vocab_size=400, kind=k).to_json() for k in kinds]
        def level():
            for file in files * 10:
                tok = tokenloom.Tokenizer.from_json(file)
                for use in USES.values():
                    use(tok, text)
            gc.collect()
            return resident_bytes()
        first = level()
        print(level() - first)
    """
    assert megabytes(script) < 1


def test_idle_caches_share_one_budget():
    """That is 134 MB. Without it, each of these tokenizers would keep more than that."""
    script = """
        toks = [tokenloom.load(sys.argv[1]) for _ in range(3)]
        texts = [distinct_words(first, 20_000) for first in range(0, 1_600_000, 20_000)]
        toks[0].count_batch(["warm"])
        before = resident_bytes()
        for tok in toks:
            tok.count_batch(texts, threads=64)
        print(resident_bytes() - before)
    """
    assert megabytes(script, data_path("hub/gpt2")) < 200
