"""What can be asked of `model_inputs`, checked and put in the kernel's terms."""

from typing import NamedTuple

from tokenloom._kernel import Detail, Field, Layout, Lead, Padding, Strategy, Truncation
from tokenloom._util.arguments import check_choice, checked_count, checked_integer
from tokenloom.errors import InputError
from tokenloom.spec import Slot, Spec

_SIDES = ("left", "right")
_LONGEST_PADDED = 2**31 - 1
_TEXTS = {"A": 0, "B": 1}


class Options(NamedTuple):
    """Nothing here falls back on the tokenizer's settings."""

    fields: tuple[str, ...] = ("input_ids", "attention_mask")
    """Names from `Field`."""
    tensors: str = "list"
    add_special: bool = True
    max_length: int | None = None
    truncation: str | None = None
    """A name from `Strategy`."""
    truncation_side: str = "right"
    overflow: bool = False
    stride: int = 0
    padding: str | None = None
    """Either "longest" or "max_length"."""
    padding_side: str = "right"
    pad_to_multiple_of: int | None = None
    pad_id: int | None = None
    is_split_into_words: bool = False
    padded_length: int | None = None
    """What "max_length" pads to, if not to the length that rows are truncated to."""


class Recipe(NamedTuple):
    layout: Layout
    fields: list[Field]
    detail: Detail
    budget: int | None
    """How many tokens of text a row holds, if no text's end is needed to fill it."""


def recipe_for(spec: Spec, options: Options, paired: bool) -> Recipe:
    _check_choices(options)
    template = spec.template.pair if paired else spec.template.single
    slots = [slot for slot in template if options.add_special or slot.content in _TEXTS]
    fields = [Field[name] for name in options.fields]
    budget = truncation = None
    if options.truncation:
        if options.truncation == "only_second" and not paired:
            raise InputError('truncation="only_second" needs pairs')
        budget = _budget(options, slots)
        stride = checked_count(options.stride, "stride", lowest=0)
        truncation = Truncation(
            budget,
            Strategy[options.truncation],
            options.truncation_side == "left",
            stride if options.overflow else None,
        )
    starts_inside = bool(truncation) and (options.overflow or options.truncation_side == "left")
    leads = _leads(spec) if starts_inside and Field.offset_mapping in fields else b""
    layout = Layout([_numbers_of(slot) for slot in slots], truncation, _padding(options), leads)
    placed = Field.offset_mapping in fields or Field.word_ids in fields
    return Recipe(
        layout, fields, Detail.OFFSETS if placed else Detail.IDS, None if starts_inside else budget
    )


def _check_choices(options: Options) -> None:
    check_choice(options.tensors, "tensors", ("np", "torch", "list"))
    check_choice(options.truncation_side, "truncation_side", _SIDES)
    check_choice(options.padding_side, "padding_side", _SIDES)
    if options.truncation is not None:
        check_choice(options.truncation, "truncation", (*Strategy.__members__, False))
    if options.padding is not None:
        check_choice(options.padding, "padding", ("longest", "max_length", False))


def _max_length(options: Options, purpose: str) -> int:
    if options.max_length is None:
        raise InputError(f"{purpose} needs max_length, since this tokenizer's files give none")
    return checked_count(options.max_length, "max_length", lowest=0)


def _budget(options: Options, slots: list[Slot]) -> int:
    length = _max_length(options, "truncation")
    added = sum(slot.content not in _TEXTS for slot in slots)
    if length < added:
        raise InputError(f"max_length is {length}, but the template alone adds {added} tokens")
    return length - added


def _padding(options: Options) -> Padding | None:
    if not options.padding:
        return None
    multiple, id = options.pad_to_multiple_of, options.pad_id
    length = None
    if options.padding == "max_length":
        length = options.padded_length or _max_length(options, 'padding="max_length"')
    multiple = 1 if multiple is None else checked_count(multiple, "pad_to_multiple_of", lowest=1)
    for name, value in (("max_length", length), ("pad_to_multiple_of", multiple)):
        if value and value > _LONGEST_PADDED:
            raise InputError(f"{name} would pad rows to more than {_LONGEST_PADDED:,} tokens")
    if id is not None and not -(2**31) <= checked_integer(id, "pad_id") < 2**32:
        raise InputError(f"pad_id must fit in 32 bits, and {id} does not")
    return Padding(length, multiple, options.padding_side == "left", id if id is None else int(id))


def _numbers_of(slot: Slot) -> tuple[int, int, int]:
    if isinstance(slot.content, str):
        return _TEXTS[slot.content], 0, slot.type_id
    return -1, slot.content, slot.type_id


def _leads(spec: Spec) -> bytes:
    """A `Lead` for each id, if trimming spares the space before the first token of a window."""
    if not any(trim.add_prefix_space for trim in spec.template.trims):
        return b""
    leads = {id: _lead_of(piece) for id, piece in enumerate(spec.model.pieces.texts()) if piece}
    for token in spec.added_tokens:
        leads[token.id] = Lead.TAKES_SPACES if token.lstrip else _lead_of(token.content)
    return bytes(leads.get(id, 0) for id in range(max(leads, default=0) + 1))


def _lead_of(piece: str) -> int:
    start = piece[:2].replace("Ġ", " ")
    if not start[:1].isspace() or start[1:].isspace():
        return 0
    return Lead.ONLY_SPACE if len(piece) == 1 else Lead.ONE_SPACE
