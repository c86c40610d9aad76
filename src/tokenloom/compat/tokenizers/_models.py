"""What `backend_tokenizer.model` is. transformers tells models apart by their class's name."""

from typing import Any

import tokenizers

from tokenloom import spec
from tokenloom._util.lazy import cached_property
from tokenloom.errors import InputTypeError
from tokenloom.tokenizer import Tokenizer


class Model:
    """A model's options, such as `continuing_subword_prefix`, which can only be read."""

    _model: spec.Model

    def __init__(self, model: spec.Model) -> None:
        vars(self)["_model"] = model

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._model, name)

    def __setattr__(self, name: str, value: object) -> None:
        raise InputTypeError(f"the model's {name} cannot be changed")

    def token_to_id(self, token: str) -> int | None:
        return self._alone.token_to_id(token)

    def id_to_token(self, id: int) -> str | None:
        return self._alone.id_to_token(id)

    def tokenize(self, sequence: str) -> list[Any]:
        """The tokens of one normalized word, with offsets in bytes."""
        batch = self._alone.encode_batch([sequence], offsets=True)
        return [
            tokenizers.Token(
                id,
                self.id_to_token(id) or "",
                (len(sequence[:start].encode()), len(sequence[:end].encode())),
            )
            for id, (start, end) in zip(batch.ids.tolist(), batch.offsets.tolist(), strict=True)
        ]

    @cached_property
    def _alone(self) -> Tokenizer:
        return Tokenizer(spec.Spec(self._model))


_CLASSES = {name: type(name, (Model,), {}) for name in ("BPE", "Unigram", "WordLevel", "WordPiece")}


def model_for(model: spec.Model) -> Model:
    view: Model = _CLASSES[type(model).__name__](model)
    return view
