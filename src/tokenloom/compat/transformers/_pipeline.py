"""Pickles of version 0.1.0 name the class by this path."""

from tokenloom.compat.tokenizers._pipeline import Pipeline

__all__ = ["Pipeline"]
