"""The tokenizer in a GGUF file's metadata, as llama.cpp b9222 reads it."""

from tokenloom.formats.gguf.metadata import MAGIC
from tokenloom.formats.gguf.reader import read

__all__ = ["MAGIC", "read"]
