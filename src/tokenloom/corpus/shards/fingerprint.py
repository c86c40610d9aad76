"""A hash of what decides the ids that `pack` gets from a tokenizer, and of nothing else."""

from __future__ import annotations

from typing import Any

import msgspec
import numpy as np
import xxhash

from tokenloom._kernel import Pieces
from tokenloom.spec import BPE
from tokenloom.tokenizer import Tokenizer, core_of


def fingerprint(tok: Tokenizer) -> str:
    """Covers `encode(add_special=False, parse_special=False)`.

    The ids around a document are in the recipe, so the template and the settings play no part.
    """
    spec = core_of(tok).spec
    model = spec.model
    parts = {
        "model": msgspec.structs.replace(model, dropout=None) if isinstance(model, BPE) else model,
        "normalizers": spec.normalizers,
        "pre_tokenizers": spec.pre_tokenizers,
        "added_tokens": spec.added_tokens,
        # `parse_special=False` leaves these as text, although they are not special tokens.
        "suppressed": tuple(sorted(core_of(tok).plain_turn_markers.values())),
    }
    plain = {name: _plain(part) for name, part in parts.items() if part}
    return xxhash.xxh3_128_hexdigest(msgspec.msgpack.encode(plain, order="sorted"))


def _plain(value: Any) -> Any:
    """A field that has its default is left out, so a struct can gain one and keep its hash."""
    if isinstance(value, msgspec.Struct):
        fields = {
            field.name: plain
            for field in msgspec.structs.fields(value)
            if (plain := _plain(getattr(value, field.name))) != _plain(field.default)
        }
        return value.__struct_config__.tag, fields
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Pieces):
        raws, ids = value.raws(), value.ids()
        return [raws[id] for id in ids.tolist()], _plain(ids)
    if isinstance(value, np.ndarray):
        return value.astype("<f8" if value.dtype.kind == "f" else "<u4", copy=False).tobytes()
    return value.item() if isinstance(value, np.generic) else value
