"""Judges, before they run, the steps of a template that can make far more than they are given."""

import operator
import re
from collections.abc import Mapping, Sequence
from typing import Any

from tokenloom.chat.limits import (
    INTEGER_BITS,
    ITEM_CHARACTERS,
    LISTS,
    TEXTS,
    LimitError,
    check_size,
)

_OPERATORS = {"*": operator.mul, "**": operator.pow, "%": operator.mod}
OPERATORS = frozenset(_OPERATORS)
_PADDING = {"center", "ljust", "rjust", "zfill", "expandtabs", "indent", "to_bytes"}
_GROUPING = {"batch", "slice"}
_FORMATTING = {"format", "format_map"}
_QUADRATIC = {"pprint", "striptags", "urlize", "wordwrap"}
GROWING = {*_PADDING, *_GROUPING, *_FORMATTING, *_QUADRATIC}
GROWING |= {"join", "replace", "round", "sum", "translate"}
_FORMAT_WIDTH = re.compile(r"[%:)][^%:{}\d]{0,4}(?:\d*\.)?(\d{1,18})")


def calculate(symbol: str, left: Any, right: Any) -> Any:
    if isinstance(left, int) and isinstance(right, int):
        larger = max(left.bit_length(), right.bit_length())
        _check_bits(left.bit_length() * right if symbol == "**" else larger)
    elif symbol == "%":
        check_output("format", left, right if isinstance(right, tuple) else [right])
    elif symbol == "*":
        for items, times in ((left, right), (right, left)):
            if isinstance(items, TEXTS + LISTS) and isinstance(times, int):
                each = ITEM_CHARACTERS if isinstance(items, LISTS) else 1
                check_size(len(items) * each * times)
    return _OPERATORS[symbol](left, right)


def check_output(name: str, subject: Any, arguments: Sequence[Any]) -> None:
    """Judges one of the `GROWING` filters or methods before it runs."""
    number = max((abs(value) for value in arguments if isinstance(value, int)), default=0)
    longest = max(map(_longest_text, arguments), default=0)
    if name == "join":
        # As a method the subject is the separator, and as a filter the items.
        lengths = [*map(operator.length_hint, [subject, *arguments]), 0]
        check_size(lengths[0] * lengths[1])
    elif name == "sum" and any(isinstance(value, LISTS) for value in arguments):
        check_size(len(subject) * sum(map(operator.length_hint, subject)))
    elif name == "round":
        _check_bits(4 * number)
    elif name in _GROUPING:
        check_size(ITEM_CHARACTERS * number)
    elif name != "sum":
        check_size(_most_characters(name, _as_text(subject), arguments, number, longest))


def _most_characters(
    name: str, text: str, arguments: Sequence[Any], number: int, longest: int
) -> int:
    if name in _PADDING:
        return (1 + text.count("\n") + text.count("\t")) * max(number, longest)
    if name in _QUADRATIC:
        return len(text) * max(len(text) // 64, longest)
    if name in _FORMATTING:
        fields = text.count("%") + text.count("{")
        takes_width = "*" in text or re.search(r":[^{}]{0,4}\{", text)
        widths = sum(map(int, _FORMAT_WIDTH.findall(text)))
        return widths + fields * (longest + (number if takes_width else 0))
    if name == "replace" and len(arguments) > 1:
        return text.count(_as_text(arguments[0])) * len(_as_text(arguments[1]))
    return len(text) * longest


def _check_bits(bits: int) -> None:
    if bits > INTEGER_BITS:
        raise LimitError(f"it makes a number of more than {INTEGER_BITS:,} bits")


def _longest_text(value: Any) -> int:
    values = value.values() if isinstance(value, Mapping) else [value]
    return max((len(text) for text in values if isinstance(text, TEXTS)), default=0)


def _as_text(value: Any) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)
