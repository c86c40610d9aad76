"""The byte tokenizer of the MicroMixer models."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from tokenloom._util.arguments import checked_count
from tokenloom.errors import InputError
from tokenloom.spec.presets import bytes_spec
from tokenloom.tokenizer import Tokenizer

_ADVICE = (
    "; bytes 0 to 2 are this vocabulary's special ids, and text must be valid Unicode. "
    'tokenloom.load("byt5") has an id for every byte'
)


@cache
def _engine() -> Tokenizer:
    """Shared, so that an instance has no state, and its pickle no format."""
    return Tokenizer(bytes_spec())


class ByteTokenizer:
    """An id is the UTF-8 byte itself, and the ids 0 to 2 are PAD, BOS and EOS.

    >>> ByteTokenizer().encode("Hi")
    [1, 72, 105, 2]
    """

    vocab_size = 256
    pad_token_id = 0
    bos_token_id = 1
    eos_token_id = 2

    def encode(self, text: str) -> list[int]:
        try:
            return _engine().encode(text, parse_special=False)
        except InputError as error:
            raise InputError(f"{error}{_ADVICE}") from None

    def decode(self, ids: Any) -> str:
        """The text of a list, array or tensor of ids, without the special ones."""
        return _engine().decode(ids, skip_special=True)

    def encode_batch(
        self,
        texts: Iterable[str],
        max_length: int | None = None,
        padding: bool = True,
        *,
        keep_eos: bool = False,
    ) -> dict[str, list[list[int]]]:
        """`input_ids` and `attention_mask`, padded to the longest row.

        A row that is too long is sliced. With `keep_eos` it ends in a whole character and EOS.
        """
        if max_length is not None:
            checked_count(max_length, "max_length", lowest=2 if keep_eos else 0)
        try:
            rows = _engine().encode_batch(texts, parse_special=False).tolist()
        except InputError as error:
            raise InputError(f"{error.cause}{_ADVICE}", row=error.row) from None
        if max_length is not None:
            rows = [self._cut(row, max_length) if keep_eos else row[:max_length] for row in rows]
        width = max(map(len, rows), default=0) if padding else 0
        return {
            "input_ids": [row + [self.pad_token_id] * (width - len(row)) for row in rows],
            "attention_mask": [[1] * len(row) + [0] * (width - len(row)) for row in rows],
        }

    def _cut(self, row: list[int], max_length: int) -> list[int]:
        end = min(max_length, len(row)) - 1
        while 0x80 <= row[end] < 0xC0:  # Within a character.
            end -= 1
        return [*row[:end], self.eos_token_id]
