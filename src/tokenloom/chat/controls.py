"""The control tokens of a template, and an encoding that gives them only where they are trusted."""

import re
from collections.abc import Collection
from itertools import groupby, takewhile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokenloom._kernel import Call
from tokenloom.encoding.encoder import Encoder

_SYMBOL = re.compile(r"[^\w\s▁]")
_NOT_NAME = re.compile(r"[\W_]+")


class Encoded(NamedTuple):
    ids: list[int]
    offsets: NDArray[np.int32]


class Controls:
    """Special tokens, and markup: other added tokens that stand in a template's `literals`.

    An added token without a symbol, such as a word or a run of newlines, is not markup.
    """

    def __init__(self, encoder: Encoder, literals: str) -> None:
        """Each of the `literals` ends with a NUL."""
        spec, plan = encoder.spec, encoder.plan
        specials = [token for token in spec.added_tokens if token.special]
        markup = [
            token
            for token in spec.added_tokens
            if not token.special and token.content in literals and _SYMBOL.search(token.content)
        ]
        contents = {token.content for token in specials + markup}
        self.pattern = re.compile(_any_of(contents))
        edges = {edge for content in contents for edge in _edges_of(content)}
        self.edges = re.compile(_any_of(edges))
        """No control token can be spelled without a match of this at both its ends."""
        self._names = {_name_in(text) for text in contents if _is_opened_in(literals, text)} - {""}
        self._markup = [token.id for token in markup]
        self._call = Call(plan.engine(hide_specials=True, markup=self._markup), add_special=False)

    def is_name(self, text: str) -> bool:
        """Whether the template could make a control token of it, as in `'<' ~ text ~ '>'`."""
        return bool(self._names) and _name_in(text) in self._names

    def encode(self, text: str, witness: str) -> Encoded:
        """Gives a control token only where `witness`, a text of the same length, has it too."""
        trusted = bytearray(len(text))
        for found in self.pattern.finditer(witness):
            trusted[found.start() : found.end()] = b"\1" * len(found[0])
        ids, offsets = self._call.encode_guarded(text, bytes(trusted), self._markup)
        return Encoded(ids, np.frombuffer(offsets, np.int32).reshape(-1, 2))


def shared_start(first: str, second: str) -> str:
    pairs = takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))
    return first[: sum(1 for _ in pairs)]


def _name_in(text: str) -> str:
    """Templates tidy a name before they write it, so only its letters and digits count."""
    return _NOT_NAME.sub("", text).lower()


def _is_opened_in(literals: str, content: str) -> bool:
    opening = _NOT_NAME.match(content)
    ends = range(1, opening.end() + 1) if opening else ()
    return any(f"{content[:end]}\0" in literals for end in ends)


def _edges_of(content: str) -> list[str]:
    symbols = _SYMBOL.findall(content)
    return [symbols[0], symbols[-1]] if symbols else [content]


def _any_of(words: Collection[str]) -> str:
    """A pattern for the longest of the words. It has the shape of a trie, as there may be many."""
    if not words:
        return "(?!)"
    branches = []
    for _, group in groupby(sorted(filter(None, words)), lambda word: word[0]):
        alike = list(group)
        shared = shared_start(alike[0], alike[-1])
        rests = [word[len(shared) :] for word in alike]
        branches.append(re.escape(shared) + (_any_of(rests) if any(rests) else ""))
    return f"(?:{'|'.join(branches)})" + "?" * ("" in words)
