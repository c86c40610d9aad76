"""A Spec as bytes, exact whatever its dialect: what a pickled tokenizer holds.

A header (magic, version, CRC-32 of the rest) is followed by the Spec in MessagePack, by field name.
A new field with a default keeps old pickles readable, but needs a new version if it changes ids.
"""

import struct
import zlib
from typing import Any

import msgspec
import numpy as np

from tokenloom._kernel import Pieces, Strings
from tokenloom.errors import FormatError, UnsupportedError
from tokenloom.formats.checks import located
from tokenloom.spec import Spec

VERSION = 1
_MAGIC = b"tokenloom"
_HEADER = struct.Struct(f"<{len(_MAGIC)}sHI")


def dumps(spec: Spec) -> bytes:
    body = msgspec.msgpack.encode(spec, enc_hook=_encode)
    return _HEADER.pack(_MAGIC, VERSION, zlib.crc32(body)) + body


def loads(data: bytes) -> Spec:
    with located("pickled tokenizer"):
        if len(data) < _HEADER.size or not data.startswith(_MAGIC):
            raise FormatError("it was not written by tokenloom")
        _, version, checksum = _HEADER.unpack_from(data)
        if version > VERSION:
            raise UnsupportedError(f"its format, version {version}, needs a newer tokenloom")
        body = memoryview(data)[_HEADER.size :]
        if zlib.crc32(body) != checksum:
            raise FormatError("it is damaged or cut off")
        return msgspec.msgpack.decode(body, type=Spec, dec_hook=_decode)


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
    if value is None:
        return None
    if type_ is Pieces:
        raws, ids = value
        return Pieces(Strings(raws), _decode(np.ndarray, ids).astype(np.int64))
    dtype, shape, contents = value
    return np.frombuffer(contents, dtype).reshape(shape)
