"""The classes of transformers that are written in Python around a sentencepiece processor."""

from typing import Any

from tokenloom.compat.sentencepiece import SentencePieceProcessor
from tokenloom.errors import UnsupportedError


def with_our_processors(stock: Any) -> Any:
    """A copy of the tokenizer, such as Marian's, in which tokenloom does sentencepiece's work."""
    held = {k: v for k, v in vars(stock).items() if type(v).__name__ == "SentencePieceProcessor"}
    if not held or getattr(stock, "sp_model_kwargs", None):
        raise UnsupportedError(
            f"{type(stock).__name__} is not built on tokenizers, so it has no pipeline to load"
        )
    # Two attributes may hold one processor.
    distinct = {id(one): one.serialized_model_proto() for one in held.values()}
    ours = {key: SentencePieceProcessor(model_proto=model) for key, model in distinct.items()}
    new = object.__new__(type(stock))
    vars(new).update(vars(stock), **{name: ours[id(one)] for name, one in held.items()})
    return new
