"""Texts as a model takes them: in its template, truncated, padded and masked."""

from tokenloom.inputs.arranging import arrange, usual_fields
from tokenloom.inputs.options import Options

__all__ = ["Options", "arrange", "usual_fields"]
