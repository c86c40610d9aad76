"""Text that remembers where each of its characters came from."""

from typing import NamedTuple

from tests.support.data import need
from tokenloom.regex import unicode

regex = need("regex")

_VISIBLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_HIDDEN = [byte for byte in range(256) if byte not in _VISIBLE]
PRINTABLE = [chr(byte if byte in _VISIBLE else 0x100 + _HIDDEN.index(byte)) for byte in range(256)]


class UndefinedError(Exception):
    """The reference panics on this input, or its answer changes from run to run."""


class UnspellableError(Exception):
    """The text needs an unknown token, and the model has none."""


class Notes(set):
    """Collects why the reference's offsets are wrong, and says whether to go wrong as it does."""

    def __init__(self, shifting=False):
        self.shifting = shifting


class Char(NamedTuple):
    text: str
    origin: int
    """The index of a character in the original text."""
    opens: bool
    """Whether the reference takes it for the start of the original text."""


def chars_of(text):
    return [Char(char, index, index == 0) for index, char in enumerate(text)]


def string(chars):
    return "".join(char.text for char in chars)


def at(char, text):
    """`text`, all of which stands for `char`."""
    return [Char(new, char.origin, char.opens) for new in text]


def mapped(chars, change):
    """Each character becomes any number of others, which keep its origin."""
    return [new for char in chars for new in at(char, change(char.text))]


def prepended(chars, text):
    return at(chars[0], text) + chars if chars else []


def as_printable_bytes(chars):
    return mapped(chars, lambda char: "".join(PRINTABLE[byte] for byte in char.encode()))


def is_space(char):
    return ord(char) in unicode.white_space()


def count_leading(text, test):
    return next((index for index, char in enumerate(text) if not test(char)), len(text))


def matches(pattern, text):
    """The spans of a `spec.Pattern` in `text`."""
    source = regex.escape(pattern.text) if pattern.syntax == "literal" else pattern.text
    flags = regex.MULTILINE if pattern.syntax == "oniguruma" else 0
    return [match.span() for match in regex.finditer(source, text, flags)]
