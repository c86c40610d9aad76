"""Encodes texts into each of the forms that `return_type` can ask for."""

from typing import Any, NamedTuple

import numpy as np

from tokenloom.compat.sentencepiece._errors import ProcessorError
from tokenloom.compat.sentencepiece._results import as_nbest_proto, as_offset_mapping, as_proto
from tokenloom.compat.sentencepiece._splitter import Sampling, Split, Splitter
from tokenloom.encoding.batches import batch_of
from tokenloom.errors import InputError, InputTypeError

_ALIGNED = ("proto", "serialized_proto", "offset_mapping")


class Form(NamedTuple):
    return_type: Any
    add_bos: bool
    add_eos: bool
    reverse: bool
    emit_unk_piece: bool
    return_bytes: bool | None = None


def encode(
    splitter: Splitter, texts: list[Any], form: Form, sampling: Sampling | None, threads: int | None
) -> list[Any]:
    _check(splitter, form)
    call = None if form.return_type in _ALIGNED else splitter.call(sampling)
    if call is None:
        return [_encode_normalized(splitter, text, form, sampling) for text in texts]
    if form.return_type is int:
        is_lone = len(texts) == 1 and threads is None
        rows = [call.encode(*texts)] if is_lone else batch_of(call, texts, threads=threads).tolist()
        return [_finished(splitter, row, form) for row in rows]
    model, results = splitter.model, []
    for text, ids in zip(texts, batch_of(call, texts, threads=threads), strict=True):
        if form.return_type == "numpy":
            results.append(_finished(splitter, ids, form))
        elif form.emit_unk_piece or model.unk_id not in ids:
            results.append(_finished(splitter, model.piece_array[ids].tolist(), form))
        else:
            results.append(_encode_normalized(splitter, text, form, sampling))
    return results


def encode_best(splitter: Splitter, given: Any, form: Form, count: int) -> Any:
    _check(splitter, form)
    text = checked_text(given)
    if form.return_type == "offset_mapping":
        raise InputError("n-best encoding has no return_type 'offset_mapping'; use 'proto'")
    if form.return_type not in _ALIGNED:
        splits = splitter.best_splits(splitter.normalizer.normalize(text), count)
        return [_as_list(splitter, split, form) for split in splits]
    normalized, starts = splitter.normalizer.align(text)
    splits = splitter.best_splits(normalized, count)
    protos = [as_proto(splitter.aligned(text, starts, s), splitter.model) for s in splits]
    best = as_nbest_proto(protos, [split.score for split in splits])
    return best if form.return_type == "proto" else best.SerializeToString()


def checked_text(text: Any) -> str:
    if isinstance(text, str):
        return text
    if not isinstance(text, bytes):
        raise InputTypeError(f"input must be str or bytes, not {type(text).__name__}")
    try:
        return text.decode()
    except UnicodeDecodeError as error:
        raise InputError(f"input is not valid UTF-8 at byte {error.start}") from None


def _check(splitter: Splitter, form: Form) -> None:
    if form.return_type in _ALIGNED and any(form[1:5]):
        raise ProcessorError(
            f"return_type={form.return_type!r} cannot go with add_bos, add_eos, reverse "
            f"or emit_unk_piece"
        )
    if form.add_bos and splitter.model.bos_id < 0:
        raise InputError("add_bos=True, but the model has no BOS among its control pieces")
    if form.add_eos and splitter.model.eos_id < 0:
        raise InputError("add_eos=True, but the model has no EOS among its control pieces")


def _encode_normalized(
    splitter: Splitter, given: Any, form: Form, sampling: Sampling | None
) -> Any:
    """The slower way, for the forms that need the normalized text too."""
    text = checked_text(given)
    if form.return_type not in _ALIGNED:
        split = splitter.split(splitter.normalizer.normalize(text), sampling)
        return _as_list(splitter, split, form)
    normalized, starts = splitter.normalizer.align(text)
    aligned = splitter.aligned(text, starts, splitter.split(normalized, sampling))
    if form.return_type == "offset_mapping":
        in_bytes = isinstance(given, bytes) if form.return_bytes is None else form.return_bytes
        return as_offset_mapping(aligned, in_bytes)
    proto = as_proto(aligned, splitter.model)
    return proto if form.return_type == "proto" else proto.SerializeToString()


def _as_list(splitter: Splitter, split: Split, form: Form) -> Any:
    if form.return_type in (int, "numpy"):
        return _finished(splitter, split.ids.tolist(), form)
    if form.emit_unk_piece:
        return _finished(splitter, splitter.model.piece_array[split.ids].tolist(), form)
    return _finished(splitter, splitter.pieces(split), form)


def _finished(splitter: Splitter, row: Any, form: Form) -> Any:
    """Ids or pieces, in the order and with the ends that were asked for."""
    model, kind = splitter.model, form.return_type
    if form.reverse:
        row = row[::-1]
    if form.add_bos or form.add_eos:
        first, last = [model.bos_id] * bool(form.add_bos), [model.eos_id] * bool(form.add_eos)
        if kind == "numpy":
            row = np.concatenate((first, row, last))
        elif kind is int:
            row = first + row + last
        else:
            row = model.piece_array[first].tolist() + row + model.piece_array[last].tolist()
    if kind == "numpy":
        return np.frombuffer(np.asarray(row, np.int32).tobytes(), np.int32)  # So it is read-only.
    return list(map(str.encode, row)) if kind is bytes else row
