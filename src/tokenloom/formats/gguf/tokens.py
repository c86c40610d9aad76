"""The tokens of a GGUF file, and the keys that every type of tokenizer reads in the same way."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenloom._kernel import Pieces, Strings
from tokenloom.errors import FormatError
from tokenloom.formats.gguf.metadata import Metadata
from tokenloom.formats.gguf.special import SpecialTokens
from tokenloom.formats.sentencepiece import PieceType
from tokenloom.spec import Settings, Spec
from tokenloom.spec.editing import with_ends
from tokenloom.spec.ranked import Ids
from tokenloom.spec.vocabulary import checked_text


class Tokens:
    def __init__(self, metadata: Metadata) -> None:
        self.metadata = metadata
        tokens = metadata.get("tokenizer.ggml.tokens", list)
        if not tokens:
            raise FormatError("tokenizer.ggml.tokens is missing or empty")
        texts = (token or f"[EMPTY_{id}]" for id, token in enumerate(tokens))
        self.pieces = checked_text(Pieces(Strings(texts)))
        types = self._column("token_type", PieceType.NORMAL).astype(np.int64)
        self.special = SpecialTokens(metadata, self.pieces, types)

    def flag(self, name: str, default: bool) -> bool:
        return self.metadata.flag(f"tokenizer.ggml.{name}", default)

    def text(self, name: str) -> str:
        return self.metadata.text(f"tokenizer.ggml.{name}")

    def texts(self) -> list[str]:
        return [text or "" for text in self.pieces.texts()]

    def have_type(self, *types: PieceType) -> NDArray[np.bool_]:
        return np.isin(self.special.types, types)

    def scores(self) -> NDArray[np.float32]:
        return self._column("scores", 0).astype(np.float32)

    def merges(self, *, optional: bool = False) -> Ids:
        lines = self.metadata.get("tokenizer.ggml.merges", list)
        if lines is None and not optional:
            raise FormatError("tokenizer.ggml.merges is missing")
        # Here a repeated pair keeps its first rank.
        return self.pieces.merges_by_name(Strings(dict.fromkeys(lines or ())), joined=True)

    def settings(self, **defaults: int) -> Settings:
        special = self.special
        return Settings(
            bos_id=special.id_of("bos", defaults.get("bos")),
            eos_ids=special.eos_ids(defaults.get("eos")),
            pad_id=special.id_of("padding", defaults.get("pad")),
            unk_id=special.id_of("unknown", defaults.get("unk")),
        )

    def with_stated_ends(self, spec: Spec, add_bos: bool = False, add_eos: bool = False) -> Spec:
        add_bos, add_eos = self.flag("add_bos_token", add_bos), self.flag("add_eos_token", add_eos)
        if (add_bos and spec.settings.bos_id is None) or (add_eos and not spec.settings.eos_ids):
            raise FormatError("it asks for a BOS or EOS token, and gives that no id")
        return with_ends(spec, add_bos, add_eos)

    def _column(self, name: str, default: int) -> NDArray[Any]:
        key, count = f"tokenizer.ggml.{name}", len(self.pieces)
        values = self.metadata.get(key, np.ndarray)
        if values is None:
            return np.full(count, default)
        if len(values) < count:
            raise FormatError(f"{key} has {len(values)} values for {count} tokens")
        # llama.cpp reads integers of 32 bits, and for scores also floats of 32 bits.
        if values.dtype not in ("<i4", "<u4") and (name, values.dtype) != ("scores", "<f4"):
            raise FormatError(f"{key} has the wrong type, {values.dtype}")
        if np.isnan(values).any():
            raise FormatError(f"{key} has a value that is not a number")
        return values[:count]
