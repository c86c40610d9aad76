"""A model's normalized text, and where in the input each of its characters comes from."""

import re
from bisect import bisect_left

from tokenloom._kernel import Pipeline, Stage
from tokenloom.chat.token_text import any_of
from tokenloom.compat.sentencepiece._model import Model, map_only
from tokenloom.compiler.stages import stages_for
from tokenloom.compiler.steps import normalizing_steps
from tokenloom.formats.sentencepiece import PieceType


class Normalizer:
    def __init__(self, model: Model) -> None:
        stages = stages_for(list(normalizing_steps(model.spec.normalizers)))
        self._whole = Pipeline(stages)
        self._by_character = Pipeline([*stages, Stage.fixed_length(1)])
        settings = model.proto.normalizer
        self._squeezes = settings.remove_extra_whitespaces
        is_suffix = model.proto.trainer.treat_whitespace_as_suffix
        self._has_prefix = settings.add_dummy_prefix and not is_suffix
        self._has_suffix = settings.add_dummy_prefix and is_suffix
        self._map_only = Pipeline(
            stages_for(list(normalizing_steps([map_only(settings.charsmap)])))
        )
        pieces = zip(model.pieces, model.types, strict=True)
        kept = [piece for piece, type_ in pieces if type_ == PieceType.USER_DEFINED]
        self._user_defined = re.compile(any_of(kept)) if kept else None

    def normalize(self, text: str) -> str:
        return _run(self._whole, text)

    def align(self, text: str) -> tuple[str, list[int]]:
        """For each normalized character its position in `text`, and then where the last one ends.

        The kernel's alignments are sentencepiece's, except at the two ends: there the spaces that
        were trimmed belong to no character, and a dummy space stands beside the text that is left.
        Also, all of a user-defined piece comes from its start.
        """
        characters = self._by_character.split([text])[0]
        if not characters:
            return "", [0]
        starts = [start for _, start, _ in characters]
        end = len(text)
        if self._squeezes:
            inner = starts[: len(starts) - self._has_suffix]
            end = inner[-1] + 1 if inner else end
            while end < len(text) and " " not in _run(self._map_only, text[end]):
                end += 1
            while self._has_prefix and _run(self._map_only, text[starts[0]]) == " ":
                starts[0] += 1
        if self._user_defined:
            for found in self._user_defined.finditer(text):
                first, last = (bisect_left(starts, position) for position in found.span())
                starts[first:last] = [found.start()] * (last - first)
        if self._has_suffix:
            starts[-1] = end
        return "".join([character for character, _, _ in characters]), [*starts, end]

    def is_blank(self, text: str) -> bool:
        return all(_run(self._map_only, character) == " " for character in text)


def _run(pipeline: Pipeline, text: str) -> str:
    return "".join([part for part, _, _ in pipeline.split([text])[0]])
