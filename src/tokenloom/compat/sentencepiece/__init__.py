"""A stand-in for all of sentencepiece that loads a model and uses it."""

from tokenloom.compat.sentencepiece._processor import SentencePieceProcessor
from tokenloom.compat.sentencepiece._splitter import set_random_generator_seed

SetRandomGeneratorSeed = set_random_generator_seed

__all__ = ["SentencePieceProcessor", "SetRandomGeneratorSeed", "set_random_generator_seed"]
