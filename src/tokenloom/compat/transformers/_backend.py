"""Pickles of version 0.1.0 name the class by this path."""

from tokenloom.compat.tokenizers._tokenizer import Tokenizer as Backend

__all__ = ["Backend"]
