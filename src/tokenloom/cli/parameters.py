"""Makes a Click command of a function whose parameters are `Annotated` with `Option` or `Argument`.

A parameter whose type is a dataclass stands for all of its fields, so that commands can share them.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click


@dataclass(frozen=True, kw_only=True)
class Argument:
    metavar: str
    help: str


class Option:
    """Without `flags` it is named after its parameter. The parameter's type says what it takes."""

    def __init__(
        self,
        *flags: str,
        help: str,
        metavar: str | None = None,
        min: int | None = None,
        case_sensitive: bool = True,
    ) -> None:
        self.flags, self.help, self.metavar = flags, help, metavar
        self.min, self.case_sensitive = min, case_sensitive


class Command(click.Command):
    def __init__(self, function: Callable[..., None]) -> None:
        self._function = function
        declared = inspect.signature(function, eval_str=True).parameters.values()
        self._groups: dict[str, Any] = {
            each.name: each.annotation for each in declared if is_dataclass(each.annotation)
        }
        flat: list[inspect.Parameter] = []
        for each in declared:
            group = self._groups.get(each.name)
            flat += inspect.signature(group).parameters.values() if group else [each]
        self._arguments = [mark for mark in map(_mark_of, flat) if isinstance(mark, Argument)]
        # The help lists a command's own options first. Arguments keep their order.
        flat.sort(key=lambda each: each not in declared and isinstance(_mark_of(each), Option))
        parameters = list(map(_click_parameter, flat))
        help = inspect.getdoc(function)
        super().__init__(function.__name__, callback=self._run, params=parameters, help=help)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Arguments"):
            formatter.write_dl([(each.metavar, each.help) for each in self._arguments])
        super().format_options(ctx, formatter)

    def _run(self, **parsed: Any) -> None:
        given = {
            name: list(value) or None if isinstance(value, tuple) else value
            for name, value in parsed.items()
        }
        for name, group in self._groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        self._function(**given)


def _mark_of(parameter: inspect.Parameter) -> Argument | Option:
    mark: Argument | Option = parameter.annotation.__metadata__[0]
    return mark


def _click_parameter(parameter: inspect.Parameter) -> click.Parameter:
    name, mark, kind = parameter.name, _mark_of(parameter), parameter.annotation.__origin__
    if type(None) in get_args(kind):
        kind = get_args(kind)[0]
    is_list, required = get_origin(kind) is list, parameter.default is parameter.empty
    if isinstance(mark, Argument):
        metavar = (mark.metavar if required else f"[{mark.metavar}]") + "..." * is_list
        return click.Argument([name], required, metavar=metavar, nargs=-1 if is_list else 1)
    settings: dict[str, Any] = {"required": True} if required else {"default": parameter.default}
    if kind is bool:
        settings["is_flag"] = True
    elif get_origin(kind) is Literal:
        settings["type"] = click.Choice(get_args(kind), mark.case_sensitive)
    elif mark.min is not None:
        settings["type"] = click.IntRange(mark.min)
    else:
        settings["type"] = click.Path(path_type=Path) if kind is Path else str if is_list else kind
    return click.Option(
        [name, *(mark.flags or [f"--{name.replace('_', '-')}"])],
        help=mark.help,
        metavar=mark.metavar,
        multiple=is_list,
        show_default=parameter.default is not None,
        **settings,
    )
