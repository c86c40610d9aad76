"""Piece encoders for spacy-curated-transformers. A config names them by their entry points."""

from tokenloom.errors import needing

with needing("spacy"):
    import spacy  # noqa: F401

from tokenloom.compat.spacy._byte_bpe import (
    build_byte_bpe_encoder_loader_v1,
    build_byte_bpe_encoder_v1,
)
from tokenloom.compat.spacy._pieces import build_piece_encoder_v1

__all__ = [
    "build_byte_bpe_encoder_loader_v1",
    "build_byte_bpe_encoder_v1",
    "build_piece_encoder_v1",
]
