"""What `Tokenizer.conversation` returns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

from tokenloom.chat.chat_format import Options
from tokenloom.chat.continuing import Continuer
from tokenloom.chat.history import History
from tokenloom.chat.joining import ids_after
from tokenloom.chat.messages import checked_messages
from tokenloom.chat.result import labels_of
from tokenloom.decoding.ids import as_list
from tokenloom.errors import FormatError, InputError, check_version

_PICKLE_VERSION = 1


class _Tokenizer(Protocol):
    @property
    def vocab_size(self) -> int: ...

    def decode(self, ids: Any, *, skip_invalid: bool = False) -> str: ...


class Conversation:
    """The ids of a conversation, which only ever grow. One conversation serves one thread.

    Give `ids` to the model, its output to `add_reply`, and what comes next to `add_messages`.
    A call that raises changes nothing.
    """

    def __init__(
        self, tok: _Tokenizer, continuer: Continuer, options: Options, messages: Sequence[Any]
    ) -> None:
        checked, format = checked_messages(messages), continuer.format
        self._tok, self._continuer, self._options = tok, continuer, options
        self._first_messages = checked
        self._history = History.of(checked, format.template)
        self._ids = format.chat(checked, options, "all", add_generation_prompt=True).ids
        self._mask = bytearray(len(self._ids))
        self._reply_start: int | None = None
        """Where the reply starts, while the ids end with one."""

    @property
    def ids(self) -> list[int]:
        """All of them, as a new list. After messages, they end in the generation prompt."""
        return self._ids.copy()

    @property
    def assistant_mask(self) -> list[int]:
        """For each id, 1 if it came through `add_reply`, else 0."""
        return list(self._mask)

    @property
    def labels(self) -> list[int]:
        """The ids, with -100 where the mask is 0."""
        return labels_of(self._ids, self._mask)

    def add_reply(self, ids: Any) -> None:
        """Appends the ids that the model sampled, unchanged. A reply may come in several calls."""
        reply, size = as_list(ids, "ids"), self._tok.vocab_size
        if reply and not 0 <= min(reply) <= max(reply) < size:
            index = next(index for index, id in enumerate(reply) if not 0 <= id < size)
            raise InputError(f"the id {reply[index]} at position {index} has no token")
        if self._reply_start is None:
            self._reply_start = len(self._ids)
        self._ids += reply
        self._mask += b"\1" * len(reply)

    def add_messages(self, messages: Sequence[Any]) -> list[int]:
        """Appends what closes the reply, the messages, and the next generation prompt.

        It returns only the new ids.
        """
        checked, format = checked_messages(messages), self._continuer.format
        if self._reply_start is None:
            raise InputError(
                "the conversation ends in a generation prompt, so add_reply must come next; "
                "pass all the messages between two replies in one call"
            )
        reply = self._ids[self._reply_start :]
        continuation = self._continuer.after_reply(
            lambda: self._decode(reply), checked, self._history, self._options
        )
        new = ids_after(reply, continuation, format, self._decode)
        self._history = self._history.after(checked, format.template)
        self._ids += new
        self._mask += bytes(len(new))
        self._reply_start = None
        return new

    def copy(self) -> Conversation:
        """A branch, which grows on its own."""
        branch = object.__new__(Conversation)
        vars(branch).update(vars(self), _ids=self._ids.copy(), _mask=self._mask.copy())
        return branch

    __copy__ = copy

    def __repr__(self) -> str:
        return f"<Conversation of {len(self._ids):,} ids>"

    def __getstate__(self) -> tuple[Any, ...]:
        """The arguments that started it, and how far it has come."""
        format, options = self._continuer.format, self._options
        arguments = options._asdict() | {
            "messages": self._first_messages,
            "template": format.source,
            "variables": options.variables | format.tokens,
        }
        progress = tuple(self._history), self._ids, bytes(self._mask), self._reply_start
        return _PICKLE_VERSION, self._tok, arguments, progress

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        check_version(state, _PICKLE_VERSION, "a pickled Conversation")
        match state:
            case (1, tok, dict(arguments), ((_, _) as history, list(ids), bytes(mask), start)) if (
                len(ids) == len(mask) and hasattr(tok, "conversation")
            ):
                vars(self).update(vars(tok.conversation(**arguments)))
                self._history, self._reply_start = History(*history), start
                self._ids, self._mask = ids, bytearray(mask)
            case _:
                raise FormatError("a pickled Conversation is damaged")

    def _decode(self, ids: list[int]) -> str:
        return self._tok.decode(ids, skip_invalid=True)
