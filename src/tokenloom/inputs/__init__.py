"""Texts as a model takes them: in its template, truncated, padded and masked."""

from tokenloom.inputs.arranging import Arranger
from tokenloom.inputs.options import Options

__all__ = ["Arranger", "Options"]
