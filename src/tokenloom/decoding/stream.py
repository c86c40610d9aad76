"""Text from ids that a model is still generating."""

from array import array
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tokenloom.decoding import Detokenizer
from tokenloom.decoding.chain import ChainReader
from tokenloom.decoding.ids import as_array, as_id, as_list, no_token
from tokenloom.decoding.table import TableReader
from tokenloom.errors import FormatError, InputError, InputTypeError, UnsupportedError

_PICKLE_VERSION = 1
_SETTLING_CHARACTERS = 4
"""A reader that has given this much text no longer depends on where it started.

By then it is past what decoders do to a first token, and past any character that it started within.
"""
_MOST_CONTEXT = 256


class Stream:
    """Decodes ids as they come, in constant time for each. One stream serves one thread.

    The results of `push` and `finish` join to what `decode` adds to the text of the prompt, up to
    the first stop string or stop id, which is left out.
    """

    def __init__(
        self,
        detokenizer: Detokenizer,
        prompt_ids: Any = (),
        *,
        stop: str | Iterable[str] | None = (),
        stop_ids: int | Iterable[int] | None = (),
        skip_special: bool = False,
        skip_invalid: bool = False,
    ) -> None:
        self._detokenizer = detokenizer
        self._skip_special = skip_special
        self._skip_invalid = skip_invalid
        self._skipped = detokenizer.special_ids if skip_special else frozenset()
        self._stop_ids = frozenset(() if stop_ids is None else _one_or_many(stop_ids, "stop_ids"))
        self._stops = _StopStrings(() if stop is None else stop)
        self._count = 0
        self._stopped_by: str | int | None = None
        self._finished = False
        # The context is the last few ids. Reading them again puts a new reader into the state of
        # this one, which is how a stream starts in constant time and how it is copied.
        self._context, self._reader = self._prompt_context(() if prompt_ids is None else prompt_ids)
        self._context_limit = _MOST_CONTEXT + 2 * len(self._context)
        # What the reader still holds of the prompt's text must not come out later.
        self._unwanted = len(self._read(self._context)[0].finish().rstrip("\ufffd"))

    @property
    def stopped(self) -> bool:
        """Whether a stop string or a stop id has come. From then on, ids are ignored."""
        return self._stopped_by is not None

    @property
    def stopped_by(self) -> str | int | None:
        """The stop string or the stop id that ended the stream, or `None`."""
        return self._stopped_by

    def push(self, ids: Any) -> str:
        """Take one id or several, and return the text that is now certain.

        A call that raises takes none of its ids.
        """
        if self._stopped_by is not None:
            return ""
        if self._finished:
            raise InputError("this stream is finished; start another for more ids")
        if type(ids) is int:
            self._check(ids, self._count)
            return self._push(ids)
        ids = _one_or_many(ids, "ids")
        for index, id in enumerate(ids, self._count):
            if id in self._stop_ids:
                break
            self._check(id, index)
        return "".join([self._push(id) for id in ids if not self.stopped])

    def finish(self) -> str:
        """Return what was held back. An unfinished character becomes U+FFFD."""
        if self.stopped or self._finished:
            return ""
        self._finished = True
        return self._watch(self._reader.finish()) + self._stops.release()

    def __getstate__(self) -> tuple[Any, ...]:
        options = {
            "stop": self._stops.strings,
            "stop_ids": sorted(self._stop_ids),
            "skip_special": self._skip_special,
            "skip_invalid": self._skip_invalid,
        }
        progress = self._count, self._unwanted, self._stops.held, self._stopped_by, self._finished
        return _PICKLE_VERSION, self._detokenizer, self._context[:], options, progress

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        match state:
            case (int(version), *_) if version > _PICKLE_VERSION:
                raise UnsupportedError("this pickled stream needs a newer tokenloom")
            case (1, Detokenizer() as detokenizer, list(context), dict(options), [*progress]):
                Stream.__init__(self, detokenizer, context, **options)
                self._count, self._unwanted, self._stops.held = progress[:3]
                self._stopped_by, self._finished = progress[3:]
            case _:
                raise FormatError("the pickled stream is damaged")

    def _prompt_context(self, prompt: Any) -> tuple[list[int], TableReader | ChainReader]:
        if not (
            isinstance(prompt, list | tuple | range | array) or getattr(prompt, "ndim", 0) == 1
        ):
            prompt = as_list(prompt, "ids")

        def kept(ids: Any) -> list[int]:
            return list(self._detokenizer.kept(ids, self._skip_special, self._skip_invalid))

        try:
            return self._settling_tail(prompt, kept)
        except (InputError, InputTypeError):
            kept(prompt)  # This raises too, and counts the position from the prompt's start.
            raise

    def _settling_tail(
        self, ids: Sequence[int], kept: Callable[[Any], list[int]] = list
    ) -> tuple[list[int], TableReader | ChainReader]:
        """A short tail of the ids that leaves a reader as all of them would, and that reader."""
        size = 8
        while True:
            tail = kept(ids[-size:])
            reader, characters = self._read(tail)
            if characters >= _SETTLING_CHARACTERS or size >= len(ids):
                return tail, reader
            size *= 4

    def _read(self, ids: list[int]) -> tuple[TableReader | ChainReader, int]:
        """A new reader that has read the ids, and how many characters it gave after the first."""
        reader = self._detokenizer.reader()
        texts = list(map(reader.push, ids))
        return reader, len("".join(texts[1:]))

    def _check(self, id: int, index: int) -> None:
        if not (self._skip_invalid or self._detokenizer.has(id) or id in self._stop_ids):
            raise no_token(id, index)

    def _push(self, id: int) -> str:
        self._count += 1
        if id in self._stop_ids:
            text = self.finish()
            if not self.stopped:  # The text that was held back may hold a stop string.
                self._stopped_by = id
            return text
        if id in self._skipped or (self._skip_invalid and not self._detokenizer.has(id)):
            return ""
        self._context.append(id)
        if len(self._context) > self._context_limit:
            self._context = self._settling_tail(self._context)[0]
            self._context_limit = _MOST_CONTEXT + 2 * len(self._context)
        return self._watch(self._reader.push(id))

    def _watch(self, text: str) -> str:
        if self._unwanted:
            text, self._unwanted = text[self._unwanted :], max(self._unwanted - len(text), 0)
        text, self._stopped_by = self._stops.filter(text)
        return text


class _StopStrings:
    """Holds back the longest ending that could grow into a stop string."""

    def __init__(self, stop: Any) -> None:
        many = isinstance(stop, Iterable) and not isinstance(stop, str | bytes)
        self.strings: tuple[str, ...] = tuple(stop) if many else (stop,)
        for item in self.strings:
            if not isinstance(item, str):
                raise InputTypeError(
                    f"a stop string must be str, not {type(item).__name__}; ids go in stop_ids"
                )
            if not item:
                raise InputError("a stop string must not be empty")
        self.held = ""

    def filter(self, text: str) -> tuple[str, str | None]:
        """The text that may go out, and the stop string that ends it, if one does."""
        if not self.strings:
            return text, None
        text = self.release() + text
        if found := [(start, stop) for stop in self.strings if (start := text.find(stop)) >= 0]:
            start, stop = min(found)
            return text[:start], stop
        cut = min(_start_of_prefix(text, stop) for stop in self.strings)
        self.held = text[cut:]
        return text[:cut], None

    def release(self) -> str:
        held, self.held = self.held, ""
        return held


def _start_of_prefix(text: str, stop: str) -> int:
    """Where the longest ending of `text` starts that is a beginning of `stop`."""
    start = text.find(stop[0], max(len(text) - len(stop), 0))
    while start >= 0 and not stop.startswith(text[start:]):
        start = text.find(stop[0], start + 1)
    return len(text) if start < 0 else start


def _one_or_many(ids: Any, name: str) -> list[int]:
    array = as_array(ids)
    many = isinstance(ids, Iterable) if array is None else array.ndim > 0
    return as_list(ids, name) if many else [as_id(ids)]
