"""From a stream of documents to counts of distinct words."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from msgspec.structs import replace

from tokenloom._kernel import WordCounter, WordCounts
from tokenloom.compiler.engine import compile_pipeline
from tokenloom.errors import InputError, InputTypeError
from tokenloom.spec import Pattern, Spec, Split
from tokenloom.training.blueprint import is_byte_level
from tokenloom.training.boundaries import Boundaries
from tokenloom.training.options import Options

# The cap on words acts between batches, so their size must not depend on the machine.
_BATCH_SIZE = 4 << 20
_DOCUMENT_OVERHEAD = 32


def documents_of(
    texts: Iterable[str | bytes], from_files: Iterable[str | bytes]
) -> Iterator[str | bytes]:
    if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
        raise InputTypeError(
            f"texts must be an iterable of str, such as a list, not {type(texts).__name__}; "
            "paths go in files="
        )
    return chain(texts, from_files)


def cut_into_words(spec: Spec, boundaries: Boundaries | None) -> Spec:
    """The pipeline with a cut at each space, even if it makes none itself, as in Mistral."""
    cut = Split(Pattern("[▁ ]+"), "MergedWithNext") if boundaries is None else boundaries.word_cut()
    return replace(spec, pre_tokenizers=(*spec.pre_tokenizers, cut))


def word_splitter(spec: Spec, boundaries: Boundaries | None) -> Spec:
    """The pipeline whose words stand for what an existing tokenizer's model is given."""
    return spec if is_byte_level(spec) else cut_into_words(spec, boundaries)


def count_words(
    specs: Sequence[Spec],
    documents: Iterable[str | bytes],
    options: Options,
    *,
    stacklevel: int = 1,
) -> list[WordCounts]:
    """For each Spec, the words that its model would be given. The documents are read once.

    `stacklevel` is as the caller would warn.
    """
    counters = [_counter(spec, options) for spec in specs]
    done = 0
    options.progress("reading", done, None)
    for batch in _batches(documents):
        for counter in counters:
            counter.add(batch)
        done += len(batch)
        options.progress("reading", done, None)
    if any(counter.was_capped for counter in counters):
        warnings.warn(
            f"the distinct words passed max_words={options.max_words}, or 1 GB, so the rarest were "
            "forgotten; raise max_words for exact counts",
            stacklevel=stacklevel + 1,
        )
    counted = [counter.finish() for counter in counters]
    if len(counted[0]) == 0:
        raise InputError("there is no text to learn from: the input has no words")
    return counted


def _counter(spec: Spec, options: Options) -> WordCounter:
    pipeline, folding = compile_pipeline(spec)
    return WordCounter(
        pipeline,
        bytewise=folding.bytewise,
        swapped=folding.swapped,
        word_prefix=folding.word_prefix,
        max_words=options.max_words,
        threads=options.threads,
    )


def _batches(documents: Iterable[str | bytes]) -> Iterator[list[str | bytes]]:
    batch: list[str | bytes] = []
    size = 0
    for index, document in enumerate(documents):
        if not isinstance(document, (str, bytes)):
            raise InputTypeError(f"must be a str, not {type(document).__name__}", row=index)
        batch.append(document)
        size += len(document) + _DOCUMENT_OVERHEAD
        if size >= _BATCH_SIZE:
            yield batch
            batch, size = [], 0
    yield batch
