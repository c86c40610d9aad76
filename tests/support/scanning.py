"""Every scanner, and texts that are hard for scanners."""

import random

from tests.support.patterns import FRAGMENTS
from tokenloom.compiler import scanners
from tokenloom.regex import unicode
from tokenloom.regex.charset import CharSet
from tokenloom.spec import Pattern

_MORE = ("'d", "'m", "'ll", "word", "WORD", "é", "Я", "▁", "//", "\u2003", "\U0001d400", "”")


def every_scanner():
    found = [scanners.find_scanner(tuple(map(Pattern, texts))) for _, texts in scanners.KNOWN]
    none, spaces = CharSet(), unicode.white_space()
    return [
        *found,
        scanners.word_scanner(spaces, unicode.bert_punctuation(), none, none),
        scanners.word_scanner(spaces, none, CharSet.of("▁"), none),
        scanners.word_scanner(spaces, none, none, unicode.word()),
        scanners.word_scanner(none, none, CharSet.of(" "), none),
    ]


def hard_texts(seed, count):
    """Few kinds of character in each, so that rare neighbours meet, also at the ends of blocks."""
    rng = random.Random(seed)
    for _ in range(count):
        few = rng.sample([*FRAGMENTS, *_MORE], rng.randint(2, 10))
        runs = rng.choices([1, 2, 3, 30], weights=[50, 5, 3, 1], k=rng.randint(1, 90))
        yield "".join(rng.choice(few) * run for run in runs)
