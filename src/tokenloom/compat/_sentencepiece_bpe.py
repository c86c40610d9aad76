"""A small trainable BPE over lowercased text, whose results are torch tensors."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from tokenloom._util.arguments import checked_count
from tokenloom._util.file_checks import decode_json, located
from tokenloom.errors import FormatError, InputError, InputTypeError, needing
from tokenloom.formats import vocab_files
from tokenloom.spec import BPE, BertNormalizer, Metaspace, Spec
from tokenloom.spec.editing import with_roles
from tokenloom.tokenizer import Tokenizer, core_of
from tokenloom.training.api import train

with needing("torch"):
    import torch


class _Truncation(msgspec.Struct):
    max_length: int


class _Saved(msgspec.Struct):
    truncation: _Truncation | None = None


class SentencePieceBPETokenizer:
    """BERT's normalizer, Metaspace and a BPE of characters. Rows are cut and padded on the right.

    >>> tok = SentencePieceBPETokenizer.train(["low lower"] * 2, vocab_size=11)
    >>> tok.encode("Low")["spans"]
    [(0, 3)]
    """

    unk_token = "<unk>"
    pad_token = "<pad>"

    def __init__(
        self,
        vocab: Mapping[str, int] | None = None,
        merges: vocab_files.Merges | None = None,
        dropout: float | None = None,
        max_length: int | None = 64,
    ) -> None:
        if dropout is not None and not 0 <= dropout <= 1:
            raise InputError(f"dropout must be from 0 to 1, not {dropout!r}")
        if max_length is not None:
            checked_count(max_length, "max_length", lowest=0)
        self._max_length = max_length
        pipeline = Spec(
            replace(self._model(vocab or {}, merges or ()), dropout=dropout),
            normalizers=(BertNormalizer(),),
            pre_tokenizers=(Metaspace(),),
            decoders=(Metaspace(),),
        )
        self.tokenizer = self._with_special_tokens(pipeline)

    @classmethod
    def train(
        cls,
        dataset: Iterable[str],
        vocab_size: int = 1000,
        min_frequency: int = 2,
        dropout: float | None = 0.0,
        max_length: int | None = 64,
    ) -> "SentencePieceBPETokenizer":
        """Learns up to `vocab_size` tokens. The result encodes without dropout."""
        new = cls(dropout=dropout, max_length=max_length)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "the text is enough for only")
            trained = train(
                dataset, vocab_size=vocab_size, like=new.tokenizer, min_frequency=min_frequency
            )
        spec = core_of(trained).spec
        new.tokenizer = Tokenizer(replace(spec, model=replace(spec.model, dropout=None)))
        return new

    @classmethod
    def deserialize(cls, s: str) -> "SentencePieceBPETokenizer":
        """From the text of a `tokenizer.json`."""
        spec = core_of(Tokenizer.from_json(s)).spec
        with located("the JSON text"):
            truncation = decode_json(s.encode(), _Saved).truncation
            if not isinstance(spec.model, BPE):
                raise FormatError(f"its model is {type(spec.model).__name__}, not BPE")
        new = cls(max_length=truncation.max_length if truncation else None)
        if spec.model.pieces.find(cls.unk_token) is None:
            # The model can give only its own pieces, so the added tokens become some.
            pieces = new._model(dict(Tokenizer(spec).vocab), ()).pieces
            spec = replace(spec, model=replace(spec.model, pieces=pieces))
        new.tokenizer = new._with_special_tokens(spec)
        return new

    def serialize(self) -> str:
        """The text of a `tokenizer.json`, with truncation and padding."""
        file = msgspec.json.decode(self.tokenizer.to_json())
        if self._max_length is not None:
            cut = {"direction": "Right", "strategy": "LongestFirst", "stride": 0}
            file["truncation"] = cut | {"max_length": self._max_length}
        file["padding"] = {
            "strategy": "BatchLongest",
            "direction": "Right",
            "pad_to_multiple_of": None,
            "pad_id": self.tokenizer.pad_id,
            "pad_type_id": 0,
            "pad_token": self.pad_token,
        }
        return msgspec.json.encode(file).decode()

    @property
    def vocab_size(self) -> int:
        return self.tokenizer.vocab_size

    def encode(self, text: str, *, seed: int | None = None) -> dict[str, Any]:
        """`ids` and `mask` as int64 tensors, and `spans` in characters. `seed` fixes dropout."""
        if not isinstance(text, str):
            raise InputTypeError(f"text must be a str, not {type(text).__name__}")
        return {name: rows[0] for name, rows in self.encode_batch([text], seed=seed).items()}

    def encode_batch(self, batch: Iterable[str], *, seed: int | None = None) -> dict[str, Any]:
        """What `encode` gives, with a row for each text. Padding has the span `(0, 0)`."""
        dropout = getattr(core_of(self.tokenizer).spec.model, "dropout", None) or 0.0
        encoded = self.tokenizer.encode_batch(batch, offsets=True, dropout=dropout, seed=seed)
        lengths = np.diff(encoded.starts).clip(0, self._max_length)
        columns = np.arange(lengths.max(initial=0))
        mask = columns < lengths[:, None]
        kept = (encoded.starts[:-1, None] + columns)[mask]
        ids = np.full(mask.shape, self.tokenizer.pad_id, np.int64)
        spans = np.zeros((*mask.shape, 2), np.int64)
        ids[mask], spans[mask] = encoded.ids[kept], encoded.offsets[kept]
        return {
            "ids": torch.from_numpy(ids),
            "mask": torch.from_numpy(mask.astype(np.int64)),
            "spans": [list(map(tuple, row)) for row in spans.tolist()],
        }

    def decode(self, ids: Any) -> str:
        """The normalized text of a list, array or tensor of ids, without the special tokens."""
        return self.tokenizer.decode(ids, skip_special=True)

    def _model(self, vocab: Mapping[str, int], merges: vocab_files.Merges) -> BPE:
        if not isinstance(vocab, Mapping):
            raise InputTypeError(f"vocab must be a dict, not {type(vocab).__name__}")
        whole = dict(vocab)
        for token in (self.pad_token, self.unk_token):
            whole.setdefault(token, max(whole.values(), default=-1) + 1)
        model = vocab_files.from_vocab(whole, merges, kind="sentencepiece-bpe").model
        assert isinstance(model, BPE)
        return BPE(model.pieces, model.merges)

    def _with_special_tokens(self, spec: Spec) -> Tokenizer:
        roles = {"pad": self.pad_token, "unk": self.unk_token}
        spec = replace(spec, model=replace(spec.model, unk_token=self.unk_token))
        return Tokenizer(with_roles(spec, roles.values(), **roles))
