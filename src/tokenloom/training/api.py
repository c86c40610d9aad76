"""`train`: a new tokenizer from text."""

import dataclasses
import warnings
from collections.abc import Iterable

from msgspec.structs import replace

from tokenloom._util.arguments import checked_count
from tokenloom.documents.sources import Inputs
from tokenloom.documents.training_files import read_training_files
from tokenloom.errors import InputError, InputTypeError
from tokenloom.spec import BPE, FixedLength, SentencePieceNormalizer, Spec
from tokenloom.spec.kinds import Kind, blank_spec
from tokenloom.tokenizer import Tokenizer, core_of
from tokenloom.training import MAX_WORDS
from tokenloom.training.blueprint import Roles, plan
from tokenloom.training.boundaries import sentencepiece_defaults, shown_by
from tokenloom.training.counting import count_words, cut_into_words, documents_of
from tokenloom.training.models import Job
from tokenloom.training.new_tokens import keeping_spaces
from tokenloom.training.options import (
    Progress,
    checked_options,
    checked_size,
    checked_tokens,
)


def train(
    texts: Iterable[str | bytes] = (),
    *,
    files: Inputs = (),
    split: str | None = None,
    exclude: str | Iterable[str] | None = None,
    vocab_size: int,
    kind: Kind | None = None,
    like: Tokenizer | None = None,
    special_tokens: Iterable[str] = (),
    bos: str | None = None,
    eos: str | None = None,
    pad: str | None = None,
    unk: str | None = None,
    min_frequency: int = 2,
    max_token_length: int | None = None,
    limit_alphabet: int | None = None,
    initial_alphabet: Iterable[str] = (),
    max_words: int = MAX_WORDS,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Tokenizer:
    """Learn a vocabulary of `vocab_size` tokens, special ones included, from texts and files.

    >>> tok = train(["low lower lowest"] * 2, vocab_size=260, eos="</s>")
    >>> [tok.id_to_token(id) for id in tok.encode("low low</s>")]
    ['low', 'Ġlow', '</s>']

    Args:
        split: Which split to read of a data set among `files`, such as "train".
        exclude: Globs for what to leave out of the folders among `files`.
        kind: "byte-bpe" (the default), "sentencepiece-bpe", "wordpiece", "unigram", "char" or
            "word".
        like: In place of `kind`, a tokenizer whose pipeline and special tokens are reused.
        special_tokens: These get the first ids, followed by `unk`, `bos`, `eos` and `pad`.
        min_frequency: The least count of a pair that is merged, or of a word that is kept.
        max_token_length: No learned token has more characters (bytes, if it is byte-level).
        limit_alphabet: Keep only this many of the most frequent characters.
        initial_alphabet: Characters to keep even if the text lacks them.
        max_words: When there are more distinct words, the rarest are forgotten, with a warning.
        progress: Called with a stage's name, the work done, and the total or None.

    The result does not depend on `threads`. If the text is too small to fill the vocabulary, there
    is a warning.
    """
    options = checked_options(min_frequency, max_token_length, max_words, threads, progress)
    roles = Roles(unk, bos, eos, pad)
    for role, token in roles._asdict().items():
        checked_tokens(role, () if token is None else (token,))
    if limit_alphabet is not None:
        limit_alphabet = checked_count(limit_alphabet, "limit_alphabet", lowest=1)
    pattern = _pattern(kind, like)
    is_sentencepiece = kind in ("sentencepiece-bpe", "unigram")
    boundaries = sentencepiece_defaults() if is_sentencepiece else shown_by(pattern)
    options = dataclasses.replace(options, boundaries=boundaries)
    job = Job(
        plan(pattern, checked_tokens("special_tokens", special_tokens), roles),
        checked_size("vocab_size", vocab_size),
        _characters(initial_alphabet),
        limit_alphabet,
        options,
        characters_only=kind == "char" or _is_character_level(pattern),
    )
    job.check()

    splitter = _splitter(job)
    documents = documents_of(texts, read_training_files(files, split, exclude))
    model = job.run(count_words(splitter, documents, options, stacklevel=2))
    if len(model.pieces) < job.size:
        warnings.warn(
            f"the text is enough for only {len(model.pieces)} of the {job.size} tokens asked for"
            + ("" if job.characters_only else f", with min_frequency={options.min_frequency}"),
            stacklevel=2,
        )
    spec = job.blueprint.finish(model)
    if is_sentencepiece:
        spec = keeping_spaces(spec, {token.content for token in spec.added_tokens})
    return Tokenizer(spec)


def _pattern(kind: Kind | None, like: Tokenizer | None) -> Spec:
    if like is None:
        return blank_spec("byte-bpe" if kind is None else kind)
    if kind is not None:
        raise InputError("give kind or like, not both: like decides the kind")
    if not isinstance(like, Tokenizer):
        raise InputTypeError(f"like must be a Tokenizer, not {type(like).__name__}")
    return core_of(like).spec


def _splitter(job: Job) -> Spec:
    # As in tokenizers, a special token's name in the corpus is counted as ordinary text.
    spec = replace(job.blueprint.pattern, added_tokens=())
    if job.characters_only:
        return replace(spec, pre_tokenizers=(FixedLength(1),))
    # sentencepiece splits words when it trains, though not when it encodes.
    rules = job.options.boundaries
    is_native = any(isinstance(stage, SentencePieceNormalizer) for stage in spec.normalizers)
    return cut_into_words(spec, rules) if rules or is_native else spec


def _is_character_level(spec: Spec) -> bool:
    model = spec.model
    unmerged = isinstance(model, BPE) and len(model.pieces) > 0 and len(model.merges) == 0
    return unmerged and not spec.pre_tokenizers


def _characters(alphabet: Iterable[str]) -> frozenset[str]:
    characters = checked_tokens(
        "initial_alphabet", list(alphabet) if isinstance(alphabet, str) else alphabet
    )
    if longer := next((text for text in characters if len(text) > 1), None):
        raise InputError(f"initial_alphabet holds {longer!r}, which is not one character")
    return frozenset(characters)
