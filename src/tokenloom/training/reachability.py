"""Which pieces some text gives. A model never sees the others, and so never learns them."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from tokenloom._kernel import Pieces, Strings
from tokenloom.compiler.engine import compile_pipeline
from tokenloom.spec import Spec, WordLevel
from tokenloom.training.alphabet import bytes_of
from tokenloom.training.blueprint import is_byte_level
from tokenloom.training.merges import affixes
from tokenloom.training.segmenting import split_pieces

_CONTEXTS = ("{}", "a{}", "{}s", ".{}", "{}\n", "a{}a", "A{}", "1{}")
"""Some pieces stay in one word only beside other text, as "\\n/" does after a full stop."""


def reachable(spec: Spec) -> NDArray[np.bool_]:
    """For each piece, whether the model gives it for its own text, and a word can hold that text.

    Added tokens and the pieces of byte fallback are reached in other ways, which play no part here.
    """
    model = spec.model
    texts = [text or "" for text in model.pieces.texts()]
    if isinstance(model, WordLevel) and model.segmenter:
        return np.array([bool(text) for text in texts])  # Its words have a notation of their own.
    if isinstance(model, WordLevel):
        ids = [id for id, text in enumerate(texts) if text]
    else:
        ids = [id for id, row in enumerate(split_pieces(model, texts)) if row == [id]]
    found = np.zeros(len(texts), np.bool_)
    found[ids] = _fit_in_words(spec, [texts[id] for id in ids])
    return found


def _fit_in_words(spec: Spec, pieces: Sequence[str]) -> NDArray[np.bool_]:
    """Not if the normalizers change a piece's text, or the pre-tokenizers cut it."""
    pipeline, folding = compile_pipeline(replace(spec, added_tokens=()))
    prefix, suffix = affixes(spec.model)
    bare = [piece.removeprefix(prefix).removesuffix(suffix) or piece for piece in pieces]
    if is_byte_level(spec):
        # A part of a character fits wherever the character does.
        texts = [bytes_of(piece).decode(errors="ignore") for piece in bare]
        wanted = texts if folding.bytewise else [_printable(text) for text in texts]
    else:
        texts = [piece.replace("▁", " ") for piece in bare]
        wanted = [folding.of_text(piece.removeprefix(folding.word_prefix)) for piece in bare]
    fits = np.array([not text for text in wanted], np.bool_)
    for context in _CONTEXTS:
        open_ = np.flatnonzero(~fits).tolist()
        split = pipeline.split([context.format(texts[at]) for at in open_])
        for at, words in zip(open_, split, strict=True):
            fits[at] = any(wanted[at] in word for word, _, _ in words)
    return fits


def _printable(text: str) -> str:
    return Pieces(Strings([text])).to_printable().text(0) or ""
