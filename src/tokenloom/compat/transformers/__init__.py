"""Tokenizers that transformers takes for its own."""

from tokenloom.errors import needing

with needing("transformers"):
    from transformers import TokenizersBackend  # noqa: F401

from tokenloom.compat.transformers._adapter import adapt
from tokenloom.compat.transformers._loading import AutoTokenizer, wrap
from tokenloom.compat.transformers._quantum import NeuralQuantumTokenizer

__all__ = ["AutoTokenizer", "NeuralQuantumTokenizer", "adapt", "wrap"]
