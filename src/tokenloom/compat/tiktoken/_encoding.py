"""tiktoken's `Encoding`, and the published ones by name."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache, partial
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenloom._kernel import Detail, Documents, Pieces, Strings, lists_of, pieces_without
from tokenloom._util.arguments import checked_count
from tokenloom._util.lazy import cached_property
from tokenloom.compat.tiktoken._errors import (
    IdRangeError,
    NotAnIdError,
    UnknownKeyError,
    VocabularySizeError,
)
from tokenloom.compat.tiktoken._rules import Rules, Specials
from tokenloom.compat.tiktoken._unstable import Completer
from tokenloom.config import default_threads
from tokenloom.errors import (
    FormatError,
    InputError,
    InputTypeError,
    check_version,
)
from tokenloom.formats import vocab_files
from tokenloom.formats.tiktoken import rank_files, registry
from tokenloom.loading import downloads
from tokenloom.spec import Spec, serialization
from tokenloom.tokenizer import Tokenizer, core_of

_NONE: frozenset[str] = frozenset()
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
_STATE_VERSION = 1
_GPT2_VOCABULARY = (
    "https://openaipublic.blob.core.windows.net/gpt-2/encodings/main/encoder.json",
    "196139668be63f3b5d6574427317ae82f612a97c5d1cdaf36ed2256dbf636783",
)
"""For "gpt2", tiktoken keeps this in its cache and no rank file. It holds r50k_base's ranks."""


class Encoding:
    """A byte-level BPE whose ids are the ranks of its tokens.

    >>> get_encoding("o200k_base").encode("hello world")
    [24912, 2375]
    """

    def __init__(
        self,
        name: str,
        *,
        pat_str: str,
        mergeable_ranks: Mapping[bytes, int],
        special_tokens: Mapping[str, int],
        explicit_n_vocab: int | None = None,
    ) -> None:
        if not mergeable_ranks:
            raise InputError("mergeable_ranks is empty")
        ids = np.array(list(mergeable_ranks.values()), np.int64)
        described = registry.Encoding(pat_str, special_tokens, "")
        self._start(
            name, described, rank_files.from_ranks(Pieces(Strings(mergeable_ranks), ids), described)
        )
        count = len(mergeable_ranks) + len(special_tokens)
        if explicit_n_vocab and not count == self.n_vocab == explicit_n_vocab:
            raise VocabularySizeError(
                f"explicit_n_vocab is {explicit_n_vocab}, but there are {count} tokens, "
                f"with ids up to {self.max_token_value}"
            )

    def _start(self, name: str, described: registry.Encoding, spec: Spec) -> None:
        self.name = name
        self._tokenizer = Tokenizer(spec)
        self.max_token_value = self._tokenizer.vocab_size - 1
        # tiktoken's manual builds new encodings from these two and `_mergeable_ranks`.
        self._pat_str = described.pattern
        self._special_tokens = dict(described.special_tokens)
        self._known_rules = lru_cache(maxsize=128)(partial(Rules, self._tokenizer))
        self._strict = self._rules(_NONE, "all")
        self._ordinary = self._rules(_NONE, _NONE)

    def __repr__(self) -> str:
        return f"<Encoding {self.name!r}>"

    # Encoding.

    def encode(
        self, text: str, *, allowed_special: Specials = _NONE, disallowed_special: Specials = "all"
    ) -> list[int]:
        """The ids of a text.

        A special token in it gives its id if it is allowed, raises `ValueError` if it is
        disallowed, and is ordinary text if it is neither. By default all are disallowed.
        """
        if allowed_special is _NONE and disallowed_special == "all":
            rules = self._strict
        else:
            rules = self._rules(allowed_special, disallowed_special)
        return rules.call.encode(rules.checked(text))

    def encode_ordinary(self, text: str) -> list[int]:
        """The ids of a text in which special tokens are ordinary text."""
        return self._ordinary.call.encode(self._ordinary.checked(text))

    def encode_to_numpy(
        self, text: str, *, allowed_special: Specials = _NONE, disallowed_special: Specials = "all"
    ) -> NDArray[np.uint32]:
        rules = self._rules(allowed_special, disallowed_special)
        rules.check(text)
        # Here and in `encode_with_unstable`, tiktoken refuses surrogates, as `str.encode` does.
        document = text if text.isascii() else text.encode()
        return rules.call.encode_batch(Documents([document]), Detail.IDS, 0)[0]

    def encode_batch(
        self,
        text: Iterable[str],
        *,
        num_threads: int = 8,
        allowed_special: Specials = _NONE,
        disallowed_special: Specials = "all",
    ) -> list[list[int]]:
        rules = self._rules(allowed_special, disallowed_special)
        threads = min(_checked_threads(num_threads), default_threads())
        texts = list(map(rules.checked, text))
        return lists_of(*rules.call.encode_batch(Documents(texts), Detail.IDS, threads)[:2])

    def encode_ordinary_batch(
        self, text: Iterable[str], *, num_threads: int = 8
    ) -> list[list[int]]:
        return self.encode_batch(text, num_threads=num_threads, disallowed_special=_NONE)

    def encode_with_unstable(
        self, text: str, *, allowed_special: Specials = _NONE, disallowed_special: Specials = "all"
    ) -> tuple[list[int], list[list[int]]]:
        """The ids that no further text can change, and the ways in which the rest could go on."""
        rules = self._rules(allowed_special, disallowed_special)
        rules.check(text)
        return self._completer.encode(rules.call, text.encode().decode())

    def encode_single_token(self, text_or_bytes: str | bytes) -> int:
        """The id of exactly this token, special or not. Raises `KeyError` if there is none."""
        token = text_or_bytes.encode() if isinstance(text_or_bytes, str) else text_or_bytes
        if not isinstance(token, bytes):
            raise InputTypeError(f"a token must be str or bytes, not {type(token).__name__}")
        id = self._ranks.find(token)
        if id is None:
            id = self._special_tokens.get(token.decode(errors="surrogateescape"))
        if id is None:
            raise UnknownKeyError(token)
        return id

    # Decoding.

    def decode(self, tokens: Sequence[int], errors: str = "replace") -> str:
        return self.decode_bytes(tokens).decode(errors=errors)

    def decode_bytes(self, tokens: Sequence[int]) -> bytes:
        """Raises `KeyError` for an id with no token."""
        try:
            return self._tokenizer.decode_bytes(tokens)
        except InputError:
            return b"".join(self.decode_tokens_bytes([_checked_id(id) for id in tokens]))

    def decode_single_token_bytes(self, token: int) -> bytes:
        try:
            return self._tokenizer.token_bytes(token)
        except InputError:
            raise UnknownKeyError(f"the id {_checked_id(token)} has no token") from None

    def decode_tokens_bytes(self, tokens: Sequence[int]) -> list[bytes]:
        return [self.decode_single_token_bytes(token) for token in tokens]

    def decode_with_offsets(self, tokens: Sequence[int]) -> tuple[str, list[int]]:
        """The text, which must be valid UTF-8, and the character in which each token starts."""
        parts = self.decode_tokens_bytes(tokens)
        text = b"".join(parts).decode()
        begun = accumulate(len(part.translate(None, _CONTINUATION_BYTES)) for part in parts)
        return text, [
            count - (part[0] in _CONTINUATION_BYTES)
            for count, part in zip([0, *begun], parts, strict=False)
        ]

    def decode_batch(
        self, batch: Iterable[Sequence[int]], *, errors: str = "replace", num_threads: int = 8
    ) -> list[str]:
        _checked_threads(num_threads)
        return [self.decode(tokens, errors) for tokens in batch]

    def decode_bytes_batch(
        self, batch: Iterable[Sequence[int]], *, num_threads: int = 8
    ) -> list[bytes]:
        _checked_threads(num_threads)
        return [self.decode_bytes(tokens) for tokens in batch]

    # The vocabulary.

    def token_byte_values(self) -> list[bytes]:
        """The tokens that are not special, in the order of their bytes."""
        return sorted(self._mergeable_ranks)

    @property
    def eot_token(self) -> int:
        return self._special_tokens["<|endoftext|>"]

    @property
    def n_vocab(self) -> int:
        return self.max_token_value + 1

    @cached_property
    def special_tokens_set(self) -> set[str]:
        return set(self._special_tokens)

    def is_special_token(self, token: int) -> bool:
        if not isinstance(token, int):
            raise NotAnIdError(f"an id must be an int, not {type(token).__name__}")
        return token in self._special_ids

    # Storing.

    def __getstate__(self) -> dict[str, Any]:
        """A published encoding is stored by its name alone."""
        state: dict[str, Any] = {"version": _STATE_VERSION, "name": self.name}
        published = _published.get(self.name)
        if published is None or published._tokenizer is not self._tokenizer:
            state |= {
                "spec": serialization.dumps(core_of(self._tokenizer).spec),
                "pattern": self._pat_str,
            }
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_version(state, _STATE_VERSION, "a pickled encoding")
        match state:
            case {"version": 1, "name": str(name), **rest} if not rest:
                vars(self).update(vars(get_encoding(name)))
            case {"version": 1, "name": name, "spec": bytes(spec), "pattern": str(pattern)}:
                loaded = serialization.loads(spec)
                special = {token.content: token.id for token in loaded.added_tokens}
                self._start(name, registry.Encoding(pattern, special, ""), loaded)
            case _:
                raise FormatError("pickled encoding: it is damaged")

    # Private.

    def _rules(self, allowed: Specials, disallowed: Specials) -> Rules:
        if allowed != "all":
            if isinstance(allowed, str):
                raise InputTypeError(f'allowed_special must be a set or "all", not {allowed!r}')
            allowed = frozenset(allowed)
        return self._known_rules(
            allowed, "all" if disallowed == "all" else frozenset(disallowed or ())
        )

    @cached_property
    def _ranks(self) -> Pieces:
        return core_of(self._tokenizer).spec.model.pieces.from_printable(keep_others=False)

    @cached_property
    def _mergeable_ranks(self) -> dict[bytes, int]:
        return {token: id for id, token in enumerate(self._ranks.raws()) if token is not None}

    @cached_property
    def _special_ids(self) -> frozenset[int]:
        return frozenset(self._special_tokens.values())

    @cached_property
    def _completer(self) -> Completer:
        return Completer(self._tokenizer, self._mergeable_ranks)


def _checked_id(token: int) -> int:
    id = operator.index(token)
    if not 0 <= id < 2**32:
        raise IdRangeError(f"the id {id} is out of range")
    return id


def _checked_threads(count: int | None) -> int:
    return default_threads() if count is None else checked_count(count, "num_threads", lowest=1)


_published: dict[str, Encoding] = {}


def list_encoding_names() -> list[str]:
    return list(registry.OPENAI_NAMES)


def get_encoding(encoding_name: str) -> Encoding:
    """A published encoding. Its rank file is kept in the same folder as tiktoken keeps it."""
    if encoding_name not in registry.OPENAI_NAMES:
        names = ", ".join(registry.OPENAI_NAMES)
        raise InputError(f"there is no encoding {encoding_name!r}; there are {names}")
    if encoding_name not in _published:
        # With no lock, since a child that is forked while another thread holds one would hang.
        _published.setdefault(encoding_name, _load(encoding_name))
    return _published[encoding_name]


def _load(name: str) -> Encoding:
    described = registry.known_encodings()[name]
    encoding = Encoding.__new__(Encoding)
    if name == "gpt2" and (vocabulary := downloads.cached(*_GPT2_VOCABULARY)):
        pieces = vocab_files.read_vocab_json(vocabulary, name)
        ranks = pieces_without(pieces, [*described.special_tokens.values()])
        spec = rank_files.from_ranks(ranks.from_printable(keep_others=False), described)
    else:
        data = downloads.fetch(described.address or "", described.sha256)
        spec = rank_files.read(data, name, encoding=described)
    encoding._start(name, described, spec)
    return encoding
