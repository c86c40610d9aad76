"""Split patterns, a plain runner for DFAs, and the reference engines to compare it with."""

import random
from bisect import bisect_right
from contextlib import contextmanager
from functools import cache
from itertools import count, pairwise

from tests.support.data import need
from tokenloom.errors import UnsupportedError
from tokenloom.regex.automata import compile_pattern, nfa_automaton
from tokenloom.regex.dfa import compile_dfa
from tokenloom.regex.parser import parse
from tokenloom.spec import Pattern

_SUFFIX = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_UPPER = r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_LLAMA3 = _SUFFIX + r"|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|" + _SPACES
_O200K = (
    f"{_UPPER}*{_LOWER}+{_SUFFIX}?|{_UPPER}+{_LOWER}*{_SUFFIX}?|"
    r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|" + _SPACES
)
DEEPSEEK = (
    r"\p{N}{1,3}",
    "[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+",
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+|"""
    r" ?[\p{P}\p{S}]+[\r\n]*|" + _SPACES,
)
PATTERNS = {
    "gpt2": r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+",
    "r50k": r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s",
    "cl100k": r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+|"
    r" ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s",
    "llama3": _LLAMA3,
    "qwen": _LLAMA3.replace("{1,3}", ""),
    "o200k": _O200K,
    "tekken": _O200K.replace(f"{_SUFFIX}?", "").replace("{1,3}", ""),
    "deepseek": DEEPSEEK[2],
    "bloom": r" ?[^(\s|[.,!?…。，、।۔،])]+",
    "han_apart": r"[\p{Han}]+|[\p{Lu}\p{Lo}&&[^\p{Han}]]*[\p{Ll}\p{Lo}&&[^\p{Han}]]+|" + _SPACES,
}
EVERY_CHARACTER = "".join(chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000)
FRAGMENTS = (
    *"abAZsStTkK   \n\n\r\t019''.,/-_$éÉſßǅʰ²٣Ⅷ中あア・ー゛😀\x00\x1c\x85\xa0",
    *"\u0301\u200d\u212a\u3000\u3040\u3097\u3099\u30a0\U00011de0\U0010ffff",
    *("'s", "'LL", "'re", "'Ve", "123", "\r\n"),
)


def random_texts(seed, number, fragments=FRAGMENTS):
    rng = random.Random(seed)
    for _ in range(number):
        few = rng.sample(fragments, rng.randint(2, min(8, len(fragments))))
        yield "".join(rng.choices(few, k=rng.randint(1, 12)))


def dfa_of(pattern, syntax="oniguruma"):
    return compile_dfa(parse(Pattern(pattern, syntax)))


@cache
def _as_lists(dfa):
    return [array.tolist() for array in (*dfa.classes, dfa.transitions, dfa.starts)]


def match_ends(dfa, text):
    """For each place in the text, where the match that starts there ends, or None."""
    range_starts, values, transitions, starts = _as_lists(dfa)
    symbols = [values[bisect_right(range_starts, ord(char)) - 1] for char in text]
    symbols.append(len(starts) - 1)
    ends = []
    for start in range(len(symbols)):
        state, position, end = starts[symbols[start - 1]], start, None
        while state:
            state, matched = divmod(transitions[state][symbols[position]], 2)
            end = position if matched else end
            position += 1
        ends.append(end)
    return ends


def find_all(dfa, text):
    """The spans of successive matches. An empty match right after another match is skipped."""
    spans = []
    for start, end in enumerate(match_ends(dfa, text)):
        if end is not None and (not spans or (start >= spans[-1][1] and end > spans[-1][1])):
            spans.append((start, end))
    return spans


def isolated(dfa, text):
    """The text cut at both ends of every match."""
    cuts = sorted({0, len(text), *(cut for span in find_all(dfa, text) for cut in span)})
    return [text[start:end] for start, end in pairwise(cuts)]


def oniguruma(pattern):
    """A function from a text to the matches that tokenizers finds in it, but the empty ones."""
    tokenizers = need("tokenizers")
    split = tokenizers.pre_tokenizers.Split(tokenizers.Regex(pattern), "removed", invert=True)
    return lambda text: [piece for piece, _ in split.pre_tokenize_str(text)]


def rust(pattern, texts=()):
    """A function from a text to tiktoken's matches, whole in `texts` and else byte by byte."""
    pieces = {bytes([byte]) for byte in range(256)}
    for text in texts:
        pieces.update(text[a:b].encode() for b in range(len(text) + 1) for a in range(b))
    # tiktoken fails on an empty match unless that is a token too.
    ranks = {piece: rank for rank, piece in enumerate([b"", *pieces])}
    encoding = need("tiktoken").Encoding(
        "", pat_str=pattern, mergeable_ranks=ranks, special_tokens={}
    )
    if texts:
        return lambda text: [encoding.decode([i]) for i in encoding.encode_ordinary(text) if i]
    return lambda text: encoding.decode(encoding.encode_ordinary(text))


_REJECTIONS = (
    "Oniguruma error",
    "retry-limit",
    "Error compiling",
    "Parsing error",
    "BacktrackLimit",
)


@contextmanager
def unless_refused():
    """Leaves the block if we refuse a pattern, or if the reference rejects it or gives up on it."""
    try:
        yield
    except BaseException as error:  # The references raise no narrower type.
        is_rejected = any(message in str(error) for message in _REJECTIONS)
        if not (is_rejected or isinstance(error, UnsupportedError)):
            raise


def assert_same_matches(pattern, syntax, texts):
    """Both as the pattern is compiled, which is to a DFA if it can be, and as an NFA."""
    texts, source = list(texts), Pattern(pattern, syntax)
    usual, nfa = compile_pattern(source), nfa_automaton(parse(source))
    reference = rust(pattern, texts) if syntax == "rust" else oniguruma(pattern)
    for text in texts:
        spans = usual.find_all(text)
        assert spans == nfa.find_all(text), (pattern, syntax, text)
        found = [text[start:end] for start, end in spans if start < end]
        assert found == reference(text), (pattern, syntax, text)


ATOMS = (
    *"aaabbsSkt .\né",
    *(r"\s", r"\S", r"\w", r"\W", r"\d", r"\h", r"\p{Lu}", r"\P{Ll}", r"\x41", r"\u00e9", r"\."),
    *(
        "[ab]",
        "[^a]",
        "[a-k]",
        "[^A-Z]",
        r"[\w&&[^a]]",
        r"[^\s[^b]]",
        "[[:upper:]]",
        "[[:^lower:]]",
    ),
    *(
        r"[\W1]",
        r"[^\p{Lu}1]",
        "[[^a]&&[^S]]",
        "[^[^a]&&[^S]]",
        "[]a]",
        "[a-]",
        "[-a]",
        r"[^\P{Lu}]",
    ),
)
ANCHORS = ("^", "$", r"\A", r"\z", r"\b", r"\B", r"(?=\s|$)", r"(?<=\A|a)", r"(?!b|\z)")
LOOKS = ("?=", "?!", "?<=", "?<!")
REPEATS = ("?", "*", "+", "{2}", "{1,2}", "{,2}", "{2,}", "{0}", "{1}", "{2,2}", "{0,1}")
SMALL_ALPHABET = (*"aaabbAsSkKt1 .\n\né²ſ\u212a", "ab", "aa")


def random_pattern(rng, depth=2):
    def item():
        roll = rng.random()
        if roll < 0.08:
            return rng.choice(ANCHORS)
        if roll < 0.16:
            return f"({rng.choice(LOOKS)}{rng.choice(ATOMS)})"
        atom = rng.choice(ATOMS)
        if roll < 0.4 and depth:
            head = rng.choice(["", "?:", "?:", "?i:", "?m:", "?-i:"])
            atom = f"({head}{random_pattern(rng, depth - 1)})"
        bare = atom.replace("[^", "").replace("[:^", "")
        # Both engines reject some repeats of groups that hold an anchor or a look-around.
        if rng.random() < 0.45 and not any(look in bare for look in (*ANCHORS, *LOOKS)):
            atom += rng.choice(REPEATS) + rng.choice(["", "", "", "", "?", "?", "+", "+", "*"])
        return atom

    lengths = rng.choices([0, 1, 2, 3], [1, 14, 10, 5], k=rng.choice([1, 1, 2, 3]))
    return "|".join("".join(item() for _ in range(length)) for length in lengths)


def random_backtracking_pattern(rng, depth=2):
    """With long look-arounds, atomic groups, backreferences and loops that can be empty."""
    closed, opened = [], count(1)

    def item(depth, behind):
        roll = rng.random()
        if roll < 0.06:
            return rng.choice([r"\b", r"\B", r"\A", "^"] + [r"\z", "$", r"\Z"] * (not behind))
        if roll < 0.24 and depth:
            head = rng.choice(LOOKS[2:] if behind else LOOKS)
            return f"({head}{options(depth - 1, '<' in head)})"
        atom = rng.choice([*"aaabb1 .", "[ab]", r"\d", r"\w", r"\s", "[^a]", "é"])
        if roll < 0.5 and depth:
            head = rng.choice(["?:"] if behind else ["", "", "?:", "?>"])
            number = None if head else next(opened)
            atom = f"({head}{options(depth - 1, behind)})"
            closed.extend([number] if number else [])
        elif roll < 0.7 and closed and not behind:
            atom = f"(?:\\{rng.choice(closed)})"
        if rng.random() < 0.45:
            atom += rng.choice(["?", "*", "+", "*", "+", "{2}", "{1,2}", "{2,}"])
            atom += rng.choice(["", "", "", "?"] + ["+"] * (not behind))
        return atom

    def options(depth, behind=False):
        lengths = rng.choices([0, 1, 2, 3], [1, 8, 10, 5], k=rng.choice([1, 1, 2]))
        return "|".join("".join(item(depth, behind) for _ in range(n)) for n in lengths)

    return options(depth)
