"""The tokens of one text, for people to look at."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tokenloom.tokenizer import ParseSpecial, Tokenizer


class Token(NamedTuple):
    """`text[start:end]` is what the token covers. The template's tokens cover nothing."""

    id: int
    piece: str
    start: int
    end: int


class Tokens(list[Token]):
    """What `Tokenizer.tokenize` returns."""


def tokenize(
    tok: Tokenizer, text: str, *, add_special: bool, parse_special: ParseSpecial
) -> Tokens:
    batch = tok.encode_batch(
        [text], add_special=add_special, parse_special=parse_special, offsets=True
    )
    return Tokens(
        Token(id, tok.id_to_token(id) or "", start, end)
        for id, (start, end) in zip(batch.ids.tolist(), batch.offsets.tolist(), strict=True)
    )
