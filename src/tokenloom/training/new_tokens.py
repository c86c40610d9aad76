"""Adds whole tokens so that a text with them decodes as it was written.

In a SentencePiece-style pipeline a space is part of the next piece, and each text gets a dummy one
in front. An added token splits a text in two, so by itself it would bring a space after it, and in
T5 or XLM-R also lose the one before it. Here the pipeline is changed to find new tokens after the
spaces are marked, in ways that leave the ids of every text without them as they were.
"""

from collections.abc import Collection, Iterable

from msgspec.structs import replace

from tokenloom.compiler.limits import check_limits
from tokenloom.compiler.stages import normalize
from tokenloom.compiler.steps import SPACE
from tokenloom.spec import (
    Metaspace,
    Normalizer,
    Pattern,
    Prepend,
    Replace,
    SentencePieceDecoder,
    SentencePieceNormalizer,
    Spec,
    Strip,
    WhitespaceSplit,
    editing,
)
from tokenloom.spec.dummy_prefix import DropPrefix, as_drop_prefix
from tokenloom.training.blueprint import is_byte_level

# Placeholders count down from the last private-use character.
_LAST_PLACEHOLDER = 0x10FFFD
_PLANE_16 = "\U00100000"


def with_tokens(spec: Spec, tokens: Iterable[str], *, special: bool = False) -> Spec:
    extended = editing.with_tokens(spec, tokens, special=special)
    old = {token.content for token in spec.added_tokens}
    return keeping_spaces(extended, {token.content for token in extended.added_tokens} - old)


def keeping_spaces(spec: Spec, contents: Collection[str]) -> Spec:
    """With the added tokens that have these contents made to leave the spaces around them alone."""
    mark = _space_mark(spec)
    if mark is None or not contents:
        return spec
    if any(_marks_word_ends(stage) for stage in spec.normalizers):
        # A tokenizer.json cannot say this anyway, so sentencepiece's own way will do.
        return _with_flags(spec, contents, normalized=True, verbatim=True)
    spec = _marking_in_normalizers(spec, contents)
    if not spec.normalizers:
        return spec
    normalizers, drop = spec.normalizers[:-1], as_drop_prefix(spec.normalizers[-1])
    if drop is None:
        normalizers, drop = spec.normalizers, DropPrefix(mark)
    spec = _with_flags(replace(spec, normalizers=normalizers), contents, normalized=True)
    new = [token.content for token in spec.added_tokens if token.content in contents]
    spec = _with_placeholders(spec, new, mark)
    check_limits(spec)
    drop = _also_before(drop, spec, new)
    last = (drop.as_normalizer(),) if drop.starts or drop.wholes else ()
    return replace(spec, normalizers=(*spec.normalizers, *last))


def forgetting(spec: Spec, contents: Collection[str]) -> tuple[Spec, set[str]]:
    """Without what `keeping_spaces` did for these tokens, and those that it was done for."""
    if _space_mark(spec) is None:
        return spec, set()
    spaced = {t.content for t in spec.added_tokens if t.normalized and not t.verbatim}
    spaced &= set(contents)
    normalizers = list(spec.normalizers)
    if normalizers and (drop := as_drop_prefix(normalizers[-1])):
        normalizers.pop()
        stale = {text.removeprefix(drop.prefix) for text in normalize(normalizers, list(spaced))}
        starts, wholes = ([t for t in ts if t not in stale] for ts in (drop.starts, drop.wholes))
        if starts or wholes:
            normalizers.append(
                DropPrefix(drop.prefix, tuple(starts), tuple(wholes)).as_normalizer()
            )
    hiding = [
        stage
        for stage in normalizers
        if isinstance(stage, Replace) and stage.pattern.text in spaced and stage.content > _PLANE_16
    ]
    showing = [Replace(Pattern(stage.content, "literal"), stage.pattern.text) for stage in hiding]
    decoders = spec.decoders and tuple(stage for stage in spec.decoders if stage not in showing)
    kept = tuple(stage for stage in normalizers if stage not in hiding)
    return replace(spec, normalizers=kept, decoders=decoders), spaced


def _space_mark(spec: Spec) -> str | None:
    """What stands for a space, in a pipeline that may add or drop one beside an added token."""
    if is_byte_level(spec):
        return None
    for stage in (*reversed(spec.pre_tokenizers), *spec.normalizers):
        match stage:
            case Metaspace(replacement=mark) | SentencePieceNormalizer(space=mark):
                return mark
            case Prepend(mark) if len(mark) == 1:
                return normalize(spec.normalizers, ["a"])[0][:1] or mark
    return None


def _marks_word_ends(stage: Normalizer) -> bool:
    return isinstance(stage, SentencePieceNormalizer) and stage.whitespace_as_suffix


def _with_flags(spec: Spec, contents: Collection[str], **flags: bool) -> Spec:
    added = (replace(t, **flags) if t.content in contents else t for t in spec.added_tokens)
    return replace(spec, added_tokens=tuple(added))


def _marking_in_normalizers(spec: Spec, new: Collection[str]) -> Spec:
    """The same words, from normalizers, where Metaspace would give a mark to every gap."""
    marking: tuple[Normalizer, ...]
    match spec.pre_tokenizers:
        case [WhitespaceSplit(), Metaspace(mark, "always"), *rest]:
            marking = (
                Strip(strip_left=False),
                Prepend(" "),
                Replace(Pattern(r"[^\S ]"), " "),
                Replace(Pattern(rf" +[ \x{{{ord(mark):X}}}]"), " "),
                Replace(SPACE, mark),
            )
            split = True
        case [Metaspace(mark, "always", split), *rest]:
            not_twice = DropPrefix(mark, starts=(mark,)).as_normalizer()
            marking = (Prepend(mark), Replace(SPACE, mark), not_twice)
        case _:
            return spec
    # The tokens that were there keep the mark that follows them.
    old = {token.content for token in spec.added_tokens if token.content not in new}
    return replace(
        _with_flags(spec, old, normalized=False),
        normalizers=(*spec.normalizers, *marking),
        pre_tokenizers=(Metaspace(mark, "never", split), *rest),
    )


def _with_placeholders(spec: Spec, contents: list[str], mark: str) -> Spec:
    """Gets past the normalizers those tokens that they would turn into ordinary text.

    T5 makes a line end a space and "²" a "2". The token would be found in place of each of those.
    """
    endangered = []
    for content, normal in zip(contents, normalize(spec.normalizers, contents), strict=True):
        if _is_alike(normal, content, mark) or _is_alike(normal, mark + content, mark):
            continue
        bare = normal.strip(mark + " ")
        if not bare or content != content.strip() or spec.model.pieces.find(bare) is not None:
            endangered.append(content)
    taken = {stage.content for stage in spec.normalizers if isinstance(stage, Replace)}
    free = (text for text in map(chr, range(_LAST_PLACEHOLDER, 0, -1)) if text not in taken)
    pairs = list(zip(sorted(endangered, key=len, reverse=True), free, strict=False))
    hiding = (Replace(Pattern(content, "literal"), placeholder) for content, placeholder in pairs)
    decoders = spec.decoders
    if decoders and not isinstance(decoders[0], SentencePieceDecoder):
        # For tokenizers, which decodes an added token from its normalized content.
        showing = (Replace(Pattern(hidden, "literal"), content) for content, hidden in pairs)
        decoders = (*showing, *decoders)
    return replace(spec, normalizers=(*hiding, *spec.normalizers), decoders=decoders)


def _also_before(drop: DropPrefix, spec: Spec, contents: list[str]) -> DropPrefix:
    mark, starts, wholes = drop.prefix, dict.fromkeys(drop.starts), dict.fromkeys(drop.wholes)
    for content, normal in zip(contents, normalize(spec.normalizers, contents), strict=True):
        if normal.startswith(mark) and not _is_alike(normal, content, mark):
            rest = normal.removeprefix(mark)
            # The decoder takes a space off a text that starts with one, so that needs its prefix.
            (wholes if rest.startswith(mark) else starts)[rest] = None
    return DropPrefix(mark, tuple(filter(None, starts)), tuple(wholes))


def _is_alike(one: str, other: str, mark: str) -> bool:
    return one.replace(" ", mark).casefold() == other.replace(" ", mark).casefold()
