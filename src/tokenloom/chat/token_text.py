"""What can be told from the text of tokens alone. It needs no template, and so no Jinja."""

import re
import secrets
from collections.abc import Collection, Iterable
from itertools import groupby, takewhile

ROLES = ("system", "developer", "user", "assistant", "tool", "function", "ipython", "observation")
"""The roles in common use. A template may make a token of one, as in `'<|' ~ role ~ '|>'`."""

SECRET = f"9{secrets.randbits(64):020d}"
"""A label for use beside real messages, whose author cannot know it. It is never given out."""

SYMBOL = re.compile(r"[^\w\s▁]")
REASONING = re.compile("(?i)think|thought|reason")
"""A token with such a word in it is markup within a turn, wherever a template writes it."""
_LONGEST_TAG = 64
_NOT_NAME = re.compile(r"[\W_]+")


def name_in(text: str) -> str:
    """The letters and digits, in lower case, since templates tidy a name before they write it."""
    return _NOT_NAME.sub("", text).lower()


def is_tag(token: str) -> bool:
    """Whether an added token is like `<think>`, and not a word, punctuation or white space."""
    return bool(SYMBOL.search(token) and name_in(token))


def completable(tokens: Iterable[str], literals: Iterable[str]) -> list[str]:
    """The tags that a template could put together, since a literal ends with the start of one."""
    endings: dict[str, set[str]] = {}
    for literal in literals:
        for found in SYMBOL.finditer(literal, max(0, len(literal) - _LONGEST_TAG)):
            endings.setdefault(found[0], set()).add(literal[found.start() :])
    starts = {symbol: tuple(alike) for symbol, alike in endings.items()}
    return [
        token
        for token in tokens
        if token[:-1].startswith(starts.get(token[:1], ())) and is_tag(token)
    ]


def shared_start(first: str, second: str) -> str:
    pairs = takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))
    return first[: sum(1 for _ in pairs)]


def shared_end(first: str, second: str) -> str:
    return shared_start(first[::-1], second[::-1])[::-1]


def any_of(words: Collection[str]) -> str:
    """A pattern for the longest of the words. It has the shape of a trie, as there may be many."""
    if not words:
        return "(?!)"
    branches = []
    for _, group in groupby(sorted(filter(None, words)), lambda word: word[0]):
        alike = list(group)
        shared = shared_start(alike[0], alike[-1])
        rests = [word[len(shared) :] for word in alike]
        branches.append(re.escape(shared) + (any_of(rests) if any(rests) else ""))
    return f"(?:{'|'.join(branches)})" + "?" * ("" in words)
