"""The tokens of one text, for people to look at."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from tokenloom import display
from tokenloom.errors import InputTypeError
from tokenloom.spec import WordLevel, WordPiece

if TYPE_CHECKING:
    from rich.text import Text

    from tokenloom.tokenizer import ParseSpecial, Tokenizer

_MOST_SHOWN = 10_000
"""A notebook grows slow with many more elements in one cell."""


class Token(NamedTuple):
    """`text[start:end]` is what the token covers. The template's tokens cover nothing."""

    id: int
    piece: str
    start: int
    end: int


class Tokens(list[Token]):
    """What `Tokenizer.tokenize` returns: a list that notebooks and Rich show in colour."""

    def __init__(self, tok: Tokenizer, tokens: Iterable[Token]) -> None:
        super().__init__(tokens)
        self._tok = tok

    def __reduce__(self) -> tuple[Any, ...]:
        """As a plain list, so that the tokenizer does not travel with it."""
        return list, (list(self),)

    def _repr_html_(self) -> str:
        return display.html(self._shown())

    def __rich__(self) -> Text:
        return display.styled(self._shown())

    def _shown(self) -> list[display.Span]:
        spans = spans_of(self._tok, self[:_MOST_SHOWN])
        if len(self) > _MOST_SHOWN:
            spans.append(display.Span(f"…+{len(self) - _MOST_SHOWN:,}", "more tokens", faint=True))
        return spans


def spans_of(tok: Tokenizer, tokens: Iterable[Token]) -> list[display.Span]:
    """A span for each token. Special tokens are faint."""
    special = set(tok.special_tokens.values())
    # These models drop spaces, so that the text of a token would show one that it does not hold.
    as_pieces = isinstance(tok._spec.model, WordPiece | WordLevel)

    def text_of(token: Token) -> str:
        data = b"" if as_pieces or not token.piece else tok.token_bytes(token.id)
        return data.decode(errors="surrogateescape") or token.piece

    return [
        display.Span(text_of(token), f"{token.id} {token.piece}", token.id in special)
        for token in tokens
    ]


def tokenize(
    tok: Tokenizer, text: str | bytes, *, add_special: bool, parse_special: ParseSpecial
) -> Tokens:
    if not isinstance(text, str | bytes):
        raise InputTypeError(f"text must be str or bytes, not {type(text).__name__}")
    batch = tok.encode_batch(
        [text], add_special=add_special, parse_special=parse_special, offsets=True
    )
    places = zip(batch.ids.tolist(), batch.offsets.tolist(), strict=True)
    return Tokens(tok, (Token(id, tok.id_to_token(id) or "", *span) for id, span in places))
