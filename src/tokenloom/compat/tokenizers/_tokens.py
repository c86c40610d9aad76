"""Views of one vocabulary and its added tokens, built on first use and shared by all copies."""

from collections.abc import Iterable
from typing import Any

import tokenizers

from tokenloom._util.lazy import cached_property
from tokenloom.compat.tokenizers._models import Model, model_for
from tokenloom.errors import InputTypeError
from tokenloom.spec import AddedToken, Spec, Unigram
from tokenloom.spec.vocabulary import Vocabulary

_FLAGS = ("special", "normalized", "single_word", "lstrip", "rstrip")


class Tokens:
    def __init__(self, spec: Spec) -> None:
        self._spec = spec

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self._spec)

    @cached_property
    def model(self) -> Model:
        return model_for(self._spec.model)

    @cached_property
    def ids(self) -> dict[str, int]:
        return self.model_ids() | {token.content: token.id for token in self._spec.added_tokens}

    @cached_property
    def texts(self) -> dict[int, str | None]:
        added = {token.id: token.content for token in reversed(self._spec.added_tokens)}
        return dict(enumerate(self._spec.model.pieces.texts())) | added

    @cached_property
    def size(self) -> int:
        pieces = self._spec.model.pieces
        return pieces.distinct + sum(
            pieces.find(t.content) is None for t in self._spec.added_tokens
        )

    @cached_property
    def real_added_tokens(self) -> Any:
        """A `tokenizers.Tokenizer` with only the added tokens, which it lists quickly."""
        ids = {token.content: token.id for token in self._spec.added_tokens}
        return self._with_added_tokens(tokenizers.Tokenizer(tokenizers.models.WordLevel(ids)))

    def model_ids(self) -> dict[str, int]:
        texts = self._spec.model.pieces.texts()
        return {text: id for id, text in enumerate(texts) if text is not None}

    def real_decoder(self, shell: Any) -> Any:
        """A `tokenizers.Tokenizer` that can only decode. With no merges, it is quick to build."""
        model: Any
        if isinstance(self._spec.model, Unigram) and len(self.ids) < self.vocabulary.size:
            # Only a list can hold a piece twice.
            texts = map(self.texts.get, range(self.vocabulary.size))
            model = tokenizers.models.Unigram([(text or "", 0.0) for text in texts])
        else:
            model = tokenizers.models.WordLevel(self.ids)
        real = tokenizers.Tokenizer(model)
        real.normalizer, real.decoder = shell.normalizer, shell.decoder
        return self._with_added_tokens(real)

    def with_added(
        self, tokens: Iterable[Any], special: bool
    ) -> tuple[tuple[AddedToken, ...], int]:
        """All added tokens once these are among them, and how many are new or have new flags."""
        added = {token.content: token for token in self._spec.added_tokens}
        next_id, count = self.vocabulary.size, 0
        for index, given in enumerate(tokens):
            token = _as_added_token(given, special, index)
            if not token.content:
                continue
            known = added.get(token.content)
            id = known.id if known else self._spec.model.pieces.find(token.content)
            if id is None:
                id, next_id = next_id, next_id + 1
            added[token.content] = AddedToken(id, token.content, **_flags_of(token))
            count += added[token.content] != known
        return tuple(added.values()), count

    def _with_added_tokens(self, real: Any) -> Any:
        added = self._spec.added_tokens
        real.add_tokens([tokenizers.AddedToken(t.content, **_flags_of(t)) for t in added])
        return real


def _as_added_token(token: Any, special: bool, index: int) -> Any:
    if isinstance(token, str):
        return tokenizers.AddedToken(token, special=special)
    if not isinstance(token, tokenizers.AddedToken):
        kind = type(token).__name__
        raise InputTypeError(f"tokens[{index}] must be a str or an AddedToken, not {kind}")
    # tokenizers also marks the caller's object, whose default for `normalized` then changes.
    token.special |= special
    return token


def _flags_of(token: Any) -> dict[str, bool]:
    return {flag: getattr(token, flag) for flag in _FLAGS}
