"""Which rows of an old tokenizer's embedding serve each token of a new one."""

import numpy as np
from numpy.typing import NDArray

from tokenloom.encoding.core import Core
from tokenloom.errors import InputError
from tokenloom.spec import Spec
from tokenloom.spec.vocabulary import Vocabulary
from tokenloom.training.blueprint import is_byte_level
from tokenloom.training.merges import affixes
from tokenloom.training.segmenting import split_pieces


def ids_from(new: Spec, old: Spec) -> NDArray[np.int64]:
    """For each id of `new`, that of the same token in `old`, or -1."""
    if _notation(new) != _notation(old):
        raise InputError(
            "the two tokenizers write their pieces in different ways, so equal pieces are not the "
            f"same token: this one is {_notation(new)}, and the old one is {_notation(old)}"
        )
    now, then = _tokens(new), _tokens(old)
    old_ids = {token: id for id, token in enumerate(then) if token}
    # An id stays as it is where a vocabulary lists a piece twice.
    ids = (
        id if token and then[id : id + 1] == [token] else old_ids.get(token, -1) if token else -1
        for id, token in enumerate(now)
    )
    return np.fromiter(ids, np.int64, len(now))


def decompose(new: Spec, old: Core) -> dict[int, list[int]]:
    """For each token that `new` has and `old` lacks, the ids with which `old` encodes it."""
    text_of = Vocabulary(new).text_of
    lacking = np.flatnonzero(ids_from(new, old.spec) < 0).tolist()
    fresh = {id: text for id in lacking if (text := text_of(id)) is not None}
    parts = dict(zip(fresh, split_pieces(old.spec.model, list(fresh.values())), strict=True))
    for token in new.added_tokens:
        if token.id in fresh:
            parts[token.id] = old.call(add_special=False, parse_special=True).encode(token.content)
    return parts


def _notation(spec: Spec) -> str:
    marks = "".join(f" with {affix!r}" for affix in affixes(spec.model) if affix)
    return ("byte-level" if is_byte_level(spec) else "in characters") + marks


def _tokens(spec: Spec) -> list[tuple[str, bool] | None]:
    """By id, the text, and whether it is a byte-level added token: "é" is then not the byte "é"."""
    vocabulary = Vocabulary(spec)
    added = spec.added_tokens if is_byte_level(spec) else ()
    literal = {token.id for token in added if not token.content.isascii()}
    texts = map(vocabulary.text_of, range(vocabulary.size))
    return [None if text is None else (text, id in literal) for id, text in enumerate(texts)]
