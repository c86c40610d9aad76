"""Runs any chain of decoders, stage by stage."""

from collections.abc import Callable, Iterable, Sequence

from tokenloom import spec
from tokenloom.decoding import stages
from tokenloom.decoding.denormalizing import Denormalize, StripFirstMark
from tokenloom.decoding.ids import in_blocks
from tokenloom.decoding.replace import replacement
from tokenloom.decoding.stages import Edit, Step, Token, replacer
from tokenloom.errors import UnsupportedError


class ChainReader:
    """Decodes ids as they come. `piece_of` gives the text of an id, plain or literal."""

    def __init__(
        self, decoders: Sequence[spec.Decoder], piece_of: Callable[[int], str], errors: str
    ) -> None:
        self._steps = _steps(decoders, errors)
        self._piece_of = piece_of

    def push(self, id: int) -> str:
        return self._run([[self._piece_of(id)]], finish=False)

    def finish(self) -> str:
        return self._run([], finish=True)

    def read(self, ids: Iterable[int]) -> str:
        blocks = ([[self._piece_of(id)] for id in block] for block in in_blocks(ids))
        return "".join([*(self._run(tokens, finish=False) for tokens in blocks), self.finish()])

    def _run(self, tokens: list[Token], finish: bool) -> str:
        for step in self._steps:
            tokens = [result for token in tokens for result in step.push(token)]
            if finish:
                tokens += step.finish()
        return "".join(part for token in tokens for part in token)


def _steps(decoders: Sequence[spec.Decoder], errors: str) -> list[Step]:
    """A step for each decoder.

    `Fuse` joins all tokens into one, which would make a stream wait for the last. So it is left out
    where every later decoder can work on the fused text fragment by fragment.
    """
    match decoders:
        case [spec.SentencePieceDecoder() as only]:
            unmark = stages.Edits(replacer("▁", " "))
            fallback = stages.ByteFallback(errors, eager=True)
            return [StripFirstMark(only), unmark, fallback, Denormalize(only)]
    steps: list[Step] = []
    for index, stage in enumerate(decoders):
        rest = decoders[index + 1 :]
        if not isinstance(stage, spec.Fuse):
            eager = not rest or isinstance(rest[0], spec.Fuse)
            steps.append(_step(stage, errors, eager))
        if isinstance(stage, spec.Fuse | spec.ByteLevel):
            on_fragments = [_fragment_step(later) for later in rest]
            if all(on_fragments):
                return steps + [step for step in on_fragments if step]
            steps.append(stages.Fuse())
    return steps


def _step(stage: spec.Decoder, errors: str, eager: bool) -> Step:
    """With `eager`, no later stage cares where a token ends, so a step may give text early."""
    match stage:
        case spec.BPEDecoder(suffix):
            return stages.EndOfWord(suffix, eager)
        case spec.ByteFallback():
            return stages.ByteFallback(errors, eager)
        case spec.ByteLevel():
            return stages.ByteLevel(errors)
        case spec.CTC():
            return stages.CTC(stage)
        case spec.Fuse():
            return stages.Fuse()
        case spec.Metaspace(marker):
            return stages.Edits(_first_metaspace(stage), replacer(marker, " "))
        case spec.Replace(pattern, content):
            return stages.Edits(replacement(pattern, content))
        case spec.SentencePieceDecoder():
            raise UnsupportedError("a SentencePiece decoder cannot be chained with others")
        case spec.StripDecoder():
            return stages.Strip(stage)
        case spec.WordPieceDecoder():
            return stages.WordPiece(stage)


def _fragment_step(stage: spec.Decoder) -> Step | None:
    """The step for a fused text that comes in fragments, or None if it needs the whole text."""
    match stage:
        case spec.Fuse():
            return stages.Edits(str)
        case spec.Metaspace():
            return stages.Edits(_first_metaspace(stage))
        case spec.Replace(spec.Pattern(target, "literal"), content) if len(target) == 1:
            return stages.Edits(replacer(target, content))
        case spec.StripDecoder(stop=0):
            return stages.StripFragments(stage)
    return None


def _first_metaspace(stage: spec.Metaspace) -> Edit:
    return replacer(stage.replacement, " " if stage.prepend_scheme == "never" else "")
