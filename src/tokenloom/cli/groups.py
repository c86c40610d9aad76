"""Lets a command take a dataclass of options as one parameter, which Typer cannot."""

import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any

from typer.models import ArgumentInfo


def flattened(command: Callable[..., None]) -> Callable[..., None]:
    """The command with the fields of each group in the group's place."""
    declared = inspect.signature(command, eval_str=True).parameters.values()
    groups: dict[str, Any] = {
        each.name: each.annotation for each in declared if is_dataclass(each.annotation)
    }
    parameters: list[inspect.Parameter] = []
    for each in declared:
        is_group = each.name in groups
        parameters += inspect.signature(each.annotation).parameters.values() if is_group else [each]
    # The help lists a command's own options first. Arguments keep their order.
    parameters.sort(key=lambda each: each not in declared and not _is_argument(each))

    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        command(**given)

    run.__doc__ = command.__doc__
    run.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [each.replace(kind=each.KEYWORD_ONLY) for each in parameters]
    )
    return run


def _is_argument(parameter: inspect.Parameter) -> bool:
    return isinstance(parameter.annotation.__metadata__[0], ArgumentInfo)
