"""A stand-in for `tokenizers.Tokenizer`, which is also the backend of those for transformers."""

from tokenloom.errors import needing

with needing("tokenizers"):
    import tokenizers  # noqa: F401

from tokenloom.compat.tokenizers._decode_stream import accept_in_decode_stream
from tokenloom.compat.tokenizers._tokenizer import Tokenizer

__all__ = ["Tokenizer"]

accept_in_decode_stream()
