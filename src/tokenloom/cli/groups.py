"""Lets a command take a dataclass of options as one parameter, which Typer cannot."""

import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any


def flattened(command: Callable[..., None]) -> Callable[..., None]:
    """The command with its own parameters, followed by the fields of its groups."""
    declared = inspect.signature(command, eval_str=True).parameters.values()
    groups = {each.name: each.annotation for each in declared if is_dataclass(each.annotation)}
    parameters = [each for each in declared if each.name not in groups]
    for group in groups.values():
        parameters += inspect.signature(group).parameters.values()

    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        command(**given)

    run.__doc__ = command.__doc__
    run.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [each.replace(kind=each.KEYWORD_ONLY) for each in parameters]
    )
    return run
