"""Stand-ins for other libraries' tokenizers: the same names and results, from tokenloom's engine.

Each is imported when it is first used, since some need torch, transformers or spaCy.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "ByteTokenizer",
    "SentencePieceBPETokenizer",
    "sentencepiece",
    "spacy",
    "tiktoken",
    "tokenizers",
    "transformers",
]

if TYPE_CHECKING:
    from tokenloom.compat import sentencepiece, spacy, tiktoken, tokenizers, transformers
    from tokenloom.compat._bytes import ByteTokenizer
    from tokenloom.compat._sentencepiece_bpe import SentencePieceBPETokenizer
else:
    _CLASSES = {"ByteTokenizer": "_bytes", "SentencePieceBPETokenizer": "_sentencepiece_bpe"}

    def __getattr__(name: str) -> object:
        if name in _CLASSES:
            return getattr(import_module(f"{__name__}.{_CLASSES[name]}"), name)
        if name in __all__:
            return import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
