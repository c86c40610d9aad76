"""Texts as a model takes them: in its template, truncated, padded and masked."""

from tokenloom.model_inputs.collator import Collator
from tokenloom.model_inputs.options import Options, resolve_options

__all__ = ["Collator", "Options", "resolve_options"]
