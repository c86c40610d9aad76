"""Stops a template that would run away with time or memory. Templates come from strangers."""

import operator
import re
import time
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any

from jinja2.exceptions import SecurityError

SECONDS = 10.0
CHARACTERS = 2**26
_INTEGER_BITS = 2**14

# Filters and methods of `str` whose result can be far larger than their arguments.
_PADDING = {"center", "ljust", "rjust", "zfill", "expandtabs", "indent", "batch", "slice"}
GROWING = _PADDING | {"format", "format_map", "join", "replace"}
_SIZED = (str, list, tuple, bytes)
_FORMAT_WIDTH = re.compile(r"[%:][^\s%:{}\d]{0,3}(?:\d*\.)?(\d{1,18})")
_OPERATORS = {"*": operator.mul, "**": operator.pow, "%": operator.mod}
OPERATORS = frozenset(_OPERATORS)


def check_time(started: float) -> None:
    if time.monotonic() - started > SECONDS:
        raise SecurityError(f"it ran for more than {SECONDS:g} seconds")


def check_size(size: int) -> None:
    if size > CHARACTERS:
        raise SecurityError(f"it makes a text or list longer than {CHARACTERS:,}")


def bounded(value: Any) -> Any:
    if isinstance(value, _SIZED):
        check_size(len(value))
    return value


def joined(parts: Iterable[str]) -> str:
    parts = list(parts)
    check_size(sum(map(len, parts)))
    return "".join(parts)


def calculate(symbol: str, left: Any, right: Any) -> Any:
    if isinstance(left, int) and isinstance(right, int):
        bits = (
            left.bit_length() * right if symbol == "**" else max(abs(left), abs(right)).bit_length()
        )
        if bits > _INTEGER_BITS:
            raise SecurityError(f"it makes a number of more than {_INTEGER_BITS:,} bits")
    elif symbol == "%":
        check_growth("format", left, right if isinstance(right, tuple) else [right])
    elif symbol == "*":
        for items, times in ((left, right), (right, left)):
            if isinstance(items, _SIZED) and isinstance(times, int):
                check_size(len(items) * times)
    return _OPERATORS[symbol](left, right)


def check_growth(name: str, subject: Any, arguments: Sequence[Any]) -> None:
    """Judges one of the `GROWING` operations before it runs."""
    widths = [value for value in arguments if isinstance(value, int)]
    if name in _PADDING:
        places = 1 + subject.count("\n") + subject.count("\t") if isinstance(subject, str) else 1
        check_size(places * max(widths, default=0))
    elif name == "join":
        values = [value for value in (subject, *arguments) if isinstance(value, _SIZED)]
        lists = (value for value in values if isinstance(value, list | tuple))
        check_size(sum(len(item) for items in lists for item in items if isinstance(item, str)))
        check_size(len(values[0]) * len(values[1]) if len(values) > 1 else 0)
    elif name == "replace" and len(arguments) > 1:
        check_size(str(subject).count(str(arguments[0])) * len(str(arguments[1])))
    elif isinstance(subject, str):
        takes_width = "*" in subject or ":{" in subject
        check_size(sum(map(int, _FORMAT_WIDTH.findall(subject))) + takes_width * sum(widths))


def limited_filter(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    # Jinja passes some filters its own state before their subject.
    first = int(hasattr(function, "jinja_pass_arg"))

    @wraps(function)
    def limited(*arguments: Any, **options: Any) -> Any:
        check_growth(name, arguments[first], [*arguments[first + 1 :], *options.values()])
        return function(*arguments, **options)

    return limited
