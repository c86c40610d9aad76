"""A Spec as bytes, exact whatever its dialect: what a pickled tokenizer holds.

A header (magic, version, CRC-32 of the rest) is followed by the Spec in MessagePack, by field name.
A new field has a default, which keeps old pickles readable. It also needs a new version, since an
older tokenloom would drop it unnoticed.
"""

import struct
import zlib
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from tokenloom._kernel import Pieces, Strings
from tokenloom._util.file_checks import located
from tokenloom.errors import FormatError, check_version
from tokenloom.spec import BPE, Model, Spec, Unigram, WordLevel
from tokenloom.spec.vocabulary import checked_text

VERSION = 2
_MAGIC = b"tokenloom"
_HEADER = struct.Struct(f"<{len(_MAGIC)}sHI")


def dumps(spec: Spec) -> bytes:
    body = msgspec.msgpack.encode(spec, enc_hook=_encode)
    return _HEADER.pack(_MAGIC, VERSION, zlib.crc32(body)) + body


def loads(data: bytes) -> Spec:
    with located("pickled tokenizer"):
        if not isinstance(data, bytes) or len(data) < _HEADER.size or not data.startswith(_MAGIC):
            raise FormatError("it was not written by tokenloom")
        _, version, checksum = _HEADER.unpack_from(data)
        check_version(version, VERSION, "its format")
        body = memoryview(data)[_HEADER.size :]
        if version < 1 or zlib.crc32(body) != checksum:
            raise FormatError("it is damaged or cut off")
        try:
            spec = msgspec.msgpack.decode(body, type=Spec, dec_hook=_decode)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise FormatError(f"it is damaged: {error}") from None
        if not _has_fitting_tables(spec.model):
            raise FormatError("it is damaged: a table of its model has the wrong form")
        return spec


def dumps_apart(spec: Spec) -> tuple[bytes, list[bytes]]:
    """For the compiled cache, which maps the large parts: all but the pieces, and the arrays."""
    arrays: list[bytes] = []

    def encode(value: Any) -> Any:
        if value is spec.model.pieces:
            return None
        if not isinstance(value, np.ndarray):
            return _encode(value)
        dtype, shape, contents = _encode(value)
        arrays.append(contents)
        return dtype, shape, len(arrays) - 1

    return msgspec.msgpack.encode(spec, enc_hook=encode), arrays


def loads_apart(body: bytes, pieces: Pieces, arrays: Sequence[memoryview]) -> Spec:
    def decode(type_: Any, value: Any) -> Any:
        if type_ is Pieces:
            return pieces if value is None else _decode(type_, value)
        return value and _array((*value[:2], arrays[value[2]]))

    return msgspec.msgpack.decode(body, type=Spec, dec_hook=decode)


def _has_fitting_tables(model: Model) -> bool:
    def fits(table: object, dtype: str, *row: int) -> bool:
        if not isinstance(table, np.ndarray) or table.ndim == 0:
            return False
        return bool(table.dtype == dtype and table.shape[1:] == row)

    if isinstance(model, WordLevel) and model.segmenter:
        return _has_fitting_tables(model.segmenter)
    if isinstance(model, Unigram):
        return fits(model.scores, "<f8") and len(model.scores) == len(model.pieces)
    if isinstance(model, BPE):
        whole = fits(model.merges, "<u4", 3) and (model.ranks is None or fits(model.ranks, "<u4"))
        return whole and bool((model.merges < len(model.pieces)).all())
    return True


def _encode(value: Any) -> Any:
    if isinstance(value, Pieces):
        raws, ids = value.raws(), value.ids()
        return [raws[id] for id in ids.tolist()], ids
    if isinstance(value, np.ndarray):
        dtype = value.dtype.newbyteorder("<")
        return dtype.str, value.shape, value.astype(dtype).tobytes()
    if isinstance(value, np.generic):
        return value.item()
    raise NotImplementedError(type(value))


def _decode(type_: Any, value: Any) -> Any:
    if type_ is Pieces:
        raws, ids = value
        return checked_text(Pieces(Strings(raws), _array(ids).astype(np.int64)))
    return None if value is None else _array(value)


def _array(value: Any) -> NDArray[Any]:
    dtype, shape, contents = value
    if dtype not in ("<u4", "<f8"):
        raise ValueError(f"no table has the type {dtype!r:.20}")
    return np.frombuffer(contents, dtype).reshape(shape)
