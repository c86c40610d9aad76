"""The keys and values at the start of a GGUF file. The weights that follow are never touched."""

import struct
from mmap import mmap
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from tokenloom._util.file_checks import check_count, check_size
from tokenloom._util.lazy import cached_property
from tokenloom.errors import FormatError, UnsupportedError

T = TypeVar("T")

_STRING, _ARRAY = 8, 9
_NUMBERS = {0: "u1", 1: "i1", 2: "u2", 3: "i2", 4: "u4", 5: "i4", 6: "f4", 7: "?"}
_NUMBERS |= {10: "u8", 11: "i8", 12: "f8"}
_LENGTH = struct.Struct("<Q")
_MOST_KEYS = 65_536
_DEEPEST = 32


class Metadata:
    """Values are numbers, `bytes`, lists of `bytes`, arrays of numbers, and tuples of arrays."""

    def __init__(self, data: bytes | mmap) -> None:
        self._data = data
        self._at = len(b"GGUF")
        self._key = "the header"
        self._arrays = 0
        self.values: dict[str, Any] = {}
        version = self._number("u4")
        if version not in (2, 3):
            what = "big-endian GGUF" if version >> 24 in (2, 3) else f"GGUF version {version}"
            raise UnsupportedError(f"{what} is not supported")
        self._tensor_count = self._number("u8")
        for index in range(self._number("u8")):
            check_count(index + 1, "keys", _MOST_KEYS)
            self._key = f"key {index + 1}"
            key = self._strings(1)[0].decode(errors="replace")
            self._key = repr(key[:80])
            if key in self.values:
                raise FormatError(f"the file is damaged: it has the key {self._key} twice")
            self.values[key] = self._value(self._number("u4"))

    @cached_property
    def tensor_shapes(self) -> dict[str, list[int]]:
        """By name, from the list that follows the keys. The row length comes first."""
        check_count(self._tensor_count, "tensors", _MOST_KEYS)
        self._key = "the list of tensors"
        shapes = {}
        for _ in range(self._tensor_count):
            name = self._strings(1)[0].decode(errors="replace")
            shapes[name] = self._numbers("u8", self._number("u4")).tolist()
            self._numbers("u4", 3)  # Its type, and its offset of 64 bits.
        return shapes

    @property
    def bytes_read(self) -> int:
        return self._at

    def get(self, key: str, type_: type[T]) -> T | None:
        value = self.values.get(key)
        if value is None or type(value) is type_:
            return value
        raise FormatError(f"{key!r} has the wrong type")

    def text(self, key: str) -> str:
        return (self.get(key, bytes) or b"").decode(errors="replace")

    def flag(self, key: str, default: bool) -> bool:
        value = self.get(key, bool)
        return default if value is None else value

    def _check_room(self, size: int) -> None:
        if size > len(self._data) - self._at:
            check_size(len(self._data))
            raise FormatError(
                f"the file is cut off or damaged: {self._key} needs {size:,} bytes at byte "
                f"{self._at:,}, but the file has {len(self._data):,}"
            )

    def _numbers(self, code: str, count: int) -> NDArray[Any]:
        dtype = np.dtype(f"<{code}")
        self._check_room(count * dtype.itemsize)
        start, self._at = self._at, self._at + count * dtype.itemsize
        return np.frombuffer(self._data[start : self._at], dtype)

    def _number(self, code: str) -> Any:
        return self._numbers(code, 1).item()

    def _strings(self, count: int) -> list[bytes]:
        self._check_room(count * _LENGTH.size)
        check_count(count, f"strings in {self._key}")
        data, at, size, strings = self._data, self._at, len(self._data), []
        for _ in range(count):
            start = at + _LENGTH.size
            end = start + _LENGTH.unpack_from(data, at)[0] if start <= size else start
            if end > size:
                self._at = at
                self._check_room(end - at)
            strings.append(data[start:end])
            at = end
        self._at = at
        return strings

    def _value(self, type_: int) -> Any:
        if type_ == _STRING:
            return self._strings(1)[0]
        return self._array(1) if type_ == _ARRAY else self._number(self._code(type_))

    def _array(self, depth: int) -> Any:
        self._arrays += 1
        check_count(self._arrays, "arrays", _MOST_KEYS)
        check_count(depth, f"levels of arrays in {self._key}", _DEEPEST)
        item, count = self._number("u4"), self._number("u8")
        if item == _ARRAY:
            return tuple(self._array(depth + 1) for _ in range(count))
        return self._strings(count) if item == _STRING else self._numbers(self._code(item), count)

    def _code(self, type_: int) -> str:
        if type_ not in _NUMBERS:
            raise FormatError(f"the file is damaged: {self._key} has the unknown type {type_}")
        return _NUMBERS[type_]
