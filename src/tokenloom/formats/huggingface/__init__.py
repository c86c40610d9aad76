"""`tokenizer.json`, as tokenizers 0.23 reads it. Few programs write one, so `writer` is apart."""

from tokenloom.formats.huggingface.reader import read

__all__ = ["read"]
