import enum
import json
from typing import Any, Literal

import pytest

from tests.support.chat import chat, say
from tests.support.data import need
from tokenloom.chat.functions import schema_of


class Unit(enum.Enum):
    CELSIUS = "C"
    KELVIN = 0


def weather(city: str, days: int | None = None, *, unit: Unit = Unit.CELSIUS) -> float:
    """The weather in a city.

    It is never wrong.

    Args:
        city (str): Such as <Oslo>,
            note: or any other.

        days: How many. (choices: [1, 7])
        unit: The unit (SI).

    Returns:
        The temperature.

    Raises:
        KeyError: For no city.
    """


def many(
    a: list[dict[str, float]],
    b: tuple[int, bool],
    c: Literal["x", "y"] | list[str],
    d: str | int | list | None,
    e: Any,
    f: "dict",
) -> Exception:
    """Does much.

    Args:
        a: A.
        b: B.
        c: C.
        d: D.
        e: E.
        f:
            F.
    """


class Clock:
    def now(self):
        """The time."""


@pytest.mark.parametrize("function", [weather, many, Clock().now, Clock.now])
def test_the_schema_is_that_of_transformers(function):
    expected = need("transformers.utils").get_json_schema(function)
    assert json.dumps(schema_of(function, "tools[0]")) == json.dumps(expected)
    messages = [say("user", "Hi")]
    ours, theirs = (chat("qwen3", messages, tools=[tool]) for tool in (function, expected))
    assert ours.ids == theirs.ids


@pytest.mark.parametrize(
    ("hint", "docstring", "words"),
    [
        (int, None, "it needs a docstring"),
        (None, "Does.\n\nArgs:\n    x: X.", "x needs a type hint"),
        (int, "Does.", "x needs a line under 'Args:'"),
        (Clock, "Does.\n\nArgs:\n    x: X.", "the type .*Clock.* has no JSON schema"),
        ("Absent", "Does.\n\nArgs:\n    x: X.", "name 'Absent' is not defined"),
        (int, "Does.\n\nArgs:\n    x: X (choices: a, b)", ".* must hold a JSON list"),
    ],
)
def test_a_function_that_says_too_little(hint, docstring, words):
    def act(x): ...

    act.__doc__, act.__annotations__ = docstring, {"x": hint} if hint else {}
    with pytest.raises(ValueError, match=rf"tools\[1\], the function act: {words}"):
        chat("qwen3", [say("user", "Hi")], tools=[weather, act])
