"""The ids that a model implies: of its unknown token, and of the tokens added to it."""

from collections.abc import Iterable, Mapping

import numpy as np
from msgspec.structs import replace

from tokenloom._kernel import Pieces, Strings
from tokenloom.spec import AddedToken, Model, Unigram


def unknown_id(model: Model) -> int | None:
    if isinstance(model, Unigram):
        return model.unk_id
    return None if model.unk_token is None else model.pieces.find(model.unk_token)


def with_pieces(pieces: Pieces, texts: Mapping[int, str]) -> Pieces:
    """With these texts at these ids."""
    if not texts:
        return pieces
    raws = pieces.raws()
    by_id = {id: raws[id] or b"" for id in pieces.ids().tolist()} | dict(texts)
    return Pieces(Strings(by_id.values()), np.fromiter(by_id, np.int64))


def numbered(tokens: Iterable[AddedToken], model: Model) -> tuple[AddedToken, ...]:
    """With the ids that tokenizers gives them, which ignores those that a file states.

    A token has its id in the vocabulary, or else the next after the vocabulary's count. A token
    that is listed again keeps its id, takes the later flags, and stays special if it was.
    """
    pieces = model.pieces
    next_id = len(pieces) if isinstance(model, Unigram) else pieces.distinct
    by_content: dict[str, AddedToken] = {}
    for token in tokens:
        if earlier := by_content.get(token.content):
            token = replace(token, id=earlier.id, special=token.special or earlier.special)
        elif token.content:
            id = pieces.find(token.content)
            if id is None:
                id, next_id = next_id, next_id + 1
            token = token if token.id == id else replace(token, id=id)
        else:
            continue
        by_content[token.content] = token
    return tuple(by_content.values())
