"""The tokens of one text, for people to look at."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from tokenloom._kernel import untracked
from tokenloom._util import display
from tokenloom.batch import Batch
from tokenloom.encoding.batches import batch_of
from tokenloom.encoding.core import Core, ParseSpecial
from tokenloom.errors import InputError, InputTypeError
from tokenloom.spec import WordLevel, WordPiece
from tokenloom.spec.vocabulary import Vocabulary

if TYPE_CHECKING:
    from rich.text import Text

_MOST_SHOWN = 10_000
"""A notebook grows slow with many more elements in one cell."""
_TOKENS_A_STEP = 65_536
"""Ctrl-C is not heard while an array becomes a list."""


class Token(NamedTuple):
    """`text[start:end]` is what the token covers. The template's tokens cover nothing."""

    id: int
    piece: str
    start: int
    end: int


class Tokens(list[Token]):
    """What `Tokenizer.tokenize` returns: a list that notebooks and Rich show in colour."""

    def __init__(
        self, tokens: Iterable[Token], core: Core, token_bytes: Callable[[int], bytes]
    ) -> None:
        super().__init__(tokens)
        self._core = core
        self._token_bytes = token_bytes

    def __reduce__(self) -> tuple[Any, ...]:
        """As a plain list, so that the tokenizer does not travel with it."""
        return list, (list(self),)

    def _repr_html_(self) -> str:
        return display.html(self._shown())

    def __rich__(self) -> Text:
        return display.styled(self._shown())

    def _shown(self) -> list[display.Span]:
        spans = self._spans(_MOST_SHOWN)
        if len(self) > _MOST_SHOWN:
            spans.append(display.Span(f"…+{len(self) - _MOST_SHOWN:,}", "more tokens", faint=True))
        return spans

    def _spans(self, most: int | None = None) -> list[display.Span]:
        """A span for each token. Special tokens are faint."""
        special = set(self._core.special_tokens.values())
        return [
            display.Span(self._text_of(token), f"{token.id} {token.piece}", token.id in special)
            for token in self[:most]
        ]

    def _text_of(self, token: Token) -> str:
        if not token.piece:
            return f"<{token.id}>"
        # These models drop spaces, so the decoded token would show one that it does not hold.
        if isinstance(self._core.spec.model, WordPiece | WordLevel):
            return token.piece
        return self._token_bytes(token.id).decode(errors="surrogateescape") or token.piece


def tokenize(
    core: Core,
    token_bytes: Callable[[int], bytes],
    text: str | bytes,
    add_special: bool,
    parse_special: ParseSpecial,
) -> Tokens:
    if not isinstance(text, str | bytes):
        raise InputTypeError(f"text must be str or bytes, not {type(text).__name__}")
    try:
        batch = batch_of(core.call(add_special, parse_special), [text], offsets=True)
    except InputError as error:
        raise InputError(error.cause) from None
    tokens = _tokens_of(batch, core.vocabulary)
    return Tokens(tokens, core, token_bytes)


def _tokens_of(batch: Batch, vocabulary: Vocabulary) -> Iterator[Token]:
    for first in range(0, len(batch.ids), _TOKENS_A_STEP):
        step = slice(first, first + _TOKENS_A_STEP)
        ids, (starts, ends) = batch.ids[step].tolist(), batch.offsets[step].T.tolist()
        pieces = {id: vocabulary.text_of(id) or "" for id in set(ids)}
        # The garbage collector would go through millions of tokens at a time, deaf to Ctrl-C.
        yield from map(untracked, map(Token, ids, map(pieces.__getitem__, ids), starts, ends))
