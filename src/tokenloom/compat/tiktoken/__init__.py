"""Stands in for tiktoken: `from tokenloom.compat import tiktoken`."""

from tokenloom.compat.tiktoken._encoding import Encoding, get_encoding, list_encoding_names
from tokenloom.compat.tiktoken._models import encoding_for_model, encoding_name_for_model

__all__ = [
    "Encoding",
    "encoding_for_model",
    "encoding_name_for_model",
    "get_encoding",
    "list_encoding_names",
]
