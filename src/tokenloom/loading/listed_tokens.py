"""Adds the tokens that a config lists to a vocabulary that is not a `tokenizer.json`."""

import numpy as np
from msgspec.structs import replace

from tokenloom._kernel import Pieces, Strings
from tokenloom.errors import FormatError
from tokenloom.loading.tokenizer_config import TokenizerConfig
from tokenloom.spec import AddedToken, Spec
from tokenloom.spec.vocabulary import Vocabulary


def with_listed_tokens(
    spec: Spec, config: TokenizerConfig, *, in_sentencepiece: bool = False, keep_own: bool = False
) -> Spec:
    """Here the ids that the config states are the ids.

    A listed token takes the place of an added token with its id, unless `keep_own`. That is how
    models give their reserved tokens a use.
    """
    listed = config.listed_tokens()
    if keep_own:
        vocabulary = Vocabulary(spec)
        listed = [token for token in listed if vocabulary.text_of(token.id) is None]
    if not listed:
        return spec
    own = {token.id: token for token in spec.added_tokens}
    renamed = {}
    tokens = []
    for token in listed:
        earlier = own.get(token.id)
        if (piece := spec.model.pieces.text(token.id)) not in (None, token.content):
            # As in InternLM2, whose spare pieces are called "[UNUSED_TOKEN_145]" and so on.
            if earlier is None and "unused" not in (piece or "").lower():
                raise FormatError(f"the added token {token.content!r} has the id of {piece!r}")
            renamed[token.id] = token.content
        tokens.append(_for_sentencepiece(token, earlier) if in_sentencepiece else token)
    ids, texts = {token.id for token in tokens}, {token.content for token in tokens}
    kept = (t for t in spec.added_tokens if t.id not in ids and t.content not in texts)
    spec = replace(spec, added_tokens=(*kept, *{t.content: t for t in tokens}.values()))
    return _with_renamed_pieces(spec, renamed) if renamed else spec


def _for_sentencepiece(token: AddedToken, own: AddedToken | None) -> AddedToken:
    if own and own.verbatim:
        return replace(own, content=token.content, special=token.special)
    # Normalizing would put a space mark before the token, and hide it inside a word.
    return replace(token, normalized=False, special=token.special or bool(own))


def _with_renamed_pieces(spec: Spec, renamed: dict[int, str]) -> Spec:
    old = spec.model.pieces
    ids, texts = old.ids().astype(np.int64), old.texts()
    pieces = Pieces(Strings(renamed.get(id) or texts[id] or "" for id in ids.tolist()), ids)
    if pieces.distinct < old.distinct:
        twice = next(text for text in renamed.values() if old.find(text) is not None)
        raise FormatError(f"the added token {twice!r} already has the id {old.find(twice)}")
    return replace(spec, model=replace(spec.model, pieces=pieces))
