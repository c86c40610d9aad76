"""Text from ids that a model is still generating."""

from collections.abc import Iterable
from typing import Any

from tokenloom.decoding import Detokenizer
from tokenloom.decoding.ids import as_array, as_id, as_list, no_token
from tokenloom.errors import InputError, InputTypeError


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
        self._skip_invalid = skip_invalid
        self._skipped = detokenizer.special_ids if skip_special else frozenset()
        self._stop_ids = frozenset(() if stop_ids is None else _one_or_many(stop_ids, "stop_ids"))
        self._stops = _StopStrings(() if stop is None else stop)
        self._reader = detokenizer.reader()
        prompt = () if prompt_ids is None else prompt_ids
        self._reader.skip(detokenizer.kept(prompt, skip_special, skip_invalid))
        self._count = 0
        self._stopped = False
        self._finished = False

    @property
    def stopped(self) -> bool:
        """Whether a stop string or a stop id has come. From then on, ids are ignored."""
        return self._stopped

    def push(self, ids: Any) -> str:
        """Take one id or several, and return the text that is now certain.

        A call that raises takes none of its ids.
        """
        if self._stopped:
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
        return "".join([self._push(id) for id in ids if not self._stopped])

    def finish(self) -> str:
        """Return what was held back. An unfinished character becomes U+FFFD."""
        if self._stopped or self._finished:
            return ""
        self._finished = True
        return self._watch(self._reader.finish()) + self._stops.release()

    def _check(self, id: int, index: int) -> None:
        if not (self._skip_invalid or self._detokenizer.has(id) or id in self._stop_ids):
            raise no_token(id, index)

    def _push(self, id: int) -> str:
        self._count += 1
        if id in self._stop_ids:
            text = self.finish()
            self._stopped = True
            return text
        if id in self._skipped or (self._skip_invalid and not self._detokenizer.has(id)):
            return ""
        return self._watch(self._reader.push(id))

    def _watch(self, text: str) -> str:
        text, self._stopped = self._stops.filter(text)
        return text


class _StopStrings:
    """Holds back the longest ending that could grow into a stop string."""

    def __init__(self, stop: Any) -> None:
        many = isinstance(stop, Iterable) and not isinstance(stop, str | bytes)
        self._stops: tuple[str, ...] = tuple(stop) if many else (stop,)
        for item in self._stops:
            if not isinstance(item, str):
                raise InputTypeError(
                    f"a stop string must be str, not {type(item).__name__}; ids go in stop_ids"
                )
            if not item:
                raise InputError("a stop string must not be empty")
        self._held = ""

    def filter(self, text: str) -> tuple[str, bool]:
        """The text that may go out, and whether a stop string ends it."""
        if not self._stops:
            return text, False
        text = self.release() + text
        if found := [start for stop in self._stops if (start := text.find(stop)) >= 0]:
            return text[: min(found)], True
        cut = min(_start_of_prefix(text, stop) for stop in self._stops)
        self._held = text[cut:]
        return text[:cut], False

    def release(self) -> str:
        held, self._held = self._held, ""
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
