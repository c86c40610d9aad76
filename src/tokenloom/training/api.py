"""`train`: a new tokenizer from text."""

import dataclasses
import warnings
from collections.abc import Iterable

from msgspec.structs import replace

from tokenloom._util.arguments import checked_count, checked_flag
from tokenloom.chat.suppression import tags_written
from tokenloom.documents.sources import Inputs
from tokenloom.documents.training_files import read_training_files
from tokenloom.errors import InputError, InputTypeError
from tokenloom.spec import BPE, FixedLength, SentencePieceNormalizer, Spec
from tokenloom.spec.kinds import Kind
from tokenloom.tokenizer import Tokenizer, core_of
from tokenloom.training import MAX_WORDS, pipelines
from tokenloom.training.blueprint import Roles, is_byte_level, plan
from tokenloom.training.boundaries import sentencepiece_defaults, shown_by
from tokenloom.training.counting import count_words, cut_into_words, documents_of
from tokenloom.training.extension import extend_bpe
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
    pattern: str | None = None,
    normalize: pipelines.Normalize | None = None,
    split_digits: bool = False,
    superwords: int = 0,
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
        pattern: How "byte-bpe" splits words: "o200k" (the default), "cl100k", "gpt2" or a regex.
        normalize: The Unicode normal form of all text, "nfc" or "nfkc".
        split_digits: Whether each digit is a token of its own.
        superwords: So many of the tokens, learned last, may span spaces, as in SuperBPE.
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
    split_digits = checked_flag(split_digits, "split_digits")
    size = checked_size("vocab_size", vocab_size)
    superwords = checked_count(superwords, "superwords", lowest=0, highest=size - 1)
    pipeline = _pipeline(kind, like, pattern, normalize, split_digits)
    first, final = pipelines.with_phrases(pipeline) if superwords else (pipeline, pipeline)
    is_sentencepiece = kind in ("sentencepiece-bpe", "unigram")
    options = dataclasses.replace(
        options,
        boundaries=sentencepiece_defaults() if is_sentencepiece else shown_by(pipeline),
        accepts=pipelines.has_no_digit if split_digits and not is_byte_level(pipeline) else None,
    )
    special_tokens = checked_tokens("special_tokens", special_tokens)
    job = Job(
        plan(final, special_tokens, roles, _markup(pipeline)),
        size - superwords,
        _characters(initial_alphabet),
        limit_alphabet,
        options,
        characters_only=kind == "char" or _is_character_level(pipeline),
        superwords=superwords,
    )
    job.check()

    splitters = [_splitter(first, job)]
    if superwords:
        splitters.append(replace(final, added_tokens=job.blueprint.special))
    documents = documents_of(texts, read_training_files(files, split, exclude))
    words = count_words(splitters, documents, options, stacklevel=2)
    model = job.run(words[0])
    if superwords and isinstance(model, BPE):
        options = dataclasses.replace(options, accepts=pipelines.may_be_superword)
        model = extend_bpe(words[1], model, superwords, options)
    if len(model.pieces) < size:
        warnings.warn(
            f"the text is enough for only {len(model.pieces)} of the {size} tokens asked for"
            + ("" if job.characters_only else f", with min_frequency={options.min_frequency}"),
            stacklevel=2,
        )
    spec = job.blueprint.finish(model)
    if is_sentencepiece:
        spec = keeping_spaces(spec, {token.content for token in spec.added_tokens})
    return Tokenizer(spec)


def _pipeline(
    kind: Kind | None,
    like: Tokenizer | None,
    pattern: str | None,
    normalize: pipelines.Normalize | None,
    split_digits: bool,
) -> Spec:
    if like is None:
        kind = "byte-bpe" if kind is None else kind
        return pipelines.of_kind(kind, pattern, normalize, split_digits)
    given = {"kind": kind, "pattern": pattern, "normalize": normalize}
    for name, value in (given | {"split_digits": split_digits or None}).items():
        if value is not None:
            raise InputError(f"give {name} or like, not both: like decides the pipeline")
    if not isinstance(like, Tokenizer):
        raise InputTypeError(f"like must be a Tokenizer, not {type(like).__name__}")
    return core_of(like).spec


def _markup(spec: Spec) -> set[str]:
    """The added tokens, such as `<think>`, that a chat template has or could put together."""
    plain = [token.content for token in spec.added_tokens if not token.special]
    sources = [source for _, source in spec.settings.chat_templates]
    return {token for source in sources for token in tags_written(source, plain)}


def _splitter(pipeline: Spec, job: Job) -> Spec:
    # As in tokenizers, a special token's name in the corpus is counted as ordinary text.
    spec = replace(pipeline, added_tokens=())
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
