"""The control tokens of a template, and an encoding that gives them only where they are trusted."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokenloom._kernel import Call
from tokenloom._util.lazy import cached_property
from tokenloom.chat.token_text import SYMBOL, any_of, completable, name_in
from tokenloom.encoding.core import Core


class Encoded(NamedTuple):
    ids: list[int]
    offsets: NDArray[np.int32]


class ControlTokens:
    """The special tokens, the turn markers, and the other added tokens that a template has.

    An added token without a symbol, such as a word or a run of newlines, is never one of the last.
    """

    def __init__(self, core: Core, literals: Collection[str], reserved: Collection[str]) -> None:
        """`reserved` tokens come only from the template: turn markers, BOS and EOS."""
        joined = "\0".join(literals)
        controls = [
            token
            for token in core.spec.added_tokens
            if token.special
            or token.content in reserved
            or (token.content in joined and SYMBOL.search(token.content))
        ]
        self.by_id = {token.id: token.content for token in controls}
        texts = {token.content for token in controls} - {""}
        self.pattern = re.compile(any_of(texts))
        edges = {edge for text in texts for edge in _edges_of(text)}
        self.edges = sorted(edges)
        """No control token can be written without one of these at both its ends."""
        self.markup = _outside(texts, texts.intersection(reserved))
        """The control tokens that an answer or a system prompt may have."""
        tags = {text for text in literals if len(text) > 2 and {text[0], text[-1]} <= edges}
        self.plain_tags = _outside({tag for tag in tags if not self.pattern.search(tag)}, texts)
        """The literals that look like control tokens and are not, such as `<b>`."""
        names = set(map(name_in, completable(texts, literals)))
        self._names = "\0".join(names)
        self._longest_name = max(map(len, names), default=0)
        plain = [token.id for token in controls if not token.special]
        engine = core.engine(suppress_specials=True, also_suppress=plain)
        self._call = Call(engine, add_special=False, markup=plain)

    @cached_property
    def any_tag(self) -> re.Pattern[str]:
        """Finds a control token or a plain tag, as its one group."""
        return re.compile(f"({any_of({*self.by_id.values(), *self.plain_tags} - {''})})")

    def could_complete(self, text: str) -> bool:
        """Whether the template could make a control token of it, as in `'<tool_' ~ text ~ '>'`."""
        # The start of a text usually shows that it is too long to be a name.
        if not self._names or len(name_in(text[:100])) > self._longest_name:
            return False
        name = name_in(text)
        return bool(name) and name in self._names

    def encode(self, text: str, escaped: str) -> Encoded:
        """Gives a control token only where `escaped`, a text of the same length, has it too."""
        trusted = bytearray(len(text))
        for found in self.pattern.finditer(escaped):
            trusted[found.start() : found.end()] = b"\1" * len(found[0])
        ids, offsets = self._call.encode_guarded(text, bytes(trusted))
        return Encoded(ids, np.frombuffer(offsets, np.int32).reshape(-1, 2))


def _edges_of(token: str) -> list[str]:
    symbols = SYMBOL.findall(token)
    return [symbols[0], symbols[-1]] if symbols else [token]


def _outside(texts: set[str], tokens: set[str]) -> set[str]:
    """The texts that are no part of any of the tokens, in any case."""
    joined = "\0".join(tokens).lower()
    return {text for text in texts if text.lower() not in joined}
