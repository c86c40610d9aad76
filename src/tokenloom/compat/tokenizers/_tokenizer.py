"""What stands in for `tokenizers.Tokenizer`."""

import asyncio
import copy
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import tokenizers

from tokenloom._util.files import read_file, without_mark, write_files
from tokenloom.compat.tokenizers._batch import Encoding, encode_inputs
from tokenloom.compat.tokenizers._models import Model
from tokenloom.compat.tokenizers._pipeline import (
    SHELL_FIELDS,
    Pipeline,
    shell_from_json,
    shell_like,
)
from tokenloom.compat.tokenizers._request import Request
from tokenloom.encoding.core import SplitSpecialTokens
from tokenloom.errors import InputTypeError, UnsupportedError
from tokenloom.formats import huggingface
from tokenloom.formats.huggingface import writer
from tokenloom.model_inputs import Options
from tokenloom.spec import Spec, Unigram


def _stage(name: str) -> Any:
    return property(
        lambda backend: backend._pipeline.stage(name),
        lambda backend, stage: backend._pipeline.set_stage(name, stage),
    )


def _of_shell(name: str) -> Any:
    return property(lambda backend: getattr(backend._pipeline.shell, name))


class Tokenizer:
    """The methods have the names, arguments and results of those of `tokenizers.Tokenizer`."""

    normalizer = _stage("normalizer")
    pre_tokenizer = _stage("pre_tokenizer")
    post_processor = _stage("post_processor")
    decoder = _stage("decoder")

    # These act on `encode` and `encode_batch`. A call through transformers brings its own.
    truncation = _of_shell("truncation")
    enable_truncation = _of_shell("enable_truncation")
    no_truncation = _of_shell("no_truncation")
    padding = _of_shell("padding")
    enable_padding = _of_shell("enable_padding")
    no_padding = _of_shell("no_padding")

    def __init__(self, model: Any) -> None:
        """From a model of `tokenizers.models`, with no stages yet."""
        vars(self).update(vars(from_real(tokenizers.Tokenizer(model))))

    def _start(self, pipeline: Pipeline, exact_scores: bool, allow_inexact: bool) -> None:
        """These four names are in stored pickles."""
        self.encode_special_tokens = False
        self._pipeline = pipeline
        self._exact_scores = exact_scores
        self._allow_inexact = allow_inexact

    def __repr__(self) -> str:
        kind, size = type(self.model).__name__, self.get_vocab_size()
        return f"<tokenloom.compat.tokenizers.Tokenizer: {kind}, {size:,} tokens>"

    # Loading.

    @staticmethod
    def from_str(json: str) -> "Tokenizer":
        if not isinstance(json, str):
            raise InputTypeError(f"json must be a str, not {type(json).__name__}")
        return _read(json.encode(errors="surrogatepass"), "the JSON text")

    @staticmethod
    def from_buffer(buffer: bytes) -> "Tokenizer":
        return _read(bytes(memoryview(buffer)), "the JSON text")

    @staticmethod
    def from_file(path: str | os.PathLike[str]) -> "Tokenizer":
        return _read(read_file(Path(path)), str(path))

    @staticmethod
    def from_pretrained(
        identifier: str, revision: str = "main", token: str | None = None
    ) -> "Tokenizer":
        """As in tokenizers, only the model's `tokenizer.json` counts."""
        from huggingface_hub import hf_hub_download

        path = hf_hub_download(identifier, "tokenizer.json", revision=revision, token=token)
        return Tokenizer.from_file(path)

    # Encoding and decoding.

    def encode(
        self,
        sequence: Any,
        pair: Any = None,
        is_pretokenized: bool = False,
        add_special_tokens: bool = True,
    ) -> Encoding:
        if not (is_pretokenized or isinstance(sequence, str)):
            raise InputTypeError(f"sequence must be a str, not {type(sequence).__name__}")
        item = sequence if pair is None else (sequence, pair)
        return self.encode_batch([item], is_pretokenized, add_special_tokens)[0]

    def encode_batch(
        self, input: Sequence[Any], is_pretokenized: bool = False, add_special_tokens: bool = True
    ) -> list[Encoding]:
        if isinstance(input, str | bytes) or not isinstance(input, list | Sequence | np.ndarray):
            raise InputTypeError(f"input must be a list, not {type(input).__name__}")
        shell = self._pipeline.shell
        padding = shell.padding or {}
        options = Options(
            ("input_ids",), add_special=add_special_tokens, is_split_into_words=is_pretokenized
        )
        blank = Request(
            self._pipeline.tokenizer,
            (),
            None,
            _padded(_truncated(options, shell.truncation), padding),
            SplitSpecialTokens() if self.encode_special_tokens else True,
            padding.get("pad_token"),
        )
        return encode_inputs(blank, input)

    encode_batch_fast = encode_batch

    def post_process(self, encoding: Any, pair: Any = None, add_special_tokens: bool = True) -> Any:
        real = [e.to_tokenizers() if isinstance(e, Encoding) else e for e in (encoding, pair)]
        return self._pipeline.shell.post_process(*real, add_special_tokens)

    def decode(self, ids: Any, skip_special_tokens: bool = True) -> str:
        return self._pipeline.detokenizer.decode(ids, skip_special_tokens, True)

    def decode_batch(self, sequences: Any, skip_special_tokens: bool = True) -> list[str]:
        detokenizer = self._pipeline.detokenizer
        return detokenizer.decode_batch(sequences, skip_special_tokens, True)

    async def async_encode(
        self,
        sequence: Any,
        pair: Any = None,
        is_pretokenized: bool = False,
        add_special_tokens: bool = True,
    ) -> Encoding:
        options = is_pretokenized, add_special_tokens
        return await asyncio.to_thread(self.encode, sequence, pair, *options)

    async def async_encode_batch(
        self, input: Sequence[Any], is_pretokenized: bool = False, add_special_tokens: bool = True
    ) -> list[Encoding]:
        options = is_pretokenized, add_special_tokens
        return await asyncio.to_thread(self.encode_batch, input, *options)

    async_encode_batch_fast = async_encode_batch

    async def async_decode_batch(
        self, sequences: Any, skip_special_tokens: bool = True
    ) -> list[str]:
        return await asyncio.to_thread(self.decode_batch, sequences, skip_special_tokens)

    def num_special_tokens_to_add(self, is_pair: bool) -> int:
        count: int = self._pipeline.shell.num_special_tokens_to_add(is_pair)
        return count

    # The vocabulary.

    @property
    def model(self) -> Model:
        return self._pipeline.tokens.model

    def token_to_id(self, token: str) -> int | None:
        return self._pipeline.tokens.vocabulary.get(token)

    def id_to_token(self, id: int) -> str | None:
        return self._pipeline.tokens.vocabulary.text_of(id)

    def get_vocab(self, with_added_tokens: bool = True) -> dict[str, int]:
        tokens = self._pipeline.tokens
        return tokens.ids.copy() if with_added_tokens else tokens.model_ids()

    def get_vocab_size(self, with_added_tokens: bool = True) -> int:
        if with_added_tokens:
            return self._pipeline.tokens.size
        model = self._pipeline.spec.model
        return len(model.pieces) if isinstance(model, Unigram) else model.pieces.distinct

    def get_added_tokens_decoder(self) -> dict[int, Any]:
        tokens: dict[int, Any] = self._pipeline.tokens.real_added_tokens.get_added_tokens_decoder()
        return tokens

    def add_tokens(self, tokens: Iterable[Any]) -> int:
        return self._add(tokens, special=False)

    def add_special_tokens(self, tokens: Iterable[Any]) -> int:
        return self._add(tokens, special=True)

    def _add(self, tokens: Iterable[Any], special: bool) -> int:
        added, count = self._pipeline.tokens.with_added(tokens, special)
        if count:
            self._pipeline.set_added_tokens(added)
        return count

    # Storing.

    def to_str(self, pretty: bool = False) -> str:
        """The nearest `tokenizer.json`. Grammar engines read the vocabulary from it."""
        return self._json(pretty, allow_inexact=True)

    def save(self, path: str | os.PathLike[str], pretty: bool = True) -> None:
        write_files({Path(path): self._json(pretty, self._allow_inexact).encode()})

    def to_tokenizers(self) -> Any:
        """A real `tokenizers.Tokenizer`, for code that insists on one."""
        real = tokenizers.Tokenizer.from_str(self._json(False, self._allow_inexact))
        real.encode_special_tokens = self.encode_special_tokens
        return real

    def _json(self, pretty: bool, allow_inexact: bool) -> str:
        spec = self._pipeline.edited_spec()
        file = writer.file_of(spec, allow_inexact=allow_inexact or self._exact_scores)
        shell = _fields_of(self._pipeline.shell.to_str())
        file |= {name: shell[name] for name in SHELL_FIELDS}
        if self._exact_scores and isinstance(spec.model, Unigram):
            rows = zip(spec.model.pieces.texts(), spec.model.scores.tolist(), strict=True)
            file["model"]["vocab"] = list(rows)
        json = msgspec.json.encode(file)
        return (msgspec.json.format(json, indent=2) if pretty else json).decode()

    def __copy__(self) -> "Tokenizer":
        """As in tokenizers, a copy has settings of its own. It shares the compiled tables."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), _pipeline=copy.deepcopy(self._pipeline))
        return other


def pipeline_of(tokenizer: Tokenizer) -> Pipeline:
    return tokenizer._pipeline


def from_pipeline(
    pipeline: Pipeline, *, exact_scores: bool = False, allow_inexact: bool = False
) -> Tokenizer:
    """`exact_scores` says that Python parsed the Unigram scores, as it will parse saved ones."""
    tokenizer = object.__new__(Tokenizer)
    tokenizer._start(pipeline, exact_scores, allow_inexact)
    return tokenizer


def from_real(real: Any, where: str = "the tokenizer") -> Tokenizer:
    """With the pipeline and the settings that a `tokenizers.Tokenizer` has now."""
    try:
        json = real.to_str()
    except Exception as error:  # tokenizers raises no narrower class.
        raise UnsupportedError(f"{where} has a part that is written in Python: {error}") from None
    spec = huggingface.read(json.encode(), where, exact_scores=True)
    tokenizer = from_pipeline(_compiled(spec, shell_like(real), where), exact_scores=True)
    tokenizer.encode_special_tokens = real.encode_special_tokens
    return tokenizer


def _read(data: bytes, where: str) -> Tokenizer:
    spec = huggingface.read(data, where)
    return from_pipeline(_compiled(spec, shell_from_json(_fields_of(without_mark(data))), where))


def _compiled(spec: Spec, shell: Any, where: str) -> Pipeline:
    """Compiled at once, so that what cannot be run is refused when it is loaded."""
    if getattr(spec.model, "dropout", None):
        raise UnsupportedError(f"{where} drops merges at random")
    pipeline = Pipeline(spec, shell)
    pipeline.compile()
    return pipeline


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
        pad_type_id=padding["pad_type_id"],
    )


def _fields_of(json: str | bytes | msgspec.Raw) -> dict[str, Any]:
    """The values stay unparsed, so that numbers keep their spelling."""
    return msgspec.json.decode(json, type=dict[str, msgspec.Raw])
