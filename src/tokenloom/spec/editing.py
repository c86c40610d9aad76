"""Specs made from other Specs. Every old id keeps its meaning."""

from collections.abc import Iterable
from itertools import dropwhile

from msgspec.structs import replace

from tokenloom._kernel import ID_LIMIT
from tokenloom._util.arguments import checked_tokens
from tokenloom.errors import InputError
from tokenloom.spec import (
    AddedToken,
    ByteLevel,
    Prepend,
    SentencePieceNormalizer,
    Settings,
    Slot,
    Spec,
    Unigram,
)
from tokenloom.spec.vocabulary import Vocabulary

_Slots = tuple[Slot, ...]


def with_tokens(spec: Spec, tokens: Iterable[str], *, special: bool = False) -> Spec:
    """A token that the vocabulary has keeps its id. The others get new ids, in order."""
    added = {token.content: token for token in spec.added_tokens}
    next_id = Vocabulary(spec).size
    stages = (*spec.normalizers, *spec.pre_tokenizers)
    byte_level = any(isinstance(stage, ByteLevel) for stage in stages)
    # A normalizer that prepends "▁" would prepend it to a normalized token too, and the token
    # would then be found only at the start of a word.
    prepends = any(isinstance(stage, Prepend | SentencePieceNormalizer) for stage in stages)
    for text in checked_tokens(tokens, "tokens"):
        if known := added.get(text):
            added[text] = replace(known, special=special or known.special)
            continue
        # In a byte-level vocabulary the piece "é" is one byte, and not that letter.
        id = None if byte_level and not text.isascii() else spec.model.pieces.find(text)
        if id is None:
            id, next_id = next_id, next_id + 1
        added[text] = AddedToken(id, text, special, normalized=not (special or prepends))
    if next_id > ID_LIMIT:
        raise InputError(f"a vocabulary holds at most {ID_LIMIT:,} tokens")
    return replace(spec, added_tokens=tuple(added.values()))


def with_ends(spec: Spec, add_bos: bool | None, add_eos: bool | None) -> Spec:
    """`True` makes the template add the token, and `False` add nothing at that end of a text."""
    single, pair = spec.template.single, spec.template.pair
    if add_bos is not None:
        single, pair = _with_opening(single, pair, add_bos, (spec.settings.bos_id,), "bos")
    if add_eos is not None:
        backwards = _with_opening(single[::-1], pair[::-1], add_eos, spec.settings.eos_ids, "eos")
        single, pair = backwards[0][::-1], backwards[1][::-1]
    return replace(spec, template=replace(spec.template, single=single, pair=pair))


def _is_id(slot: Slot) -> bool:
    return isinstance(slot.content, int)


def _with_opening(
    single: _Slots, pair: _Slots, wanted: bool, ids: tuple[int | None, ...], role: str
) -> tuple[_Slots, _Slots]:
    """The templates with or without an opening token. On reversed templates it does the closing
    one.

    `ids` are those that count as that token, and the first is the one to add.
    """
    rest = tuple(dropwhile(_is_id, single))
    opening = {slot.content for slot in single[: len(single) - len(rest)]}
    if not wanted:
        # Between two texts an EOS stays, as their separator.
        dropped = opening - {slot.content for slot in rest} if role == "bos" else set()
        return rest, tuple(slot for slot in dropwhile(_is_id, pair) if slot.content not in dropped)
    id = ids[0] if ids else None
    if opening and (id is None or single[0].content in ids):
        return single, pair
    if id is None:
        raise InputError(f"add_{role}=True, but the tokenizer's files name no {role.upper()} token")
    if opening:
        return (Slot(id), *single), (Slot(id), *pair)
    return _before_each_text(single, id), _before_each_text(pair, id)


def _before_each_text(slots: _Slots, id: int) -> _Slots:
    groups = ((slot,) if _is_id(slot) else (Slot(id, slot.type_id), slot) for slot in slots)
    return tuple(slot for group in groups for slot in group)


def with_roles(spec: Spec, special: Iterable[str], **roles: str | None) -> Spec:
    """With these special tokens, and the roles `bos`, `eos`, `pad` and `unk` given by name."""
    model = spec.model
    unk = roles.get("unk")
    if isinstance(model, Unigram):
        unk = unk or ("<unk>" if model.unk_id is None else model.pieces.text(model.unk_id))
        model = replace(model, unk_id=model.pieces.find(unk or ""))
    elif model.unk_token is not None:
        unk = unk or model.unk_token
        model = replace(model, unk_token=unk)
    spec = with_tokens(replace(spec, model=model), special, special=True)
    vocabulary = Vocabulary(spec)
    ids = {role: vocabulary.get(text) for role, text in (roles | {"unk": unk}).items() if text}
    own, eos_id = spec.settings, ids.get("eos")
    settings = Settings(
        bos_id=ids.get("bos", own.bos_id),
        eos_ids=own.eos_ids if eos_id is None else (eos_id,),
        pad_id=ids.get("pad", own.pad_id),
        unk_id=ids.get("unk"),
    )
    return replace(spec, settings=settings)
