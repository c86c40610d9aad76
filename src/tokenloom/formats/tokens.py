"""Look-ups in a Spec's whole vocabulary: the model's pieces and the added tokens."""

from collections.abc import Iterable

from msgspec.structs import replace

from tokenloom.spec import AddedToken, Model, Spec, Unigram


class Vocabulary:
    def __init__(self, spec: Spec) -> None:
        self._pieces = spec.model.pieces
        self._added_ids = {token.content: token.id for token in spec.added_tokens}
        self._added_texts = {token.id: token.content for token in spec.added_tokens}
        self.size = max(len(self._pieces), max(self._added_texts, default=-1) + 1)

    def find(self, text: str) -> int | None:
        id = self._added_ids.get(text)
        return self._pieces.find(text) if id is None else id

    def text(self, id: int) -> str | None:
        if not 0 <= id < self.size:
            return None
        return self._added_texts.get(id) or self._pieces.text(id)


def unknown_id(model: Model) -> int | None:
    if isinstance(model, Unigram):
        return model.unk_id
    return None if model.unk_token is None else model.pieces.find(model.unk_token)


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
