"""Checks of a caller's arguments, whose errors name the argument."""

import operator
import os
import re
import sys
from collections.abc import Collection, Iterable
from pathlib import Path
from reprlib import repr as short_repr

from tokenloom.errors import InputError, InputTypeError


def checked_integer(value: int, name: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise InputTypeError(f"{name} must be an integer, not {short_repr(value)}") from None


def checked_count(value: int, name: str, *, lowest: int, highest: int | None = None) -> int:
    """With no `highest`, a huge count becomes one that the kernel can hold and nothing reaches."""
    if isinstance(value, bool):
        raise InputTypeError(f"{name} must be an integer, not {value}")
    count = checked_integer(value, name)
    if count < lowest:
        raise InputError(f"{name} must be at least {lowest}, not {count}")
    if highest is not None and count > highest:
        raise InputError(f"{name} must be at most {highest:,}, not {count:,}")
    return min(count, 2**62)


def is_flag(value: object) -> bool:
    """Whether it is a bool or an integer. Nothing is one of NumPy's until NumPy is imported."""
    numpy = sys.modules.get("numpy")
    return isinstance(value, (int, numpy.bool_, numpy.integer) if numpy else int)


def checked_flag(value: object, name: str) -> bool:
    """Refuses `None` and strings, since "false" would count as true."""
    if value is True or value is False:
        return value
    if not is_flag(value):
        raise InputTypeError(f"{name} must be True or False, not {short_repr(value)}")
    return bool(value)


def check_text(text: object, name: str = "text") -> None:
    if not isinstance(text, str):
        raise InputTypeError(f"{name} must be a str, not {type(text).__name__}")


def check_choice(value: object, name: str, choices: Collection[object]) -> None:
    if not isinstance(value, str | bool) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise InputError(f"{name} must be one of {listed}, not {short_repr(value)}")


def checked_tokens(tokens: Iterable[str], name: str) -> list[str]:
    """The tokens that a caller passed as the argument `name`."""
    if isinstance(tokens, str | bytes) or not isinstance(tokens, Iterable):
        raise InputTypeError(f"{name} must be a list of str, not {type(tokens).__name__}")
    listed = list(tokens)
    for index, token in enumerate(listed):
        if not isinstance(token, str):
            raise InputTypeError(f"{name}[{index}] must be a str, not {type(token).__name__}")
        if not token or re.search("[\ud800-\udfff]", token):
            raise InputError(f"{name}[{index}], {token!r}, is empty or has a lone surrogate")
    return listed


def checked_path(path: object, name: str) -> Path:
    """The path that a caller passed as the argument `name`."""
    if not isinstance(path, str | os.PathLike):
        raise InputTypeError(f"{name} must be a str or a path, not {type(path).__name__}")
    text = os.fsdecode(path)
    if not text or "\0" in text:
        raise InputError(f"{name} cannot be {text!r}")
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path's own raises for an unknown user)
