"""`tokenizer.json`, as tokenizers 0.23 reads it."""

from tokenloom.formats.huggingface.reader import read
from tokenloom.formats.huggingface.writer import write

__all__ = ["read", "write"]
