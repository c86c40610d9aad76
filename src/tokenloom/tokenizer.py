"""The `Tokenizer`. Its methods hand their work to the module for that job."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal

from tokenloom._kernel import with_shortcuts
from tokenloom._util.arguments import check_text, checked_flag, checked_integer
from tokenloom._util.lazy import cached_property
from tokenloom.compiler.cache import lookup
from tokenloom.encoding.core import Core, ParseSpecial
from tokenloom.errors import InputTypeError
from tokenloom.training import MAX_WORDS

# Each method imports what it needs, so that a program that only encodes starts at once.
if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import DTypeLike, NDArray

    from tokenloom.batch import Batch
    from tokenloom.chat import Chat
    from tokenloom.chat.conversation import Conversation
    from tokenloom.chat.renderer import Renderer
    from tokenloom.chat.segments import SegmentEncoder
    from tokenloom.chunking import Chunk
    from tokenloom.compiler.cache.entry import Entry
    from tokenloom.compiler.engine import Compiled
    from tokenloom.decoding import Detokenizer
    from tokenloom.decoding.stream import Stream
    from tokenloom.documents.sources import Inputs
    from tokenloom.encoding.columns import Texts
    from tokenloom.model_inputs import Collator
    from tokenloom.spec import Spec
    from tokenloom.tokens import Tokens

Side = Literal["left", "right"]


class Tokenizer:
    """Turns text into a model's ids, and back. Get one from `tokenloom.load`.

    A tokenizer never changes, so threads can share it. Options belong to a call.

        >>> tok = tokenloom.load("openai-community/gpt2")
        >>> tok.encode("Hello world")
        [15496, 995]
        >>> tok.decode([15496, 995])
        'Hello world'
    """

    def __init__(self, spec: Spec) -> None:
        from tokenloom.compiler.engine import Compiled
        from tokenloom.spec import Spec

        if not isinstance(spec, Spec):
            raise InputTypeError("get a Tokenizer from tokenloom.load() or Tokenizer.from_json()")
        self._set_up(Compiled(spec), None)

    def _set_up(self, compiled: Compiled | Entry, cached: lookup.Cached | None) -> None:
        self._cached = cached
        """`None` for a tokenizer that was made in memory, which the cache must never hold."""
        self._core = Core(compiled, _find_turn_markers)
        # The native fast path of `encode` looks these two up by name.
        self._encode_usual = self._core.call(add_special=True, parse_special=True).encode
        self._encode_bare = self._core.call(add_special=False, parse_special=True).encode

    def __repr__(self) -> str:
        return f"<Tokenizer: {type(self._spec.model).__name__}, {self.vocab_size:,} ids>"

    # Encoding.

    # `encode(text)` and `encode(text, add_special=False)` never run this body. The decorator
    # (kernel/python/shortcut.cpp) sends them straight to `_encode_usual` and `_encode_bare`,
    # because a Python frame would be up to a fifth of the time for one line of text.
    @with_shortcuts
    def encode(
        self,
        text: str | bytes,
        *,
        add_special: bool = True,
        parse_special: ParseSpecial = True,
        dropout: float = 0.0,
        alpha: float | None = None,
        seed: int | None = None,
    ) -> list[int]:
        """The ids of one text. It is never truncated or padded.

        Args:
            text: A `str`, or UTF-8 `bytes`.
            add_special: Whether to add what the tokenizer's template adds, such as BOS.
            parse_special: Whether special tokens in the text give their ids, or which ones do.
                Pass `False` for text that you do not trust. Unless it is `True`, the turn markers
                of the chat template count as special tokens.
            dropout: For BPE, the probability of passing over a merge.
            alpha: For Unigram, draws a split at random. The higher, the more likely the best one.
            seed: Makes dropout and sampling repeatable.
        """
        return self._core.call(add_special, parse_special, dropout, seed, alpha).encode(text)

    def encode_batch(
        self,
        texts: Texts,
        *,
        add_special: bool = True,
        parse_special: ParseSpecial = True,
        offsets: bool = False,
        dtype: DTypeLike = "uint32",
        dropout: float = 0.0,
        alpha: float | None = None,
        seed: int | None = None,
        threads: int | None = None,
    ) -> Batch:
        """The ids of many texts, in one flat array, on all cores unless `threads` says otherwise.

        With `offsets`, the batch also has each token's place in its text, and its word's number.
        `dtype` is that of the ids: uint32, uint16 if the vocabulary fits, int32 or int64.
        """
        from tokenloom.encoding.batches import batch_of, checked_dtype

        call = self._core.call(add_special, parse_special, dropout, seed, alpha)
        return batch_of(
            call,
            texts,
            offsets=checked_flag(offsets, "offsets"),
            threads=threads,
            dtype=checked_dtype(dtype, self._core),
        )

    def encode_segments(self, segments: Iterable[tuple[str, bool]]) -> list[int]:
        """The ids of `(text, trusted)` pairs as one text, with nothing added.

        Only trusted text gives control tokens. It is for chat formats that are written in Python.
        """
        return self._segment_encoder.encode(segments)

    def count(
        self, text: str | bytes, *, add_special: bool = True, parse_special: ParseSpecial = True
    ) -> int:
        """How many ids `encode` would give."""
        return self._core.call(add_special, parse_special).count(text)

    def count_batch(
        self,
        texts: Texts,
        *,
        add_special: bool = True,
        parse_special: ParseSpecial = True,
        threads: int | None = None,
    ) -> NDArray[np.int64]:
        """How many ids each text has. The ids are not kept."""
        from tokenloom.encoding.batches import counts_of

        return counts_of(self._core.call(add_special, parse_special), texts, threads)

    def tokenize(
        self, text: str | bytes, *, add_special: bool = True, parse_special: ParseSpecial = True
    ) -> Tokens:
        """Each token's id, piece and place in the text. A notebook shows them in colour."""
        from tokenloom.tokens import tokenize

        return tokenize(self._core, self.token_bytes, text, add_special, parse_special)

    def model_inputs(
        self,
        texts: Texts,
        pairs: Texts | None = None,
        *,
        max_length: int | None = None,
        stride: int = 0,
        padding: bool | Literal["longest", "max_length"] = "longest",
        tensors: Literal["np", "torch", "list"] = "np",
        truncation: bool | Literal["longest_first", "only_first", "only_second"] | None = None,
        truncation_side: Side | None = None,
        padding_side: Side | None = None,
        pad_to_multiple_of: int | None = None,
        pad_id: int | None = None,
        is_split_into_words: bool = False,
        return_overflowing_tokens: bool = False,
        return_offsets_mapping: bool = False,
        return_special_tokens_mask: bool = False,
        return_word_ids: bool = False,
        add_special: bool = True,
        parse_special: ParseSpecial = True,
        threads: int | None = None,
    ) -> dict[str, Any]:
        """Padded ids and masks, ready for `model(**inputs)`. Options have transformers' names.

        `max_length` alone truncates, the longer text of a pair first. With
        `return_overflowing_tokens`, what is cut off goes into further rows that overlap by
        `stride` tokens. The sides and `pad_id` are the tokenizer's own unless given.
        """
        from tokenloom.model_inputs import resolve_options

        options = resolve_options(
            self._spec.settings,
            self._collator.usual_fields,
            max_length=max_length,
            stride=stride,
            padding=padding,
            tensors=tensors,
            truncation=truncation,
            truncation_side=truncation_side,
            padding_side=padding_side,
            pad_to_multiple_of=pad_to_multiple_of,
            pad_id=pad_id,
            is_split_into_words=is_split_into_words,
            return_overflowing_tokens=return_overflowing_tokens,
            return_offsets_mapping=return_offsets_mapping,
            return_special_tokens_mask=return_special_tokens_mask,
            return_word_ids=return_word_ids,
            add_special=add_special,
        )
        return self._collator.collate(texts, pairs, options, parse_special, threads)

    def chunk(self, text: str, max_tokens: int, *, overlap: int = 0) -> list[Chunk]:
        """Cuts a text into parts of at most `max_tokens`, which share up to `overlap` tokens."""
        from tokenloom.chunking import chunk

        return chunk(self._core, text, max_tokens, overlap=overlap)

    def truncate(self, text: str, max_tokens: int, *, side: Side = "right") -> str:
        """The text, with enough cut off its `side` to fit in `max_tokens`."""
        from tokenloom.chunking import truncate

        return truncate(self._core, text, max_tokens, side=side)

    def chat(
        self,
        messages: Sequence[Any],
        *,
        tools: Sequence[Any] | None = None,
        template: str | None = None,
        add_generation_prompt: bool = False,
        variables: Mapping[str, Any] | None = None,
        trusted: Collection[str] = (),
        verbatim: bool = False,
        continue_final_message: bool = False,
        train_on: Literal["all", "last"] = "all",
    ) -> Chat:
        """A conversation in the model's chat template: its ids, text and assistant mask.

        Args:
            messages: OpenAI-style messages, as dicts or pydantic objects.
            tools: The functions that the model may call, or their JSON schemas.
            template: Jinja source, or the name of one of the tokenizer's templates.
            add_generation_prompt: Whether to end with the header of the assistant's next turn.
            variables: More values for the template, such as `{"enable_thinking": False}`.
            trusted: Roles, and "variables", whose text may give any control token.
            verbatim: Gives exactly transformers' text, whatever the template loses or garbles.
            continue_final_message: Leaves the last message open, for the model to go on with.
            train_on: Whether the mask covers all of the assistant's messages, or the last.
        """
        return self._chat_renderer.render(
            messages,
            tools=tools,
            template=template,
            add_generation_prompt=add_generation_prompt,
            variables=variables,
            trusted=trusted,
            verbatim=verbatim,
            continue_final_message=continue_final_message,
            train_on=train_on,
        )

    def conversation(
        self,
        messages: Sequence[Any],
        *,
        tools: Sequence[Any] | None = None,
        template: str | None = None,
        variables: Mapping[str, Any] | None = None,
        trusted: Collection[str] = (),
        verbatim: bool = False,
    ) -> Conversation:
        """A conversation that grows by the model's own ids. The arguments are those of `chat`."""
        from tokenloom.chat.conversation import Conversation

        format, options = self._chat_renderer.prepare(
            tools=tools, template=template, variables=variables, trusted=trusted, verbatim=verbatim
        )
        return Conversation(self, self._chat_renderer.continuer(format), options, messages)

    # Decoding.

    def decode(self, ids: Any, *, skip_special: bool = False, skip_invalid: bool = False) -> str:
        """The text of a list, array or tensor of ids. Bytes that are not UTF-8 become U+FFFD.

        An id with no token, such as -100, is an error unless `skip_invalid`.
        """
        if skip_special is skip_invalid is False:
            return self._detokenizer.decode(ids, False, False)
        return self._detokenizer.decode(ids, *_checked_skips(skip_special, skip_invalid))

    def decode_batch(
        self, rows: Any, *, skip_special: bool = False, skip_invalid: bool = False
    ) -> list[str]:
        """The text of each row of a `Batch`, a matrix or a list of lists."""
        return self._detokenizer.decode_batch(rows, *_checked_skips(skip_special, skip_invalid))

    def decode_bytes(self, ids: Any) -> bytes:
        """What `decode` gives, before invalid UTF-8 is replaced."""
        return self._detokenizer.decode_bytes(ids)

    def token_bytes(self, id: int) -> bytes:
        """The bytes that one token stands for in the middle of a text."""
        return self._detokenizer.token_bytes(id)

    def stream(
        self,
        prompt_ids: Any = (),
        *,
        stop: str | Iterable[str] = (),
        stop_ids: Iterable[int] = (),
        skip_special: bool = False,
        skip_invalid: bool = False,
    ) -> Stream:
        """Decodes ids as a model gives them. `prompt_ids` make the first space come out right."""
        from tokenloom.decoding.stream import Stream

        skip_special, skip_invalid = _checked_skips(skip_special, skip_invalid)
        return Stream(
            self._detokenizer,
            prompt_ids,
            stop=stop,
            stop_ids=stop_ids,
            skip_special=skip_special,
            skip_invalid=skip_invalid,
        )

    # The vocabulary.

    @property
    def vocab(self) -> Mapping[str, int]:
        """From piece to id, added tokens included."""
        return self._core.vocabulary

    @property
    def vocab_size(self) -> int:
        """The highest id plus one."""
        return self._core.vocabulary.size

    def token_to_id(self, piece: str) -> int | None:
        """The id of a piece as `vocab` writes it, such as "Ġworld", or `None`."""
        check_text(piece, "piece")
        return self._core.vocabulary.get(piece)

    def id_to_token(self, id: int) -> str | None:
        """The piece as `vocab` writes it, or `None`. For the text, use `decode`."""
        return self._core.vocabulary.text_of(checked_integer(id, "id"))

    @property
    def special_tokens(self) -> Mapping[str, int]:
        """From the text of each special token to its id."""
        return MappingProxyType(self._core.special_tokens)

    @property
    def named_tokens(self) -> Mapping[str, str]:
        """From each role that the tokenizer names, such as "mask_token", to the token's text."""
        from tokenloom.spec.vocabulary import named_tokens

        return MappingProxyType(named_tokens(self._spec))

    @property
    def chat_template(self) -> str | None:
        """The Jinja source of the default chat template, if there is one."""
        return dict(self._spec.settings.chat_templates).get("default")

    @property
    def model_max_length(self) -> int | None:
        """The most tokens that the model takes, if the tokenizer's files say."""
        return self._spec.settings.model_max_length

    @property
    def bos_id(self) -> int | None:
        """The id that starts a text, if the files name one."""
        return self._spec.settings.bos_id

    @property
    def eos_id(self) -> int | None:
        """The id of the tokenizer's own EOS token, if there is one."""
        return next(iter(self.eos_ids), None)

    @property
    def eos_ids(self) -> tuple[int, ...]:
        """`eos_id`, and then every other id that stops the model."""
        return self._spec.settings.eos_ids

    @property
    def pad_id(self) -> int | None:
        """The id that fills short rows, if the files name one."""
        return self._spec.settings.pad_id

    @property
    def unk_id(self) -> int | None:
        """The id for text that is out of the vocabulary, if there is one."""
        return self._spec.settings.unk_id

    def is_eos(self, id: int) -> bool:
        """Whether the id is one of `eos_ids`."""
        return checked_integer(id, "id") in self.eos_ids

    @property
    def add_bos(self) -> bool:
        """Whether `encode` puts `bos_id` before a text."""
        return self.bos_id in self._spec.template.ids_around_text()[0]

    @property
    def add_eos(self) -> bool:
        """Whether `encode` puts one of `eos_ids` after a text."""
        return any(map(self.is_eos, self._spec.template.ids_around_text()[1]))

    # New tokenizers from this one.

    def with_tokens(self, tokens: Iterable[str], *, special: bool = False) -> Tokenizer:
        """A tokenizer that also has these as added tokens. Every old id keeps its meaning."""
        from tokenloom.training.new_tokens import with_tokens

        return Tokenizer(with_tokens(self._spec, tokens, special=checked_flag(special, "special")))

    def extend(
        self,
        texts: Iterable[str] = (),
        *,
        files: Inputs = (),
        split: str | None = None,
        exclude: str | Iterable[str] | None = None,
        count: int,
        scripts: Iterable[str] | None = None,
        min_frequency: int = 2,
        max_token_length: int | None = None,
        max_words: int = MAX_WORDS,
        threads: int | None = None,
        progress: Callable[[str, int, int | None], object] | None = None,
    ) -> Tokenizer:
        """A tokenizer with `count` more tokens, learnt from new text. Old ids are kept.

        With `scripts`, such as `["Greek"]`, text without those Unicode scripts keeps its ids too.
        """
        from tokenloom.documents.training_files import read_training_files
        from tokenloom.training.counting import documents_of
        from tokenloom.training.extension import extend
        from tokenloom.training.options import checked_options

        options = checked_options(min_frequency, max_token_length, max_words, threads, progress)
        documents = documents_of(texts, read_training_files(files, split, exclude))
        return Tokenizer(extend(self._core.spec, documents, count, scripts, options))

    def prune(
        self,
        texts: Iterable[str] = (),
        *,
        files: Inputs = (),
        split: str | None = None,
        exclude: str | Iterable[str] | None = None,
        vocab_size: int,
        max_words: int = MAX_WORDS,
        threads: int | None = None,
        progress: Callable[[str, int, int | None], object] | None = None,
    ) -> Tokenizer:
        """A smaller tokenizer that suits this text. Its ids are new: `ids_from` maps them."""
        from tokenloom.documents.training_files import read_training_files
        from tokenloom.training.counting import documents_of
        from tokenloom.training.options import checked_options
        from tokenloom.training.pruning import prune

        options = checked_options(0, None, max_words, threads, progress)
        documents = documents_of(texts, read_training_files(files, split, exclude))
        return Tokenizer(prune(self._core.spec, documents, vocab_size, options))

    def rename(self, names: Mapping[str, str]) -> Tokenizer:
        """A tokenizer in which these reserved tokens have new texts. Every id is kept."""
        from tokenloom.training.renaming import rename

        return Tokenizer(rename(self._core.spec, names))

    def ids_from(self, old: Tokenizer) -> NDArray[np.int64]:
        """For each id, that of the same token in `old`, or -1: the rows of its embedding."""
        from tokenloom.training.embeddings import ids_from

        return ids_from(self._core.spec, _core_of_old(old).spec)

    def decompose(self, old: Tokenizer) -> dict[int, list[int]]:
        """For each token that `old` lacks, by its id, the ids of `old` that make it up."""
        from tokenloom.training.embeddings import decompose

        return decompose(self._core.spec, _core_of_old(old))

    # Storing.

    @classmethod
    def from_json(cls, text: str | bytes) -> Tokenizer:
        """From the contents of a `tokenizer.json`."""
        from tokenloom._util.files import without_mark
        from tokenloom.formats import huggingface

        if not isinstance(text, str | bytes):
            raise InputTypeError(f"text must be str or bytes, not {type(text).__name__}")
        data = text.encode(errors="surrogatepass") if isinstance(text, str) else text
        return cls(huggingface.read(without_mark(data), "the JSON text"))

    def to_json(self) -> str:
        """The contents of a `tokenizer.json` that gives the same ids."""
        from tokenloom.formats.huggingface import writer

        return writer.write(self._spec)

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        format: Literal["huggingface", "tiktoken", "sentencepiece"] | None = None,
        allow_inexact: bool = False,
        overwrite: bool = False,
    ) -> None:
        """Writes a model folder, a `.json` file, tiktoken ranks or a SentencePiece `.model`.

        Where the format would change some ids, it refuses and says why, unless `allow_inexact`.
        A tokenizer that is at `path` is replaced, and any other file only with `overwrite`.
        """
        from tokenloom.saving.targets import save

        overwrite = checked_flag(overwrite, "overwrite")
        save(self._spec, path, format=format, allow_inexact=allow_inexact, overwrite=overwrite)

    def __getstate__(self) -> bytes | tuple[Literal["loaded"], bytes]:
        from tokenloom.spec import serialization

        state = serialization.dumps(self._spec)
        if self._cached is None:
            return state
        lookup.share_with_pickle(self._cached, state)
        return "loaded", state

    def __setstate__(self, state: Any) -> None:
        match state:
            case "loaded", bytes(data):
                cached = lookup.for_pickle(data, lambda: _compile_pickled(data))
                self._set_up(cached.compiled, cached)
            case _:
                self._set_up(_compile_pickled(state), None)

    def __copy__(self) -> Tokenizer:
        return self

    def __deepcopy__(self, memo: object) -> Tokenizer:
        return self

    # Private.

    @property
    def _spec(self) -> Spec:
        return self._core.spec

    @cached_property
    def _detokenizer(self) -> Detokenizer:
        from tokenloom.decoding import Detokenizer

        return Detokenizer(self._spec)

    @cached_property
    def _collator(self) -> Collator:
        from tokenloom.model_inputs import Collator

        return Collator(self._core)

    @cached_property
    def _segment_encoder(self) -> SegmentEncoder:
        from tokenloom.chat.segments import SegmentEncoder

        return SegmentEncoder(self._core)

    @cached_property
    def _chat_renderer(self) -> Renderer:
        from tokenloom.chat.renderer import Renderer

        return Renderer(self._core)


def loaded_tokenizer(cached: lookup.Cached) -> Tokenizer:
    tokenizer = Tokenizer.__new__(Tokenizer)
    tokenizer._set_up(cached.compiled, cached)
    return tokenizer


def core_of(tokenizer: Tokenizer) -> Core:
    """How the rest of the package gets at a tokenizer's `Spec` and engines. It is not public."""
    return tokenizer._core


def collator_of(tokenizer: Tokenizer) -> Collator:
    return tokenizer._collator


def detokenizer_of(tokenizer: Tokenizer) -> Detokenizer:
    return tokenizer._detokenizer


def _compile_pickled(state: bytes) -> Compiled:
    from tokenloom.compiler.engine import Compiled
    from tokenloom.spec import serialization

    return Compiled(serialization.loads(state))


def renderer_of(tokenizer: Tokenizer) -> Renderer:
    return tokenizer._chat_renderer


def _find_turn_markers(spec: Spec) -> Collection[str]:
    from tokenloom.chat.suppression import turn_markers_to_suppress

    return turn_markers_to_suppress(spec)


def _checked_skips(skip_special: bool, skip_invalid: bool) -> tuple[bool, bool]:
    return checked_flag(skip_special, "skip_special"), checked_flag(skip_invalid, "skip_invalid")


def _core_of_old(old: Tokenizer) -> Core:
    if not isinstance(old, Tokenizer):
        raise InputTypeError(f"old must be a Tokenizer, not {type(old).__name__}")
    return old._core
