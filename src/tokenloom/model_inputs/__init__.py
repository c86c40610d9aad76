"""Texts as a model takes them: in its template, truncated, padded and masked."""

from tokenloom.model_inputs.collator import Arranger
from tokenloom.model_inputs.options import Options

__all__ = ["Arranger", "Options"]
