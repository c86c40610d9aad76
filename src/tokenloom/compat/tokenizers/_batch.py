"""What `encode_batch` returns: encodings that hold their ids, and work out the rest if asked."""

from collections.abc import Sequence
from typing import Any

from tokenloom._util.lazy import cached_property
from tokenloom.compat.tokenizers._request import Encodings, Request, is_pair, texts_and_pairs
from tokenloom.errors import InputError, InputTypeError


class _Columns(dict[str, list[Any]]):
    """From a field's name to its rows. Each is worked out, for all rows, when it is first read."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.update(request.columns(request.options))

    def __missing__(self, field: str) -> list[Any]:
        self.update(self.request.columns(self.request.options._replace(fields=(field,))))
        return self[field]

    @cached_property
    def real(self) -> Encodings:
        return Encodings(self.request, len(self["input_ids"]))


def _field(name: str, column: str) -> Any:
    def read(self: "Encoding") -> Any:
        if self._real is None:
            return self._columns[column][self._row][:]
        return getattr(self._real, name)

    return property(read)


class Encoding:
    """Has the members of `tokenizers.Encoding`. For the rarer ones, it builds a real one."""

    __slots__ = ("_columns", "_real", "_row")

    ids = _field("ids", "input_ids")
    type_ids = _field("type_ids", "token_type_ids")
    attention_mask = _field("attention_mask", "attention_mask")
    special_tokens_mask = _field("special_tokens_mask", "special_tokens_mask")
    offsets = _field("offsets", "offset_mapping")
    word_ids = _field("word_ids", "word_ids")

    def __init__(self, columns: _Columns, row: int) -> None:
        self._columns = columns
        self._row = row
        self._real: Any = None
        """Once it exists it is the truth, since methods such as `pad` change it."""

    @property
    def tokens(self) -> list[str]:
        if self._real is None:
            return self._columns.request.tokens(self._columns, self._row, self._row)
        return list(self._real.tokens)

    def to_tokenizers(self) -> Any:
        """The real `tokenizers.Encoding`."""
        if self._real is None:
            self._real = self._columns.real[self._row]
        return self._real

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.to_tokenizers(), name)

    def __len__(self) -> int:
        return len(self._columns["input_ids"][self._row] if self._real is None else self._real)

    def __repr__(self) -> str:
        return repr(self.to_tokenizers())

    def __reduce__(self) -> Any:
        """As a real one, which needs neither the tokenizer nor the other rows."""
        real = self.to_tokenizers()
        return type(real), (), real.__getstate__()


def encode_inputs(blank: Request, inputs: Sequence[Any]) -> list[Encoding]:
    """`blank` has all but the texts. An input is a text or a pair."""
    words = blank.options.is_split_into_words
    if not words and set(map(type, inputs)) <= {str}:
        return _encodings(Request(blank.tokenizer, list(inputs), *blank[2:]))
    groups: dict[bool, list[int]] = {}
    for row, item in enumerate(inputs):
        groups.setdefault(is_pair(item, words), []).append(row)
    requests = []
    for rows in groups.values():
        texts, pairs = texts_and_pairs([inputs[row] for row in rows], None, words)
        requests.append(blank._replace(texts=texts, pairs=pairs))
    encodings: dict[int, Encoding] = {}
    for rows, request in zip(groups.values(), requests, strict=True):
        try:
            encodings.update(zip(rows, _encodings(request), strict=True))
        except (InputError, InputTypeError) as error:
            at = None if error.row is None else rows[error.row]
            raise type(error)(error.cause, argument=error.argument, row=at) from None
    if len(requests) > 1 and blank.options.padding == "longest":
        # Single texts and pairs are laid out apart, but padded to the longest row of both.
        longest = max(map(len, encodings.values()))
        options = blank.options._replace(padding="max_length", padded_length=longest)
        return encode_inputs(blank._replace(options=options), inputs)
    return [encodings[row] for row in range(len(inputs))]


def _encodings(request: Request) -> list[Encoding]:
    columns = _Columns(request)
    return [Encoding(columns, row) for row in range(len(request.texts))]
