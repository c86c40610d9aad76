"""Encoding many texts at once, into arrays."""

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tokenloom._kernel import Call, Detail
from tokenloom.batch import ID_TYPES, Batch
from tokenloom.encoding.columns import Texts, documents_of
from tokenloom.encoding.core import Core, thread_count
from tokenloom.errors import InputError

_UINT32 = np.dtype(np.uint32)


def batch_of(
    call: Call,
    texts: Texts,
    *,
    offsets: bool = False,
    threads: int | None = None,
    dtype: np.dtype[np.integer] = _UINT32,
) -> Batch:
    """`dtype` comes from `checked_dtype`."""
    narrow_or_not = Detail.NARROW_IDS if dtype.itemsize == 2 else Detail.IDS
    detail = Detail.OFFSETS if offsets else narrow_or_not
    ids, starts, *places = call.encode_batch(documents_of(texts), detail, thread_count(threads))
    typed = ids.view(dtype) if ids.itemsize == dtype.itemsize else ids.astype(dtype)
    return Batch(typed, starts, *places) if offsets else Batch(typed, starts)


def counts_of(call: Call, texts: Texts, threads: int | None) -> NDArray[np.int64]:
    return np.diff(call.encode_batch(documents_of(texts), Detail.COUNT, thread_count(threads))[1])


def checked_dtype(dtype: DTypeLike, core: Core) -> np.dtype[np.integer]:
    for known in ID_TYPES:
        try:
            if known != dtype:
                continue
        except (TypeError, ValueError):
            break
        if known.itemsize == 2 and core.highest_id > np.iinfo(known).max:
            raise InputError(
                f"the ids of this tokenizer go up to {core.highest_id:,}, which does not fit "
                f"dtype={known.name}; use uint32"
            )
        return known
    names = ", ".join(known.name for known in ID_TYPES)
    raise InputError(f"dtype must be one of {names}, not {dtype!r}")
