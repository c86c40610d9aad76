"""All of a new tokenizer that is settled before any text is read."""

import json
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from tokenloom.errors import InputError
from tokenloom.spec import BPE, AddedToken, ByteLevel, Model, Slot, Spec, Unigram
from tokenloom.spec.token_ids import unknown_id
from tokenloom.spec.vocabulary import Vocabulary, named_tokens

BYTE_PIECES = tuple(f"<0x{byte:02X}>" for byte in range(256))


class Roles(NamedTuple):
    unk: str | None
    bos: str | None
    eos: str | None
    pad: str | None


@dataclass(frozen=True)
class Blueprint:
    pattern: Spec
    """The tokenizer whose pipeline and type of model the new one takes."""
    special: tuple[AddedToken, ...]
    roles: Roles
    """Only those that the caller named."""
    reserved: tuple[str, ...]
    """The first pieces: special tokens, the model's unknown token, and those for bytes."""
    unknown: str | None
    """The model's unknown token."""

    def finish(self, model: Model) -> Spec:
        """The pattern around a trained model, with its tokens' new ids."""
        old = Vocabulary(self.pattern)
        ids = {piece: id for id, piece in enumerate(self.reserved)}

        def moved(id: int) -> int:
            return ids[_text_of(old, id)]

        def role(name: str | None, id: int | None) -> int | None:
            if name is not None:
                return ids[name]
            return None if id is None else moved(id)

        def slots(template: tuple[Slot, ...]) -> tuple[Slot, ...]:
            return tuple(
                Slot(moved(slot.content), slot.type_id) if isinstance(slot.content, int) else slot
                for slot in template
            )

        roles, settings, template = self.roles, self.pattern.settings, self.pattern.template
        inherited = named_tokens(self.pattern).items()
        named = {name: text for name, text in inherited if text in ids}
        named |= {f"{name}_token": text for name, text in roles._asdict().items() if text}
        return replace(
            self.pattern,
            model=model,
            added_tokens=self.special,
            template=replace(template, single=slots(template.single), pair=slots(template.pair)),
            settings=replace(
                settings,
                unk_id=role(roles.unk, settings.unk_id),
                bos_id=role(roles.bos, settings.bos_id),
                eos_ids=(ids[roles.eos],) if roles.eos else tuple(map(moved, settings.eos_ids)),
                pad_id=role(roles.pad, settings.pad_id),
                named_tokens=tuple(named.items()),
                stored_padding=_renumbered(settings.stored_padding, roles.pad, ids),
                sentencepiece_model=None,
            ),
        )


def plan(pattern: Spec, special_tokens: list[str], roles: Roles, markup: set[str]) -> Blueprint:
    """Ids go to the pattern's special tokens and `markup`, to those listed, then to named ones."""
    model = pattern.model
    unknown = roles.unk or _unknown_of(model)
    if unknown and not roles.unk and not falls_back_to_bytes(model):
        roles = roles._replace(unk=unknown)
    special = _inherited(pattern, markup)
    for content in (*special_tokens, *filter(None, roles)):
        special.setdefault(content, AddedToken(0, content, special=True))
        if content in markup:
            special[content] = replace(special[content], special=True)
    reserved = dict.fromkeys(special)
    if falls_back_to_bytes(model):
        # Bytes cover everything, so BPE needs no unknown token. Unigram insists on one, which stays
        # a plain piece, so that its name in a text is just text.
        if isinstance(model, Unigram):
            reserved[unknown or "<unk>"] = None
        elif unknown not in reserved:
            unknown = None
        if clash := next((piece for piece in BYTE_PIECES if piece in special), None):
            raise InputError(f"{clash!r} stands for a byte, so it cannot be a special token")
        reserved.update(dict.fromkeys(BYTE_PIECES))
    numbered = tuple(replace(token, id=id) for id, token in enumerate(special.values()))
    return Blueprint(pattern, numbered, roles, tuple(reserved), unknown)


def is_byte_level(spec: Spec) -> bool:
    return any(isinstance(stage, ByteLevel) for stage in (*spec.normalizers, *spec.pre_tokenizers))


def falls_back_to_bytes(model: Model) -> bool:
    return isinstance(model, BPE | Unigram) and model.byte_fallback


def _unknown_of(model: Model) -> str | None:
    if not isinstance(model, Unigram):
        return model.unk_token
    id = unknown_id(model)
    return "<unk>" if id is None else model.pieces.text(id)


def _inherited(pattern: Spec, markup: set[str]) -> dict[str, AddedToken]:
    """The special tokens, and any other that a template or the settings use, in order of id."""
    settings, template = pattern.settings, pattern.template
    added = {token.id: token for token in pattern.added_tokens}
    named = markup.union(named_tokens(pattern).values())
    used = (
        *(id for id, token in added.items() if token.special or token.content in named),
        *(slot.content for slot in (*template.single, *template.pair)),
        *(settings.unk_id, settings.bos_id, settings.pad_id, *settings.eos_ids),
    )
    vocabulary = Vocabulary(pattern)
    tokens = (
        added.get(id) or AddedToken(id, _text_of(vocabulary, id), special=True)
        for id in sorted({id for id in used if isinstance(id, int)})
    )
    return {token.content: token for token in tokens}


def _renumbered(padding: str | None, pad: str | None, ids: dict[str, int]) -> str | None:
    """The padding of a `tokenizer.json` names its token by id too."""
    fields = json.loads(padding or "{}")
    token = pad or fields.get("pad_token")
    if padding is None or not isinstance(token, str) or token not in ids:
        return None
    return json.dumps(fields | {"pad_token": token, "pad_id": ids[token]})


def _text_of(vocabulary: Vocabulary, id: int) -> str:
    text = vocabulary.text_of(id)
    if text is None:
        raise InputError(f"the tokenizer to follow uses id {id}, which has no token")
    return text
