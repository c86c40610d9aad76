"""Output that is safe to show: no file name or document can send commands to a terminal."""

import errno
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

# Controls, marks that reorder text, and the surrogates that stand for a file name's invalid bytes.
_UNSAFE = "\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff"
_UNSAFE_IN_TEXT = re.compile(f"[{_UNSAFE}]")
_UNSAFE_IN_LINE = re.compile(f"[{_UNSAFE}\t\n\u2028\u2029]")


def escape(text: str, *, keep_lines: bool = False) -> str:
    """Writes controls as Python would, such as `\\x1b`. `keep_lines` spares tabs and newlines."""
    unsafe = _UNSAFE_IN_TEXT if keep_lines else _UNSAFE_IN_LINE
    return unsafe.sub(lambda found: ascii(found[0])[1:-1], text)


def escape_json(line: str) -> str:
    """JSON with the same value, in which controls are escaped."""
    return _UNSAFE_IN_LINE.sub(lambda found: f"\\u{ord(found[0]):04x}", line)


def say(message: str) -> None:
    """A message for the user, on standard error."""
    if sys.stderr is not None:  # else `print` would mix it with the results
        print(escape(message, keep_lines=True), file=sys.stderr, flush=True)


@contextmanager
def warnings_as_lines() -> Iterator[None]:
    """Holds warnings back while a bar may be showing, and then says each."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield
    for warning in caught:
        say(f"tokenloom: warning: {warning.message}")


def write(result: str | bytes, *, flush: bool = True) -> None:
    """A result, on standard output: in UTF-8 whatever the locale, and with its own line ends."""
    data = memoryview(result.encode() if isinstance(result, str) else result)
    try:
        while data:  # unbuffered, as under `python -u`, a write may take only a part
            data = data[sys.stdout.buffer.write(data) :]
        if flush:
            sys.stdout.buffer.flush()
    except OSError as error:
        if error.errno == errno.EINVAL:  # what Windows says of a closed pipe
            raise BrokenPipeError from error
        raise OSError(error.errno, error.strerror, "standard output") from error
