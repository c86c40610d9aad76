"""From a Spec to the kernel's tables, and from those to an engine. The compiler starts here."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from tokenloom import spec
from tokenloom._kernel import ID_LIMIT, Engine, Model, Pieces, Pipeline, Stage, When
from tokenloom.compiler.folding import Folding, fold
from tokenloom.compiler.limits import check_limits
from tokenloom.compiler.models import compile_model, suppressing
from tokenloom.compiler.stages import added_token_stages, normalized_by, stages_for
from tokenloom.compiler.steps import Prefix, normalizing_steps, splitting_steps
from tokenloom.spec import AddedToken, Spec


class Tables(NamedTuple):
    """What takes time to compile. All the engines of a tokenizer share it."""

    stages: Sequence[Stage]
    needs_alignments: bool
    pipeline: Pipeline
    """Built from `stages` and `needs_alignments`, which the compiled cache stores."""
    folding: Folding
    pieces: Pieces
    """The vocabulary, folded."""
    model: Model


class Compiled:
    """A `Spec`, its tables, and the engine that most calls use."""

    def __init__(self, source: Spec) -> None:
        check_limits(source)
        stages, needs_alignments, folding = compile_stages(source)
        pipeline = Pipeline(stages, needs_alignments)
        pieces = folding.of_pieces(source.model.pieces)
        model = compile_model(source.model, pieces, folding)
        self.spec = source
        self.tables = Tables(stages, needs_alignments, pipeline, folding, pieces, model)
        self.engine = build_engine(source, self.tables)


def build_engine(
    source: Spec, tables: Tables, suppressed: Collection[int] = (), dropout: bool = False
) -> Engine:
    """An engine whose model gives none of the `suppressed` ids.

    Dropout needs a model of its own, since the usual one leaves out the merges that never win.
    """
    *_, pipeline, folding, pieces, model = tables
    if dropout:
        model = compile_model(source.model, pieces, folding, dropout)
    if suppressed:
        model = suppressing(model, sorted(suppressed), source.model, pieces, folding, dropout)
    before, after = source.template.ids_around_text()
    # The offsets of Unigram's unknown token are trimmed by the text that it covers.
    unknown = source.model.unk_id if isinstance(source.model, spec.Unigram) else None
    return Engine(
        pipeline,
        model,
        folding.word_prefix,
        before,
        after,
        source.model.pieces,
        [trim.add_prefix_space for trim in source.template.trims],
        ID_LIMIT if unknown is None else unknown,
        words=None if dropout else pieces,
    )


def compile_pipeline(source: Spec) -> tuple[Pipeline, Folding]:
    stages, needs_alignments, folding = compile_stages(source)
    return Pipeline(stages, needs_alignments), folding


def compile_stages(source: Spec) -> tuple[list[Stage], bool, Folding]:
    """All that comes before the model, whether it needs alignments, and what was folded.

    Added tokens are found in two passes: some in the raw text, and the rest in each gap between
    those, once it has been normalized.
    """
    steps = fold(
        source,
        list(normalizing_steps(source.normalizers)),
        list(splitting_steps(source.pre_tokenizers)),
    )
    normalizers = stages_for(steps.normalizing)
    raw = [token for token in source.added_tokens if not token.normalized]
    normalized = [token for token in source.added_tokens if token.normalized]
    contents = _normalized_contents(normalized, normalizers, Folding(swapped=steps.swapped_early))
    stages = [
        *added_token_stages(raw, [token.content for token in raw]),
        *normalizers,
        *added_token_stages(normalized, contents),
        *stages_for(steps.splitting),
    ]
    # A prefix for the start of the text alone needs alignments, if other steps can move the start.
    asks_for_start = any(
        isinstance(step, Prefix) and step.when == When.IF_MISSING_AT_START
        for step in steps.splitting
    )
    moves_text = len(source.normalizers) + len(source.pre_tokenizers) > 1
    return stages, asks_for_start and moves_text, steps.folding


def _normalized_contents(
    tokens: list[AddedToken], normalizers: list[Stage], folding: Folding
) -> list[str]:
    results = normalized_by(normalizers, [token.content for token in tokens])
    return [
        folding.of_text(token.content) if token.verbatim else result
        for token, result in zip(tokens, results, strict=True)
    ]
