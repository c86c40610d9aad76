"""What `Tokenizer.chat` returns."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from tokenloom._util import display
from tokenloom.errors import FormatError, InputError, check_version

if TYPE_CHECKING:
    from rich.text import Text

    from tokenloom.chat.control_tokens import Encoded

_PICKLE_VERSION = 1
IGNORED = -100
"""The label of a token that is not learnt, as PyTorch's cross entropy expects it."""


def labels_of(ids: Iterable[int], mask: Iterable[int]) -> list[int]:
    return [id if is_learnt else IGNORED for id, is_learnt in zip(ids, mask, strict=True)]


class Chat:
    """A conversation as the model sees it.

    A notebook, or `rich.print`, shows what the model learns in colour and the rest in grey.
    """

    def __init__(self, text: str, encoded: Encoded, find_mask: Callable[[], list[int]]) -> None:
        self._text = text
        self._ids, self._offsets = encoded
        self._find_mask = find_mask
        self._mask: list[int] | str | None = None
        """Or why there is none."""

    @property
    def text(self) -> str:
        """The rendered template. Encoding it again would trust all of it, so use `ids`."""
        return self._text

    @property
    def ids(self) -> list[int]:
        """What the template wrote, with nothing added."""
        return self._ids

    @property
    def assistant_mask(self) -> list[int]:
        """For each id, 1 if the model should learn to write it, else 0.

        It raises `ValueError` where there is no answer, or the answers cannot be found.
        """
        mask = self._mask_or_reason()
        if isinstance(mask, str):
            raise InputError(mask)
        return mask

    @property
    def labels(self) -> list[int]:
        """The ids, with -100 where the mask is 0. They are not shifted: the model does that."""
        return labels_of(self._ids, self.assistant_mask)

    def __repr__(self) -> str:
        return f"<Chat of {len(self._ids):,} ids>"

    def _repr_html_(self) -> str:
        return display.html(self._spans())

    def __rich__(self) -> Text:
        return display.styled(self._spans())

    def __getstate__(self) -> tuple[Any, ...]:
        offsets = self._offsets.astype("<i4").tobytes()
        return _PICKLE_VERSION, self._text, self._ids, offsets, self._mask_or_reason()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        check_version(state, _PICKLE_VERSION, "a pickled Chat")
        match state:
            case (1, str(text), list(ids), bytes(offsets), list() | str() as mask) if len(
                offsets
            ) == 8 * len(ids):
                self._text, self._ids, self._mask = text, ids, mask
                self._offsets = np.frombuffer(offsets, "<i4").reshape(-1, 2)
            case _:
                raise FormatError("a pickled Chat is damaged")

    def _mask_or_reason(self) -> list[int] | str:
        if self._mask is None:
            try:
                self._mask = self._find_mask()
            except InputError as error:
                self._mask = str(error)
        return self._mask

    def _spans(self) -> list[display.Span]:
        mask = self._mask_or_reason()
        if isinstance(mask, str):
            mask = [0] * len(self._ids)
        # Each character is shown once, also where tokens share it or leave it out.
        ends = [*np.maximum.accumulate(self._offsets[:-1, 1]).tolist(), len(self._text)]
        return [
            display.Span(
                self._text[start:end], f"{id}, {'learnt' if learnt else 'masked'}", not learnt
            )
            for id, learnt, start, end in zip(self._ids, mask, [0, *ends], ends, strict=False)
        ]
