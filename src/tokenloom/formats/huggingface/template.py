"""Post-processors, to and from the `Template` that they all come down to."""

from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tokenloom._util.file_checks import check_count, located
from tokenloom.errors import FormatError, UnsupportedError
from tokenloom.formats.huggingface.stages import Json, parts_of
from tokenloom.spec import Slot, Template, Trim, Unsigned
from tokenloom.spec.vocabulary import Vocabulary, checked_id

_LONGEST = 1024


class _Text(Struct):
    id: Literal["A", "B"]
    type_id: Unsigned


class _Special(Struct):
    id: str
    type_id: Unsigned


class _Piece(Struct, rename={"text": "Sequence", "special": "SpecialToken"}):
    text: _Text | None = None
    special: _Special | None = None


class _Ids(Struct):
    ids: list[int]


class _TemplateProcessing(Struct):
    single: list[_Piece]
    pair: list[_Piece]
    special_tokens: dict[str, _Ids]


class _Ends(Struct):
    cls: tuple[str, int]
    sep: tuple[str, int]


class _Trimming(Struct):
    trim_offsets: bool = True
    add_prefix_space: bool = True


def read_template(json: Json | None, depth: int = 0) -> Template:
    if json is None:
        return Template()
    name = json.get("type")
    with located(f"post-processor {name}" if name else "post-processor"):
        # tokenizers tells these apart by their fields, whatever their "type" says.
        if "cls" in json or name in ("BertProcessing", "RobertaProcessing"):
            return _read_ends(json)
        if "single" in json or name == "TemplateProcessing":
            return _read_processing(msgspec.convert(json, _TemplateProcessing))
        if name == "ByteLevel":
            return Template(trims=_read_trims(json))
        parts = parts_of(json, "processors", depth) if name == "Sequence" else None
    if parts is None:
        raise UnsupportedError(f"the post-processor {name!r} is unknown")
    return _chained([read_template(part, depth + 1) for part in parts])


def _read_trims(json: Json) -> tuple[Trim, ...]:
    trimming = msgspec.convert(json, _Trimming)
    return (Trim(trimming.add_prefix_space),) if trimming.trim_offsets else ()


def _read_ends(json: Json) -> Template:
    ends = msgspec.convert(json, _Ends)
    cls, sep = (Slot(checked_id(id, repr(token))) for token, id in (ends.cls, ends.sep))
    single = (cls, Slot("A"), sep)
    if "trim_offsets" in json and "add_prefix_space" in json:
        return Template(single, (*single, sep, Slot("B"), sep), _read_trims(json))
    return Template(single, (*single, Slot("B", 1), Slot(sep.content, 1)))


def _read_processing(processing: _TemplateProcessing) -> Template:
    single = _read_slots(processing.single, processing.special_tokens)
    pair = _read_slots(processing.pair, processing.special_tokens)
    if any(slot.content == "B" for slot in single):
        raise FormatError("the template for a single text names a second text")
    return Template(single, pair)


def _read_slots(pieces: list[_Piece], special_tokens: dict[str, _Ids]) -> tuple[Slot, ...]:
    slots: list[Slot] = []
    for piece in pieces:
        slots += _read_piece(piece, special_tokens)
        check_count(len(slots), "parts in a template", _LONGEST)
    return tuple(slots)


def _read_piece(piece: _Piece, special_tokens: dict[str, _Ids]) -> list[Slot]:
    if piece.text:
        return [Slot(piece.text.id, piece.text.type_id)]
    if piece.special is None:
        raise FormatError('a part of the template is neither "Sequence" nor "SpecialToken"')
    name = piece.special.id
    if name not in special_tokens:
        raise FormatError(f'the template names {name!r}, which is not in its "special_tokens"')
    ids = special_tokens[name].ids
    return [Slot(checked_id(id, repr(name)), piece.special.type_id) for id in ids]


def _chained(templates: list[Template]) -> Template:
    arranging = [part for part in templates if replace(part, trims=()) != Template()]
    if len(arranging) > 1:
        raise UnsupportedError("more than one of its post-processors adds tokens")
    trims = tuple(trim for part in templates for trim in part.trims)
    return replace(arranging[0] if arranging else Template(), trims=trims)


def write_template(template: Template, vocabulary: Vocabulary) -> Json | None:
    parts: list[Json] = [
        {"type": "ByteLevel", "add_prefix_space": trim.add_prefix_space, "trim_offsets": True}
        for trim in template.trims
    ]
    if replace(template, trims=()) != Template():
        parts.append(_write_processing(template, vocabulary))
    if len(parts) > 1:
        return {"type": "Sequence", "processors": parts}
    return parts[0] if parts else None


def _write_processing(template: Template, vocabulary: Vocabulary) -> Json:
    special_tokens: dict[str, Any] = {}

    def write_slot(slot: Slot) -> Json:
        if isinstance(slot.content, str):
            return {"Sequence": {"id": slot.content, "type_id": slot.type_id}}
        name = vocabulary.text_of(slot.content) or f"<id {slot.content}>"
        special_tokens[name] = {"id": name, "ids": [slot.content], "tokens": [name]}
        return {"SpecialToken": {"id": name, "type_id": slot.type_id}}

    return {
        "type": "TemplateProcessing",
        "single": [write_slot(slot) for slot in template.single],
        "pair": [write_slot(slot) for slot in template.pair],
        "special_tokens": special_tokens,
    }
