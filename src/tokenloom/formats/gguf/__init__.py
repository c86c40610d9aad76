"""The tokenizer in a GGUF file's metadata, as llama.cpp b9222 reads it."""

from tokenloom.formats.gguf.reader import read_open

__all__ = ["read_open"]
