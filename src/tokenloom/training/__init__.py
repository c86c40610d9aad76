"""Learning a vocabulary, and extending one."""

MAX_WORDS = 10_000_000
"""How many distinct words are counted by default, before the rarest are forgotten."""
