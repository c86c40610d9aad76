"""What can be asked of `model_inputs`, checked and put in the kernel's terms."""

from typing import NamedTuple

from tokenloom._kernel import Detail, Field, Layout, Lead, Padding, Strategy, Truncation
from tokenloom._util.arguments import check_choice, checked_count, checked_flag, checked_integer
from tokenloom.errors import InputError
from tokenloom.spec import Settings, Slot, Spec

_SIDES = ("left", "right")
_LONGEST_PADDED = 2**31 - 1
_TEXTS = {"A": 0, "B": 1}


class Options(NamedTuple):
    """All that shapes the rows. Defaults from the tokenizer's settings are already filled in."""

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
    pad_type_id: int = 0
    is_split_into_words: bool = False
    padded_length: int | None = None
    """What "max_length" pads to, if not to the length that rows are truncated to."""


def resolve_options(
    settings: Settings,
    usual_fields: tuple[str, ...],
    *,
    max_length: int | None,
    stride: int,
    padding: bool | str,
    tensors: str,
    truncation: bool | str | None,
    truncation_side: str | None,
    padding_side: str | None,
    pad_to_multiple_of: int | None,
    pad_id: int | None,
    is_split_into_words: bool,
    return_overflowing_tokens: bool,
    return_offsets_mapping: bool,
    return_special_tokens_mask: bool,
    return_word_ids: bool,
    add_special: bool,
) -> Options:
    """From the arguments of `Tokenizer.model_inputs`, where `None` means the tokenizer's own."""
    if truncation is None:
        truncation = max_length is not None
    overflow = checked_flag(return_overflowing_tokens, "return_overflowing_tokens")
    if checked_integer(stride, "stride") and not overflow:
        raise InputError("stride needs return_overflowing_tokens=True")
    fields = usual_fields
    if checked_flag(return_special_tokens_mask, "return_special_tokens_mask"):
        fields += ("special_tokens_mask",)
    if checked_flag(return_offsets_mapping, "return_offsets_mapping"):
        fields += ("offset_mapping",)
    if checked_flag(return_word_ids, "return_word_ids"):
        fields += ("word_ids",)
    return Options(
        fields=fields,
        tensors=tensors,
        add_special=checked_flag(add_special, "add_special"),
        max_length=settings.model_max_length if max_length is None else max_length,
        truncation=_strategy(truncation, "longest_first"),
        truncation_side=settings.truncation_side if truncation_side is None else truncation_side,
        overflow=overflow,
        stride=stride,
        padding=_strategy(padding, "longest"),
        padding_side=settings.padding_side if padding_side is None else padding_side,
        pad_to_multiple_of=pad_to_multiple_of,
        pad_id=settings.pad_id if pad_id is None else pad_id,
        is_split_into_words=checked_flag(is_split_into_words, "is_split_into_words"),
    )


def _strategy(given: bool | str, usual: str) -> str | None:
    return usual if given is True else None if given is False else given


class Recipe(NamedTuple):
    """`Options` in the kernel's terms. A collator keeps these, as making one takes some time."""

    layout: Layout
    fields: list[Field]
    detail: Detail
    budget: int | None
    """How many tokens of text a row holds, or `None` if each text must be encoded to its end."""
    constants: dict[str, int] | None
    """If rows are lists of what `encode` gives, the one value that each other field holds."""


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
    detail = Detail.OFFSETS if placed else Detail.IDS
    constants = None if paired else _constants(options, slots)
    return Recipe(layout, fields, detail, None if starts_inside else budget, constants)


def _constants(options: Options, slots: list[Slot]) -> dict[str, int] | None:
    known = {"attention_mask": 1}
    if not any(slot.type_id for slot in slots):
        known["token_type_ids"] = 0
    first, *others = options.fields
    is_arranged = options.truncation or options.padding or options.overflow
    if is_arranged or options.is_split_into_words or options.tensors != "list":
        return None
    is_known = first == "input_ids" and known.keys() >= set(others)
    return {name: known[name] for name in others} if is_known else None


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
    on_left = options.padding_side == "left"
    return Padding(length, multiple, on_left, id if id is None else int(id), options.pad_type_id)


def _numbers_of(slot: Slot) -> tuple[int, int, int]:
    """A slot as the kernel takes it: which text it is, or -1 and an id; and then its type id."""
    if isinstance(slot.content, str):
        return _TEXTS[slot.content], 0, slot.type_id
    return -1, slot.content, slot.type_id


def _leads(spec: Spec) -> bytes:
    """For each id, a `Lead`: how its token starts. Empty for most tokenizers.

    RoBERTa trims spaces off a token's offsets, but spares one before the first token. When a row
    starts inside a text, another token becomes the first, and the kernel needs these to give its
    space back.
    """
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
