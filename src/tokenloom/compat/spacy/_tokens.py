"""What the encoders read from spaCy's tokens, and what they give back."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from spacy.tokens import Doc, Span, Token
from thinc.api import Model, Ragged

TokenSequence = Doc | Span | Sequence[Token]
Encoder = Model[list[Any], list[Ragged]]
Encoded = tuple[list[Ragged], Callable[[Any], list[Any]]]


class Columns(NamedTuple):
    words: list[str]
    spaced: list[bool]
    """Whether a space follows the token."""
    blank: list[bool]
    """Whether the token is white space itself."""


def columns_of(tokens: TokenSequence) -> Columns:
    if isinstance(tokens, Doc):
        # This makes no `Token` objects, which cost more than the encoding does.
        table = tokens.to_array(["ORTH", "SPACY", "IS_SPACE"])
        hashes, spaced, blank = table.T.tolist()
        return Columns(list(map(tokens.vocab.strings.__getitem__, hashes)), spaced, blank)
    listed = list(tokens)
    return Columns(
        [token.text for token in listed],
        [bool(token.whitespace_) for token in listed],
        [token.is_space for token in listed],
    )


def framed(
    model: Encoder, before: list[int], ids: NDArray[Any], lengths: NDArray[Any], after: list[int]
) -> Ragged:
    """A row for each token, between one for the opening ids and one for the closing ids."""
    data: Any = np.concatenate([before, ids, after], dtype=np.int32, casting="unsafe")
    rows: Any = np.concatenate([[len(before)], lengths, [len(after)]], dtype=np.int32)
    return Ragged(model.ops.asarray1i(data), model.ops.asarray1i(rows))


def no_gradient(_: Any) -> list[Any]:
    return []
