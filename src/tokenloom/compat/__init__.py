"""Stand-ins for other libraries' tokenizers: the same names and results, from tokenloom's engine.

Each is imported when it is first used, since some need torch, transformers or spaCy.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["ByteTokenizer", "SentencePieceBPETokenizer"]

if TYPE_CHECKING:
    from tokenloom.compat._bytes import ByteTokenizer
    from tokenloom.compat._sentencepiece_bpe import SentencePieceBPETokenizer
else:
    _CLASSES = {"ByteTokenizer": "_bytes", "SentencePieceBPETokenizer": "_sentencepiece_bpe"}

    def __getattr__(name: str) -> object:
        if name in ("spacy", "tiktoken", "transformers"):
            return import_module(f"{__name__}.{name}")
        if name in _CLASSES:
            return getattr(import_module(f"{__name__}.{_CLASSES[name]}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
