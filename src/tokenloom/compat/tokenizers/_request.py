"""One call's texts and options, and its encodings, which are worked out only if they are read."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from typing import Any, NamedTuple

import msgspec
import numpy as np
import tokenizers

from tokenloom._util.lazy import cached_property
from tokenloom.encoding.core import ParseSpecial
from tokenloom.errors import InputError, InputTypeError
from tokenloom.model_inputs import Options
from tokenloom.spec import Unigram
from tokenloom.tokenizer import Tokenizer, collator_of, core_of

SAMPLES = "overflow_to_sample_mapping"
_SURROGATE = re.compile("[\ud800-\udfff]")
_SEQUENCES = (list, tuple, np.ndarray)
_IN_ENCODING = {
    "input_ids": "ids",
    "token_type_ids": "type_ids",
    "attention_mask": "attention_mask",
    "special_tokens_mask": "special_tokens_mask",
    "offset_mapping": "offsets",
    "word_ids": "words",
}


class Request(NamedTuple):
    tokenizer: Tokenizer
    texts: Sequence[Any]
    pairs: Sequence[Any] | None
    options: Options
    parse_special: ParseSpecial
    pad_token: str | None = None

    def columns(self, options: Options) -> dict[str, Any]:
        collator = collator_of(self.tokenizer)
        if self.pairs is None and len(self.texts) == 1 and isinstance(self.texts[0], str):
            return collator.collate_one(self.texts[0], options, self.parse_special)
        return collator.collate(self.texts, self.pairs, options, self.parse_special)

    def tokens(self, columns: dict[str, Any], row: int, sample: int) -> list[str]:
        """The strings of a row's tokens. `sample` is the number of the text that it is from."""
        ids = columns["input_ids"][row]
        tokens: list[Any] = list(map(core_of(self.tokenizer).vocabulary.text_of, ids))
        if self.options.padding:
            kept = zip(tokens, columns["attention_mask"][row], strict=True)
            tokens = [token if is_kept else self.pad_token or "" for token, is_kept in kept]
        model = core_of(self.tokenizer).spec.model
        if isinstance(model, Unigram) and model.unk_id in ids:
            # Its unknown token is written as the text that it covers.
            for index in (index for index, id in enumerate(ids) if id == model.unk_id):
                tokens[index] = self._text_under(columns, row, sample, index) or tokens[index]
        return [token or "" for token in tokens] if None in tokens else tokens

    def _text_under(self, columns: dict[str, Any], row: int, sample: int, index: int) -> str:
        owner = columns["sequence_ids"][row][index]
        if owner is None:
            return ""
        text = (self.pairs if owner and self.pairs else self.texts)[sample]
        if self.options.is_split_into_words:
            text = text[columns["word_ids"][row][index]]
        covered: str = text[slice(*columns["offset_mapping"][row][index])]
        return _SURROGATE.sub("\ufffd", covered)


def texts_and_pairs(
    inputs: Sequence[Any], pairs: Sequence[Any] | None, words: bool
) -> tuple[Sequence[Any], Sequence[Any] | None]:
    """Copies, safe from later edits of the caller's lists. An input may be a pair itself."""
    if pairs is None and inputs and is_pair(inputs[0], words):
        for index, item in enumerate(inputs):
            if not (is_pair(item, words) and len(item) == 2):
                raise InputTypeError(f"texts[{index}] must be a pair of texts, not {item!r:.60}")
        inputs, pairs = zip(*inputs, strict=True)
    return _copied(inputs, words), None if pairs is None else _copied(pairs, words)


def is_pair(item: Any, words: bool) -> bool:
    if not isinstance(item, _SEQUENCES):
        return False
    return not words or (len(item) > 0 and isinstance(item[0], _SEQUENCES))


def _copied(texts: Sequence[Any], words: bool) -> list[Any]:
    return [copy(row) for row in texts] if words else list(texts)


class Encodings(Sequence[Any]):
    """A `tokenizers.Encoding` for each row, filled from JSON. That class has the look-ups."""

    def __init__(self, request: Request, rows: int) -> None:
        self._request = request
        self._rows = rows

    def __len__(self) -> int:
        return self._rows

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[row] for row in range(self._rows)[index]]
        if self._made[index] is None:
            encoding = tokenizers.Encoding()
            encoding.__setstate__(msgspec.json.encode(self._state(self._places[index])))
            self._made[index] = encoding
        return self._made[index]

    def first_tokens(self, ids: list[int]) -> list[str] | None:
        """The tokens of the first row, given its ids, where no other column is needed for them."""
        model = core_of(self._request.tokenizer).spec.model
        if self._request.options.padding or (isinstance(model, Unigram) and model.unk_id in ids):
            return None
        return self._request.tokens({"input_ids": [ids]}, 0, 0)

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the tokenizer, since a data loader's workers pickle every batch."""
        return list, (self[:],)

    @cached_property
    def _made(self) -> list[Any]:
        return [None] * self._rows

    @cached_property
    def _columns(self) -> dict[str, Any]:
        """With the rows that truncation cut off, which an encoding holds even if not asked to."""
        request, fields = self._request, (*_IN_ENCODING, "sequence_ids")
        options = request.options._replace(fields=fields, tensors="list")
        if options.truncation and not options.overflow:
            with suppress(InputError):  # A text that keeps no token has no windows.
                return request.columns(options._replace(overflow=True))
        return request.columns(options)

    @cached_property
    def _places(self) -> Sequence[int]:
        """Where in the columns each row of the call's result is."""
        samples = self._columns.get(SAMPLES)
        if samples is None or self._request.options.overflow:
            return range(self._rows)
        return [bisect_left(samples, sample) for sample in range(self._rows)]

    def _state(self, row: int) -> dict[str, Any]:
        state = {key: self._columns[field][row] for field, key in _IN_ENCODING.items()}
        sample = self._columns[SAMPLES][row] if SAMPLES in self._columns else row
        state["tokens"] = self._request.tokens(self._columns, row, sample)
        owners = self._columns["sequence_ids"][row]
        texts = (0,) if self._request.pairs is None else (0, 1)
        state["sequence_ranges"] = {text: _range_of(text, owners) for text in texts}
        state["overflowing"] = [self._state(later) for later in self._overflow_of(row)]
        return state

    def _overflow_of(self, row: int) -> range:
        """The first row of a text holds the later ones."""
        samples = self._columns.get(SAMPLES)
        if samples is None or (row and samples[row - 1] == samples[row]):
            return range(0)
        return range(row + 1, bisect_right(samples, samples[row]))


def _range_of(text: int, owners: list[int | None]) -> dict[str, int]:
    count = owners.count(text)
    start = owners.index(text) if count else 0
    return {"start": start, "end": start + count}
