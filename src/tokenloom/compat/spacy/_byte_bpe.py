"""The byte-BPE piece encoder, which encodes each of spaCy's tokens alone."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from thinc.api import Model, deserialize_attr, serialize_attr

from tokenloom._util.file_checks import located
from tokenloom._util.files import read_file
from tokenloom.compat.spacy._tokens import (
    Encoded,
    Encoder,
    TokenSequence,
    columns_of,
    framed,
    no_gradient,
)
from tokenloom.errors import FormatError, InputError
from tokenloom.formats import vocab_files
from tokenloom.spec import BPE, Spec
from tokenloom.spec.kinds import blank_spec
from tokenloom.spec.vocabulary import Vocabulary
from tokenloom.tokenizer import Tokenizer, core_of

_PROCESSOR = "byte_bpe_processor"


class ByteBPEProcessor:
    """A vocabulary and its merges, with GPT-2's split. It knows no special tokens.

    Programs find it in the encoder's attrs, so it has the methods of curated-tokenizers' class.
    """

    def __init__(self, vocab: Mapping[str, int], merges: Iterable[Sequence[str]]) -> None:
        pairs: Any = merges
        spec = (
            vocab_files.from_vocab(vocab, pairs, kind="byte-bpe")
            if vocab
            else blank_spec("byte-bpe")
        )
        self._tokenizer = Tokenizer(spec)

    def __reduce__(self) -> tuple[Any, ...]:
        return ByteBPEProcessor, (self.vocab, self.merges)

    @property
    def vocab(self) -> dict[str, int]:
        return dict(self._tokenizer.vocab)

    @property
    def merges(self) -> list[tuple[str, str]]:
        return _merges_of(core_of(self._tokenizer).spec)

    def piece_id(self, piece: str) -> int | None:
        return self._tokenizer.token_to_id(piece)

    def encode(self, text: str) -> tuple[list[int], list[str]]:
        return self.encode_as_ids(text), self.encode_as_pieces(text)

    def encode_as_ids(self, text: str) -> list[int]:
        return self._tokenizer.encode(text)

    def encode_as_pieces(self, text: str) -> list[str]:
        return [self._tokenizer.id_to_token(id) or "" for id in self.encode_as_ids(text)]

    def decode_from_ids(self, ids: Iterable[int]) -> str:
        return self._tokenizer.decode(ids)


def _merges_of(spec: Spec) -> list[tuple[str, str]]:
    assert isinstance(spec.model, BPE)
    texts = [text or "" for text in spec.model.pieces.texts()]
    return [(texts[left], texts[right]) for left, right, _ in spec.model.merges.tolist()]


class _State(msgspec.Struct):
    """spacy-curated-transformers' format, so that either can read what the other saved."""

    merges: list[tuple[str, str]]
    vocab: dict[str, int]


@serialize_attr.register(ByteBPEProcessor)
def _serialize(_: object, processor: ByteBPEProcessor, name: str, model: Encoder) -> bytes:
    return msgspec.msgpack.encode(_State(processor.merges, processor.vocab))


@deserialize_attr.register(ByteBPEProcessor)
def _deserialize(_: object, data: bytes, name: str, model: Encoder) -> ByteBPEProcessor:
    with located(f"the saved {name}"):
        try:
            state = msgspec.msgpack.decode(data, type=_State)
        except msgspec.DecodeError as error:
            raise FormatError(str(error)) from None
        return ByteBPEProcessor(state.vocab, state.merges)


def build_byte_bpe_encoder_v1() -> Encoder:
    """`tokenloom.ByteBpeEncoder.v1`. It is empty until a loader or saved state fills it."""
    pieces = {"unk_piece": "<unk>", "bos_piece": "<s>", "eos_piece": "</s>"}
    attrs = {_PROCESSOR: ByteBPEProcessor({}, []), **pieces}
    return Model("byte_bpe_encoder", _forward, attrs=attrs)


def build_byte_bpe_encoder_loader_v1(
    *, vocab_path: Path, merges_path: Path
) -> Callable[..., Encoder]:
    """`tokenloom.ByteBpeLoader.v1`: a function to use as the encoder's `init`."""
    return partial(_load, vocab_path, merges_path)


def _load(vocab: Path, merges: Path, model: Encoder, X: Any = None, Y: Any = None) -> Encoder:
    pieces = vocab_files.read_vocab_json(read_file(Path(vocab)), str(vocab))
    spec = vocab_files.read_byte_bpe(pieces, read_file(Path(merges)), str(merges))
    # Built as saved state is, the processor raises on a byte that the vocabulary lacks.
    model.attrs[_PROCESSOR] = ByteBPEProcessor(Vocabulary(spec), _merges_of(spec))
    return model


def _forward(model: Encoder, X: Iterable[TokenSequence], is_train: bool) -> Encoded:
    processor = model.attrs[_PROCESSOR]
    if not isinstance(processor, ByteBPEProcessor):  # Another library's loader put it there.
        processor = model.attrs[_PROCESSOR] = ByteBPEProcessor(processor.vocab, processor.merges)
    bos, eos, _ = (_required_id(model, role) for role in ("bos", "eos", "unk"))

    texts: list[str] = []
    ends = []
    for tokens in X:
        words, spaced, blank = columns_of(tokens)
        texts += [
            "" if is_blank else " " + word if after_space else word
            for word, after_space, is_blank in zip(words, [False, *spaced], blank, strict=False)
        ]
        ends.append(len(texts))
    batch = processor._tokenizer.encode_batch(texts)
    ids, starts, lengths = batch.ids, batch.starts, np.diff(batch.starts)
    return [
        framed(model, [bos], ids[starts[first] : starts[end]], lengths[first:end], [eos])
        for first, end in zip([0, *ends], ends, strict=False)
    ], no_gradient


def _required_id(model: Encoder, role: str) -> int:
    piece = model.attrs[f"{role}_piece"]
    id: int | None = model.attrs[_PROCESSOR].piece_id(piece)
    if id is None:
        raise InputError(
            f"the encoder's vocabulary lacks the '{role.upper()}' piece, {piece!r}; "
            "has the encoder been initialized?"
        )
    return id
