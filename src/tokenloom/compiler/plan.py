"""From a Spec to the engines that run it."""

from collections.abc import Iterable
from typing import NamedTuple

from tokenloom import spec
from tokenloom._kernel import ID_LIMIT, Engine, Model, Pipeline, Stage, When
from tokenloom.compiler.folding import Spelling, respell
from tokenloom.compiler.limits import check_limits
from tokenloom.compiler.models import compile_model, hiding
from tokenloom.compiler.stages import added_token_stages, normalized_by, stages_for
from tokenloom.compiler.steps import Prefix, normalizing_steps, splitting_steps
from tokenloom.errors import UnsupportedError
from tokenloom.spec import AddedToken, Spec


class CompiledPipeline(NamedTuple):
    pipeline: Pipeline
    spelling: Spelling


def compile_pipeline(source: Spec) -> CompiledPipeline:
    """All that comes before the model.

    Added tokens are found in two passes: some in the raw text, and the rest in each gap between
    those, once it has been normalized.
    """
    steps = respell(
        source,
        list(normalizing_steps(source.normalizers)),
        list(splitting_steps(source.pre_tokenizers)),
    )
    normalizers = stages_for(steps.normalizing)
    raw = [token for token in source.added_tokens if not token.normalized]
    normalized = [token for token in source.added_tokens if token.normalized]
    contents = _normalized_contents(normalized, normalizers, Spelling(swapped=steps.swapped_early))
    stages = [
        *added_token_stages(raw, [token.content for token in raw]),
        *normalizers,
        *added_token_stages(normalized, contents),
        *stages_for(steps.splitting),
    ]
    asks_for_start = any(
        isinstance(step, Prefix) and step.when == When.IF_MISSING_AT_START
        for step in steps.splitting
    )
    moves_text = len(source.normalizers) + len(source.pre_tokenizers) > 1
    return CompiledPipeline(Pipeline(stages, asks_for_start and moves_text), steps.spelling)


def _normalized_contents(
    tokens: list[AddedToken], normalizers: list[Stage], spelling: Spelling
) -> list[str]:
    results = normalized_by(normalizers, [token.content for token in tokens])
    return [
        spelling.of_text(token.content) if token.verbatim else result
        for token, result in zip(tokens, results, strict=True)
    ]


class Plan:
    """The engines for one Spec. Those that few calls need are built when one does."""

    def __init__(self, source: Spec) -> None:
        check_limits(source)
        self._spec = source
        self._pipeline, self._spelling = compile_pipeline(source)
        self._model = compile_model(source.model, self._spelling)
        specials = (token.id for token in source.added_tokens if token.special)
        self._leaking = [id for id in specials if self._model.can_produce(id)]
        self._engines = {(frozenset[int](), False): self._engine_for(self._model)}

    def engine(
        self, *, hide_specials: bool = False, dropout: bool = False, markup: Iterable[int] = ()
    ) -> Engine:
        """With `hide_specials`, the model itself gives no special id. Nor does it `markup`."""
        hidden = self._leaking if hide_specials else []
        if hide_specials and dropout:
            hidden = [token.id for token in self._spec.added_tokens if token.special]
        # Dropout can reach pieces that the usual merges never make.
        hidden = [*hidden, *(markup if dropout else filter(self._model.can_produce, markup))]
        key = (frozenset(hidden), dropout)
        if key not in self._engines:
            source, spelling = self._spec.model, self._spelling
            model = compile_model(source, spelling, dropout) if dropout else self._model
            if hidden:
                model = hiding(model, hidden, source, spelling, dropout)
            self._engines[key] = self._engine_for(model)
        return self._engines[key]

    def _engine_for(self, model: Model) -> Engine:
        before, after = template_ids(self._spec.template)
        # Unigram's unknown token is trimmed by the text that it covers.
        unknown = self._spec.model.unk_id if isinstance(self._spec.model, spec.Unigram) else None
        return Engine(
            self._pipeline,
            model,
            self._spelling.word_prefix,
            before,
            after,
            self._spec.model.pieces,
            [trim.add_prefix_space for trim in self._spec.template.trims],
            ID_LIMIT if unknown is None else unknown,
        )


def template_ids(template: spec.Template) -> tuple[list[int], list[int]]:
    """The ids that go before a single text, and those that go after it."""
    contents = [slot.content for slot in template.single]
    if [content for content in contents if isinstance(content, str)] != ["A"]:
        raise UnsupportedError("a template for one text must hold that text exactly once")
    at = contents.index("A")
    return [int(id) for id in contents[:at]], [int(id) for id in contents[at + 1 :]]
