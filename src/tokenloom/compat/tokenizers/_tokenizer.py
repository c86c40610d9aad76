"""What transformers finds in place of a `tokenizers.Tokenizer`."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec
import tokenizers

from tokenloom._util.files import write_files
from tokenloom._util.lazy import cached_property
from tokenloom.compat.tokenizers._models import Model, model_for
from tokenloom.compat.tokenizers._pipeline import STAGES, Pipeline
from tokenloom.compat.tokenizers._request import SAMPLES, Encodings, Request, texts_and_pairs
from tokenloom.errors import InputTypeError
from tokenloom.formats.huggingface import writer
from tokenloom.model_inputs import Options
from tokenloom.spec import AddedToken, Unigram

_FLAGS = ("special", "normalized", "single_word", "lstrip", "rstrip")


def _stage(name: str) -> Any:
    return property(
        lambda backend: backend._pipeline.stage(name),
        lambda backend, stage: backend._pipeline.set_stage(name, stage),
    )


def _of_shell(name: str) -> Any:
    return property(lambda backend: getattr(backend._pipeline.shell, name))


class Backend:
    """The methods have the names, arguments and results of those of `tokenizers.Tokenizer`.

    `exact_scores` says that transformers parsed the Unigram scores, as it will parse saved ones.
    """

    normalizer = _stage("normalizer")
    pre_tokenizer = _stage("pre_tokenizer")
    post_processor = _stage("post_processor")
    decoder = _stage("decoder")

    # These act on this class's own `encode` and `encode_batch`, and not on the tokenizer's calls.
    truncation = _of_shell("truncation")
    enable_truncation = _of_shell("enable_truncation")
    no_truncation = _of_shell("no_truncation")
    padding = _of_shell("padding")
    enable_padding = _of_shell("enable_padding")
    no_padding = _of_shell("no_padding")

    def __init__(
        self, pipeline: Pipeline, *, exact_scores: bool = False, allow_inexact: bool = False
    ) -> None:
        self.encode_special_tokens = False
        self._pipeline = pipeline
        self._exact_scores = exact_scores
        self._allow_inexact = allow_inexact

    # Encoding and decoding.

    def encode(
        self,
        sequence: Any,
        pair: Any = None,
        is_pretokenized: bool = False,
        add_special_tokens: bool = True,
    ) -> Any:
        item = sequence if pair is None else (sequence, pair)
        return self.encode_batch([item], is_pretokenized, add_special_tokens)[0]

    def encode_batch(
        self, input: Sequence[Any], is_pretokenized: bool = False, add_special_tokens: bool = True
    ) -> list[Any]:
        padding = self.padding or {}
        options = Options(
            add_special=add_special_tokens, is_split_into_words=is_pretokenized, overflow=True
        )
        request = Request(
            self._pipeline.tokenizer,
            *texts_and_pairs(input, None, is_pretokenized),
            _padded(_truncated(options, self.truncation), padding),
            not self.encode_special_tokens,
            padding.get("pad_token"),
            padding.get("pad_type_id", 0),
        )
        samples = request.columns(request.options)[SAMPLES]
        encodings = Encodings(request, len(samples))
        firsts = (row for row, sample in enumerate(samples) if not row or samples[row - 1] < sample)
        return [encodings[row] for row in firsts]

    encode_batch_fast = encode_batch

    def decode(self, ids: Any, skip_special_tokens: bool = True) -> str:
        tokenizer = self._pipeline.tokenizer
        return tokenizer.decode(ids, skip_special=skip_special_tokens, skip_invalid=True)

    def decode_batch(self, sequences: Any, skip_special_tokens: bool = True) -> list[str]:
        return [self.decode(ids, skip_special_tokens) for ids in sequences]

    def num_special_tokens_to_add(self, is_pair: bool) -> int:
        template = self._pipeline.edited_spec().template
        slots = template.pair if is_pair else template.single
        return sum(isinstance(slot.content, int) for slot in slots)

    # The vocabulary.

    @property
    def model(self) -> Model:
        return self._model

    @cached_property
    def _model(self) -> Model:
        return model_for(self._pipeline.spec.model)

    def token_to_id(self, token: str) -> int | None:
        return self._pipeline.vocabulary.get(token)

    def id_to_token(self, id: int) -> str | None:
        return self._pipeline.vocabulary.text_of(id)

    def get_vocab(self, with_added_tokens: bool = True) -> dict[str, int]:
        if with_added_tokens:
            return self._pipeline.vocabulary._all.copy()
        texts = self._pipeline.spec.model.pieces.texts()
        return {text: id for id, text in enumerate(texts) if text is not None}

    def get_vocab_size(self, with_added_tokens: bool = True) -> int:
        spec = self._pipeline.spec
        pieces = spec.model.pieces
        if with_added_tokens:
            new = sum(pieces.find(token.content) is None for token in spec.added_tokens)
            return pieces.distinct + new
        return len(pieces) if isinstance(spec.model, Unigram) else pieces.distinct

    def get_added_tokens_decoder(self) -> dict[int, Any]:
        return {
            token.id: tokenizers.AddedToken(token.content, **_flags_of(token))
            for token in sorted(self._pipeline.spec.added_tokens, key=lambda token: token.id)
        }

    def add_tokens(self, tokens: Iterable[Any]) -> int:
        return self._add(tokens, special=False)

    def add_special_tokens(self, tokens: Iterable[Any]) -> int:
        return self._add(tokens, special=True)

    def _add(self, tokens: Iterable[Any], special: bool) -> int:
        """Counts the tokens that are new, or that have new flags."""
        spec = self._pipeline.spec
        added = {token.content: token for token in spec.added_tokens}
        next_id, count = self._pipeline.vocabulary.size, 0
        for index, given in enumerate(tokens):
            token = _as_added_token(given, special, index)
            if not token.content:
                continue
            known = added.get(token.content)
            id = known.id if known else spec.model.pieces.find(token.content)
            if id is None:
                id, next_id = next_id, next_id + 1
            added[token.content] = AddedToken(id, token.content, **_flags_of(token))
            count += added[token.content] != known
        if count:
            self._pipeline.set_added_tokens(tuple(added.values()))
        return count

    # Storing.

    def to_str(self, pretty: bool = False) -> str:
        spec = self._pipeline.edited_spec()
        written = writer.write(spec, allow_inexact=self._allow_inexact or self._exact_scores)
        file = _fields_of(written)
        shell = _fields_of(self._pipeline.shell.to_str())
        file |= {name: shell[name] for name in (*STAGES, "truncation", "padding")}
        if self._exact_scores and isinstance(spec.model, Unigram):
            rows = zip(spec.model.pieces.texts(), spec.model.scores.tolist(), strict=True)
            file["model"] = _fields_of(file["model"]) | {"vocab": list(rows)}
        return msgspec.json.format(msgspec.json.encode(file), indent=2 if pretty else -1).decode()

    def save(self, path: str | os.PathLike[str], pretty: bool = True) -> None:
        write_files({Path(path): self.to_str(pretty).encode()})

    def to_tokenizers(self) -> Any:
        """A real `tokenizers.Tokenizer`, for code that insists on one, as `DecodeStream` does."""
        real = tokenizers.Tokenizer.from_str(self.to_str())
        real.encode_special_tokens = self.encode_special_tokens
        return real

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_model"}


def _truncated(options: Options, truncation: dict[str, Any] | None) -> Options:
    if not truncation:
        return options
    return options._replace(
        max_length=truncation["max_length"],
        truncation=truncation["strategy"],
        truncation_side=truncation["direction"],
        stride=truncation["stride"],
    )


def _padded(options: Options, padding: dict[str, Any]) -> Options:
    if not padding:
        return options
    return options._replace(
        padding="longest" if padding["length"] is None else "max_length",
        padded_length=padding["length"],
        padding_side=padding["direction"],
        pad_to_multiple_of=padding["pad_to_multiple_of"] or None,
        pad_id=padding["pad_id"],
    )


def _as_added_token(token: Any, special: bool, index: int) -> Any:
    if isinstance(token, str):
        return tokenizers.AddedToken(token, special=special)
    if not isinstance(token, tokenizers.AddedToken):
        kind = type(token).__name__
        raise InputTypeError(f"tokens[{index}] must be a str or an AddedToken, not {kind}")
    # tokenizers also marks the caller's object, whose default for `normalized` then changes.
    token.special |= special
    return token


def _flags_of(token: Any) -> dict[str, bool]:
    return {flag: getattr(token, flag) for flag in _FLAGS}


def _fields_of(json: str | msgspec.Raw) -> dict[str, Any]:
    """The values stay unparsed, so that numbers keep their spelling."""
    return msgspec.json.decode(json, type=dict[str, msgspec.Raw])
