"""`SentencePieceProcessor`: its arguments and their defaults."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tokenloom._util.files import read_file
from tokenloom.compat.sentencepiece._encoding import Form, checked_text, encode, encode_best
from tokenloom.compat.sentencepiece._errors import ModelFileError, ProcessorError
from tokenloom.compat.sentencepiece._model import Model, is_pieces
from tokenloom.compat.sentencepiece._results import as_offset_mapping, as_proto, byte_positions
from tokenloom.compat.sentencepiece._splitter import Sampling, Splitter
from tokenloom.errors import FormatError, InputError, InputTypeError, check_version
from tokenloom.formats.sentencepiece import PieceType

_STATE_VERSION = 1
_RETURN_TYPES = (int, str, bytes, "numpy", "proto", "serialized_proto", "offset_mapping")


def _giving(method: str, return_type: Any, *positional: str, **fixed: Any) -> Callable[..., Any]:
    """`method` with a fixed `return_type`. After the input, the `positional` arguments may come."""

    def variant(self: Any, input: Any, *args: Any, **kwargs: Any) -> Any:
        if len(args) > len(positional):
            raise InputTypeError(f"at most {len(positional) + 1} arguments can go by position")
        named = dict(zip(positional, args, strict=False))
        return getattr(self, method)(input, return_type=return_type, **named, **fixed, **kwargs)

    return variant


def _sampling(return_type: Any) -> Callable[..., Any]:
    return _giving("Encode", return_type, "nbest_size", "alpha", enable_sampling=True)


def _is_of_type(type_: PieceType) -> Callable[..., Any]:
    def is_of_type(self: "SentencePieceProcessor", id: Any) -> Any:
        return self._for_ids(id, lambda one: self._model.types[one] == type_)

    return is_of_type


class SentencePieceProcessor:
    """The methods have the names, arguments and results of sentencepiece 0.2.3's."""

    def __init__(
        self,
        model_file: Any = None,
        model_proto: Any = None,
        out_type: Any = None,
        add_bos: bool = False,
        add_eos: bool = False,
        reverse: bool = False,
        emit_unk_piece: bool = False,
        enable_sampling: bool = False,
        nbest_size: int = -1,
        alpha: float = 0.1,
        num_threads: int = -1,
        return_type: Any = None,
    ) -> None:
        self._loaded: Splitter | None = None
        self._return_type = _return_type(return_type, out_type, int)
        self._add_bos, self._add_eos = add_bos, add_eos
        self._reverse, self._emit_unk_piece = reverse, emit_unk_piece
        self._enable_sampling, self._nbest_size, self._alpha = enable_sampling, nbest_size, alpha
        self._num_threads = num_threads
        if model_file or model_proto:
            self.Load(model_file, model_proto)

    # Loading.

    @classmethod
    def from_file(cls, model_file: Any, **kwargs: Any) -> Any:
        processor = cls(**_without_model(kwargs))
        processor.LoadFromFile(model_file)
        return processor

    @classmethod
    def from_proto(cls, model_proto: Any, **kwargs: Any) -> Any:
        processor = cls(**_without_model(kwargs))
        processor.LoadFromSerializedProto(model_proto)
        return processor

    def Load(self, model_file: Any = None, model_proto: Any = None) -> bool:
        if bool(model_file) == bool(model_proto):
            raise InputError("give either model_file or model_proto")
        if model_file:
            return self.LoadFromFile(model_file)
        return self.LoadFromSerializedProto(model_proto)

    def LoadFromFile(self, filename: Any) -> bool:
        path = Path(os.fsdecode(filename))
        try:
            data = read_file(path)
        except OSError as error:
            raise ModelFileError(str(error)) from None
        self._loaded = Splitter(Model(data, str(path)))
        return True

    def LoadFromSerializedProto(self, serialized: Any) -> bool:
        if hasattr(serialized, "SerializeToString"):
            serialized = serialized.SerializeToString()
        self._loaded = Splitter(Model(bytes(memoryview(serialized)), "model_proto"))
        return True

    def serialized_model_proto(self) -> bytes:
        return self._model.data if self._loaded else b""

    # Encoding.

    def Encode(
        self,
        input: Any,
        add_bos: bool | None = None,
        add_eos: bool | None = None,
        reverse: bool | None = None,
        emit_unk_piece: bool | None = None,
        enable_sampling: bool | None = None,
        nbest_size: int | None = None,
        alpha: float | None = None,
        num_threads: int | None = None,
        thread_pool: Any = None,
        return_type: Any = None,
        out_type: Any = None,
        return_bytes: bool | None = None,
    ) -> Any:
        kind = _return_type(return_type, out_type, self._return_type, return_bytes)
        form = self._form(kind, add_bos, add_eos, reverse, emit_unk_piece, return_bytes)
        sampling = None
        if _given(enable_sampling, self._enable_sampling):
            sampling = Sampling(_given(alpha, self._alpha), _given(nbest_size, self._nbest_size))
            if sampling.nbest_size in (None, 0, 1) or sampling.alpha is None:
                raise InputError("sampling needs an alpha, and an nbest_size of -1 or above 1")
        return self._encode(input, form, sampling, self._threads(num_threads, thread_pool))

    def NBestEncode(
        self,
        input: Any,
        add_bos: bool | None = None,
        add_eos: bool | None = None,
        reverse: bool | None = None,
        emit_unk_piece: bool | None = None,
        nbest_size: int | None = None,
        return_type: Any = None,
        out_type: Any = None,
    ) -> Any:
        kind = _return_type(return_type, out_type, self._return_type)
        form = self._form(kind, add_bos, add_eos, reverse, emit_unk_piece)
        count = _given(nbest_size, self._nbest_size)
        return _each(input, lambda text: encode_best(self._splitter, text, form, count))

    def ParallelEncode(
        self,
        input: Any,
        add_bos: bool | None = None,
        add_eos: bool | None = None,
        reverse: bool | None = None,
        emit_unk_piece: bool | None = None,
        chunk_len: int | None = None,
        num_threads: int | None = None,
        thread_pool: Any = None,
        return_type: Any = None,
        out_type: Any = None,
    ) -> Any:
        """The engine finds its own cuts in a long text, so `chunk_len` is only checked."""
        if not isinstance(chunk_len, int) or chunk_len <= 0:
            raise InputError(f"chunk_len must be a positive integer, not {chunk_len!r}")
        kind = _return_type(return_type, out_type, self._return_type)
        form = self._form(kind, add_bos, add_eos, reverse, emit_unk_piece)
        return self._encode(input, form, None, self._threads(num_threads, thread_pool))

    def Normalize(self, input: Any, with_offsets: bool | None = None) -> Any:
        return _each(input, lambda text: self._normalized(text, bool(with_offsets)))

    EncodeAsIds = encode_as_ids = _giving("Encode", int)
    EncodeAsPieces = encode_as_pieces = _giving("Encode", str)
    EncodeAsNumpy = encode_as_numpy = _giving("Encode", "numpy")
    EncodeAsProto = encode_as_proto = _giving("Encode", "proto")
    EncodeAsOffsetMapping = encode_as_offset_mapping = _giving("Encode", "offset_mapping")
    SampleEncodeAsIds = sample_encode_as_ids = _sampling(int)
    SampleEncodeAsPieces = sample_encode_as_pieces = _sampling(str)
    SampleEncodeAsNumpy = sample_encode_as_numpy = _sampling("numpy")
    SampleEncodeAsProto = sample_encode_as_proto = _sampling("proto")
    NBestEncodeAsIds = nbest_encode_as_ids = _giving("NBestEncode", int, "nbest_size")
    NBestEncodeAsPieces = nbest_encode_as_pieces = _giving("NBestEncode", str, "nbest_size")
    NBestEncodeAsNumpy = nbest_encode_as_numpy = _giving("NBestEncode", "numpy", "nbest_size")
    NBestEncodeAsProto = nbest_encode_as_proto = _giving("NBestEncode", "proto", "nbest_size")
    ParallelEncodeAsIds = parallel_encode_as_ids = _giving("ParallelEncode", int)
    ParallelEncodeAsPieces = parallel_encode_as_pieces = _giving("ParallelEncode", str)
    ParallelEncodeAsNumpy = parallel_encode_as_numpy = _giving("ParallelEncode", "numpy")
    ParallelEncodeAsProto = parallel_encode_as_proto = _giving("ParallelEncode", "proto")

    # Decoding.

    def Decode(
        self,
        input: Any,
        return_type: Any = None,
        out_type: Any = None,
        num_threads: int | None = None,
        thread_pool: Any = None,
        return_bytes: bool | None = None,
    ) -> Any:
        kind = _return_type(return_type, out_type, str, return_bytes)
        if kind in (int, "numpy"):
            raise InputError(f"decoding has no return_type {kind!r}")
        self._threads(num_threads, thread_pool)
        if not _is_row(input):
            is_empty = input is None or (isinstance(input, str | bytes) and not input)
            input = [] if is_empty else [input]
        if input.ndim > 1 if hasattr(input, "ndim") else len(input) > 0 and _is_row(input[0]):
            return [self._decoded(row, kind, bool(return_bytes)) for row in input]
        return self._decoded(input, kind, bool(return_bytes))

    DecodeIds = DecodePieces = decode_ids = decode_pieces = Decode
    DecodeIdsAsProto = decode_ids_as_proto = _giving("Decode", "proto")
    DecodePiecesAsProto = decode_pieces_as_proto = DecodeIdsAsProto

    # The vocabulary.

    def GetPieceSize(self) -> int:
        return self._model.size if self._loaded else 0

    def PieceToId(self, piece: Any) -> Any:
        return list(map(self._model.id_of, piece)) if _is_row(piece) else self._model.id_of(piece)

    def IdToPiece(self, id: Any) -> Any:
        return self._for_ids(id, self._model.pieces.__getitem__)

    def GetScore(self, id: Any) -> Any:
        return self._for_ids(id, self._model.scores.__getitem__)

    IsUnknown = is_unknown = _is_of_type(PieceType.UNKNOWN)
    IsControl = is_control = _is_of_type(PieceType.CONTROL)
    IsUnused = is_unused = _is_of_type(PieceType.UNUSED)
    IsByte = is_byte = _is_of_type(PieceType.BYTE)

    def unk_id(self) -> int:
        return self._model.unk_id

    def bos_id(self) -> int:
        return self._model.bos_id

    def eos_id(self) -> int:
        return self._model.eos_id

    def pad_id(self) -> int:
        return self._model.pad_id

    # The other spellings.

    load = Load
    load_from_file = LoadFromFile
    load_from_serialized_proto = LoadFromSerializedProto
    encode = Tokenize = tokenize = Encode
    nbest_encode = NBestEncode
    parallel_encode = ParallelEncode
    normalize = Normalize
    decode = Detokenize = detokenize = Decode
    get_piece_size = piece_size = vocab_size = __len__ = GetPieceSize
    piece_to_id = __getitem__ = PieceToId
    id_to_piece = IdToPiece
    get_score = GetScore

    # Storing.

    def __getstate__(self) -> tuple[int, bytes, dict[str, Any]]:
        others = {name: value for name, value in vars(self).items() if name != "_loaded"}
        return _STATE_VERSION, self.serialized_model_proto(), others

    def __setstate__(self, state: tuple[int, bytes, dict[str, Any]]) -> None:
        check_version(state, _STATE_VERSION, "a pickled SentencePieceProcessor")
        match state:
            case (1, bytes(data), dict(others)):
                SentencePieceProcessor.__init__(self, model_proto=data)
                vars(self).update(others)
            case _:
                raise FormatError("the pickled SentencePieceProcessor is damaged")

    # Private.

    @property
    def _splitter(self) -> Splitter:
        if self._loaded is None:
            raise ProcessorError("no model is loaded; call load() first")
        return self._loaded

    @property
    def _model(self) -> Model:
        return self._splitter.model

    def _form(
        self, kind: Any, bos: Any, eos: Any, reverse: Any, unk: Any, return_bytes: Any = None
    ) -> Form:
        return Form(
            kind,
            self._add_bos if bos is None else bos,
            self._add_eos if eos is None else eos,
            self._reverse if reverse is None else reverse,
            self._emit_unk_piece if unk is None else unk,
            return_bytes,
        )

    def _threads(self, num_threads: Any, thread_pool: Any) -> int | None:
        """A pool only says how many threads to use."""
        count = thread_pool.num_threads() if thread_pool else _given(num_threads, self._num_threads)
        if not isinstance(count, int):
            raise InputTypeError(f"num_threads must be an int, not {type(count).__name__}")
        return None if count < 0 else max(count, 1)

    def _encode(self, input: Any, form: Form, sampling: Sampling | None, threads: Any) -> Any:
        if isinstance(input, list):
            return encode(self._splitter, input, form, sampling, threads)
        return encode(self._splitter, [input], form, sampling, threads)[0]

    def _normalized(self, given: Any, with_offsets: bool) -> Any:
        normalizer, text = self._splitter.normalizer, checked_text(given)
        if not with_offsets:
            normalized = normalizer.normalize(text)
            return normalized if isinstance(given, str) else normalized.encode()
        normalized, starts = normalizer.align(text)
        if isinstance(given, str):
            return normalized, starts
        if not normalized and normalizer.is_blank(text):
            return b"", []
        places = byte_positions(text)
        sizes = [*map(len, map(str.encode, normalized)), 1]
        each = zip(starts, sizes, strict=False)
        return normalized.encode(), [places[start] for start, size in each for _ in range(size)]

    def _decoded(self, row: Any, kind: Any, return_bytes: bool) -> Any:
        if not _is_row(row):
            raise InputTypeError(f"each row of a batch must be a sequence, not {row!r:.60}")
        if kind is str or kind is bytes:
            text = self._model.text_of(row)
            return text if kind is str else text.encode()
        aligned = self._model.decoded(row)
        text = self._model.denormalized(aligned.text)
        if kind == "offset_mapping":
            in_bytes = return_bytes or (is_pieces(row) and isinstance(row[0], bytes))
            mapping = as_offset_mapping(aligned, in_bytes)
            return {"text": text.encode() if in_bytes else text} | mapping
        proto = as_proto(aligned)
        proto.text = text
        return proto if kind == "proto" else proto.SerializeToString()

    def _for_ids(self, ids: Any, look_up: Callable[[int], Any]) -> Any:
        if type(ids) is int and 0 <= ids < self._model.size:
            return look_up(ids)
        if _is_row(ids):
            return list(map(look_up, self._model.checked_ids(ids)))
        return look_up(*self._model.checked_ids([ids]))


def _given(value: Any, default: Any) -> Any:
    return default if value is None else value


def _each(input: Any, action: Callable[[Any], Any]) -> Any:
    return list(map(action, input)) if isinstance(input, list) else action(input)


def _is_row(value: Any) -> bool:
    is_sized = hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0
    return is_sized and not isinstance(value, str | bytes)


def _without_model(options: dict[str, Any]) -> dict[str, Any]:
    if options.keys() & {"model_file", "model_proto"}:
        raise InputError("the model is the first argument, so give no model_file or model_proto")
    return options


def _return_type(return_type: Any, out_type: Any, default: Any, return_bytes: Any = None) -> Any:
    if return_type is not None and out_type is not None:
        raise InputError("give return_type or its old name out_type, but not both")
    kind = return_type or out_type or default
    if kind not in _RETURN_TYPES:
        names = "int, str, bytes, " + ", ".join(map(repr, _RETURN_TYPES[3:]))
        raise InputError(f"return_type must be one of {names}, not {kind!r}")
    if return_bytes is not None and kind != "offset_mapping":
        raise InputError("return_bytes needs return_type='offset_mapping'")
    return kind
