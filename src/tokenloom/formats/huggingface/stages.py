"""Normalizers, pre-tokenizers and decoders, to and from their JSON."""

import base64
from typing import Any, NamedTuple, get_args

import msgspec

from tokenloom import spec
from tokenloom._util.file_checks import check_count, located
from tokenloom.errors import FormatError, UnsupportedError

Json = dict[str, Any]


class Role(NamedTuple):
    name: str
    sequence_key: str
    types: dict[str, type[spec.Stage]]


_DEEPEST = 32
_RENAMED = {spec.StripDecoder: "Strip", spec.WordPieceDecoder: "WordPiece"}
_NORMAL_FORMS = ("NFC", "NFD", "NFKC", "NFKD")


def _named(*types: type[spec.Stage]) -> dict[str, type[spec.Stage]]:
    return {_RENAMED.get(type_, type_.__name__): type_ for type_ in types}


NORMALIZERS = Role(
    "normalizer",
    "normalizers",
    _named(spec.BertNormalizer, spec.ByteLevel, spec.Lowercase, spec.Nmt, spec.Precompiled)
    | _named(spec.Prepend, spec.Replace, spec.Strip, spec.StripAccents)
    | dict.fromkeys(_NORMAL_FORMS, spec.NormalForm),
)
PRE_TOKENIZERS = Role("pre-tokenizer", "pretokenizers", _named(*get_args(spec.PreTokenizer)))
DECODERS = Role(
    "decoder",
    "decoders",
    _named(spec.BPEDecoder, spec.ByteFallback, spec.ByteLevel, spec.CTC, spec.Fuse)
    | _named(spec.Metaspace, spec.Replace, spec.StripDecoder, spec.WordPieceDecoder),
)

# In old files a stage may have no "type", and is told by a field that only it has.
_TYPE_BY_FIELD = {
    "clean_text": "BertNormalizer",
    "strip_left": "Strip",
    "precompiled_charsmap": "Precompiled",
    "prepend": "Prepend",
    "pattern": "Replace",
    "suffix": "BPEDecoder",
    "prefix": "WordPiece",
    "word_delimiter_token": "CTC",
    "start": "Strip",
    "normalizers": "Sequence",
}


def parts_of(sequence: Json, key: str, depth: int) -> list[Json]:
    """The parts of a sequence that lies within `depth` others."""
    check_count(depth + 1, "levels of sequences", _DEEPEST)
    return msgspec.convert(sequence.get(key), list[Json])


def read_stages(json: Json | None, role: Role, depth: int = 0) -> tuple[Any, ...]:
    """Nested sequences come out flat."""
    if json is None:
        return ()
    implied = (name for field, name in _TYPE_BY_FIELD.items() if field in json)
    name = json.get("type") or next(implied, None)
    if not isinstance(name, str):
        raise FormatError(f'a {role.name} has no "type"')
    if name != "Sequence" and name not in role.types:
        raise UnsupportedError(f"the {role.name} {name!r} is unknown")
    if name == "Sequence":
        with located(f"{role.name} {name}"):
            parts = parts_of(json, role.sequence_key, depth)
        return tuple(stage for part in parts for stage in read_stages(part, role, depth + 1))
    with located(f"{role.name} {name}"):
        type_ = role.types[name]
        fields = _spec_fields(name, json, role) | {"type": type_.__name__}
        return (msgspec.convert(fields, type_),)


def _spec_fields(name: str, json: Json, role: Role) -> Json:
    if name in _NORMAL_FORMS:
        return {"form": name}
    if name == "ByteLevel":
        return (
            {"add_prefix_space": True, "use_regex": True} | json if role is PRE_TOKENIZERS else {}
        )
    if name == "Precompiled":
        return {"charsmap": json.get("precompiled_charsmap")}
    if name in ("Replace", "Split"):
        return json | {"pattern": _read_pattern(json.get("pattern"))}
    if name == "Metaspace":
        fields = {key: value for key, value in json.items() if value is not None}
        unprefixed = json.get("add_prefix_space") is False
        if unprefixed and fields.setdefault("prepend_scheme", "never") != "never":
            raise FormatError("add_prefix_space contradicts prepend_scheme")
        return fields
    return json


def _read_pattern(json: object) -> Json:
    match json:
        case {"String": text}:
            return {"text": text, "syntax": "literal"}
        case {"Regex": text}:
            return {"text": text, "syntax": "oniguruma"}
    raise FormatError('its pattern must be {"String": ...} or {"Regex": ...}')


def write_stages(stages: tuple[spec.Stage, ...], role: Role) -> Json:
    written = [_write_stage(stage, role) for stage in stages]
    return written[0] if len(written) == 1 else {"type": "Sequence", role.sequence_key: written}


def _write_stage(stage: spec.Stage, role: Role) -> Json:
    name = _RENAMED.get(type(stage), type(stage).__name__)
    fields = msgspec.structs.asdict(stage)
    match stage:
        case spec.NormalForm():
            name, fields = stage.form, {}
        case spec.ByteLevel():
            fields = {} if role is NORMALIZERS else fields | {"trim_offsets": True}
        case spec.Precompiled():
            fields = {"precompiled_charsmap": base64.b64encode(stage.charsmap).decode()}
        case spec.Replace(pattern=pattern) | spec.Split(pattern=pattern):
            fields["pattern"] = {"String" if pattern.syntax == "literal" else "Regex": pattern.text}
    return {"type": name} | fields
