"""Folds the steps that only rewrite characters into the vocabulary, so that no text runs them.

ByteLevel would turn " the" into "Ġthe" before each look-up, and Metaspace into "▁the". It is
cheaper to turn the vocabulary's "Ġthe" or "▁the" into " the", once. A step is folded only where
that cannot change an id or an offset.
"""

from msgspec import Struct
from msgspec.structs import replace

from tokenloom import spec
from tokenloom._kernel import Pieces, When
from tokenloom.compiler.steps import SPACE, Prefix, Step, Words
from tokenloom.regex.charset import CharSet
from tokenloom.spec import Pattern, Spec
from tokenloom.spec.dummy_prefix import DropPrefix

MARK = "▁"

_SWAP = str.maketrans({" ": MARK, MARK: " "})
_MARK_SPACES = spec.Replace(SPACE, MARK)
_UNMARK = spec.Replace(Pattern(MARK, "literal"), " ")
_SPLIT_AT_MARKS = Words(opens_word=CharSet.of(MARK))


class Folding(Struct, frozen=True):
    """How the words that leave a pipeline differ from what the Spec's model would be given."""

    bytewise: bool = False
    """They are raw bytes, and not yet in the printable alphabet."""
    swapped: bool = False
    """They have a space for each "▁"."""
    word_prefix: str = ""
    """The model is to treat each word as starting with this, whether it does or not."""

    def of_text(self, text: str) -> str:
        return text.translate(_SWAP) if self.swapped else text

    def of_pieces(self, pieces: Pieces) -> Pieces:
        if self.bytewise:
            return pieces.from_printable(keep_others=False)
        return pieces.with_swapped(ord(" "), ord(MARK)) if self.swapped else pieces


class FoldedSteps(Struct, frozen=True):
    normalizing: list[Step]
    splitting: list[Step]
    folding: Folding = Folding()
    swapped_early: bool = False
    """Whether normalized text already has spaces for its marks."""


def fold(source: Spec, normalizing: list[Step], splitting: list[Step]) -> FoldedSteps:
    """The steps that are left to run, and how the vocabulary must change to make up for it."""
    if splitting[-1:] == [spec.ByteLevel()] and _can_take_bytes(source.model):
        return FoldedSteps(normalizing, splitting[:-1], Folding(bytewise=True))
    if isinstance(source.model, spec.Unigram) and source.template.trims:
        return FoldedSteps(normalizing, splitting)  # Trimming reads the text of unknown tokens.
    if shorter := _without_word_prefix(splitting):
        return FoldedSteps(normalizing, shorter, Folding(word_prefix=MARK))
    if _can_take_spaces(source.model):
        early, late = _swapped(normalizing), _swapped_after(splitting)
        if early and late is not None and _ignores_spaces(source):
            return FoldedSteps(early, late, Folding(swapped=True), swapped_early=True)
        if late := _swapped(splitting):
            return FoldedSteps(normalizing, late, Folding(swapped=True))
    return FoldedSteps(normalizing, splitting)


def _can_take_bytes(model: spec.Model) -> bool:
    """Whether the model works the same on raw bytes as on ByteLevel's printable characters."""
    if not isinstance(model, spec.BPE) or model.byte_fallback:
        return False
    affixes = model.continuing_subword_prefix + model.end_of_word_suffix
    return all("!" <= char <= "~" for char in affixes)


def _can_take_spaces(model: spec.Model) -> bool:
    """Whether the model works the same with " " for "▁".

    It does not if "▁" might fall back to its bytes, which are not those of a space.
    """
    if isinstance(model, spec.WordLevel):
        return _can_take_spaces(model.segmenter) if model.segmenter else not model.byte_fallback
    if isinstance(model, spec.WordPiece) or not model.byte_fallback:
        return True
    mark = model.pieces.find(MARK)
    if isinstance(model, spec.Unigram):
        return mark is not None and bool(model.scores[mark] > float("-inf"))
    return mark is not None and not (model.continuing_subword_prefix or model.end_of_word_suffix)


def _ignores_spaces(source: Spec) -> bool:
    """Whether the tokens found in normalized text act the same for a space as for a "▁"."""
    return not any(
        token.lstrip or token.rstrip or source.template.trims
        for token in source.added_tokens
        if token.normalized
    )


def _without_word_prefix(steps: list[Step]) -> list[Step] | None:
    """Fuses a split at white space and a Metaspace after it into one split, as in T5 and XLM-R.

    The split drops every space, so Metaspace only puts "▁" before each word. The model can do that
    itself, and then only for the words that are not in the cache.
    """
    splits = steps[-1:] == [_SPLIT_AT_MARKS]
    match steps[:-1] if splits else steps:
        case [*earlier, Words() as words, marking, prefix] if (
            marking == _MARK_SPACES
            and prefix == Prefix(MARK, When.IF_MISSING)
            and words == Words(dropped=words.dropped)
            and ord(" ") in words.dropped
            and ord(MARK) not in words.dropped
        ):
            return [*earlier, replace(words, opens_word=CharSet.of(MARK if splits else ""))]
    return None


def _swapped(steps: list[Step]) -> list[Step] | None:
    """The same steps for a vocabulary with spaces, or `None` if they cannot be rewritten.

    A "▁" in the text must still match what a space matches, so it becomes one. That costs little,
    because text has many spaces and almost never a mark.
    """
    if _MARK_SPACES not in steps:
        return None
    at = steps.index(_MARK_SPACES)
    earlier, later = steps[:at], _swapped_after(steps[at + 1 :])
    if earlier[-1:] == [Prefix(MARK, When.ALWAYS)]:
        earlier[-1] = Prefix(" ", When.ALWAYS)
    return None if later is None else [*earlier, _UNMARK, *later]


def _swapped_after(steps: list[Step]) -> list[Step] | None:
    """The steps that come after spaces have been marked, rewritten for text that keeps them."""
    swapped: list[Step] = []
    for step in steps:
        if isinstance(step, Prefix) and " " not in step.text:
            swapped.append(replace(step, text=step.text.translate(_SWAP)))
        elif isinstance(step, DropPrefix):
            starts = tuple(text.translate(_SWAP) for text in step.starts)
            wholes = tuple(text.translate(_SWAP) for text in step.wholes)
            swapped.append(DropPrefix(step.prefix.translate(_SWAP), starts, wholes))
        elif step == _SPLIT_AT_MARKS:
            swapped.append(Words(opens_word=CharSet.of(" ")))
        elif not _acts_on_spaces_only(step):
            return None
    return swapped


def _acts_on_spaces_only(step: Step) -> bool:
    if isinstance(step, spec.Split):
        return step.pattern == SPACE and not step.invert
    return isinstance(step, spec.Replace) and step.pattern == SPACE
