"""Training a vocabulary, and extending one."""

from tokenloom.training.trainer import train

__all__ = ["train"]
