"""The Jinja that templates run in: the dialect that models expect, within the limits."""

import json
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from functools import cache
from typing import Any, NoReturn

import jinja2
from jinja2 import utils
from jinja2.runtime import Context, LoopContext, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment

from tokenloom.chat import blanks, hooks, limits, output_limits
from tokenloom.chat.sensitivity import AFFIX_TESTS, BLIND_FILTERS, BLIND_METHODS, holds_placeholder
from tokenloom.chat.tracing import TRACE, Trace

PLACEHOLDERS = "the placeholders"
"""The key, in the context, of the mapping from each escaped character to its placeholder."""
_DICT_ATTRIBUTES = frozenset(dir(dict))
_LOOP_FACTS = frozenset(["first", "last", "index", "index0"])
_WITH_METHODS = (str, bytes, int)
_PLAIN_METHODS: dict[type, set[str]] = {
    str: {*AFFIX_TESTS, "lstrip", "rstrip", "split", "strip"},
    dict: {"get", "items"},
}
"""The commonest. They change nothing, call nothing, and make no more than they are given."""
_SELECTING = frozenset(["count", "first", "items", "last", "length"])
"""Filters that are quick, and make nothing new."""
_MAKING_MARKUP = ("safe", "e", "escape", "forceescape")
"""Any text that is later added to the result of these is escaped for HTML."""


class Namespace(utils.Namespace):
    def __repr__(self) -> str:
        """Its content can grow after a list that holds it was measured, so it is not written."""
        return "<Namespace>"


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = output_limits.OPERATORS
    concat = staticmethod(limits.joined)

    def getattr(self, obj: Any, attribute: str) -> Any:
        """Most look-ups are plainly safe, and Jinja's checks of them would be most of the time."""
        kind = type(obj)
        if kind is dict and attribute not in _DICT_ATTRIBUTES:
            return obj[attribute] if attribute in obj else self.undefined(obj=obj, name=attribute)
        if kind is LoopContext and attribute in _LOOP_FACTS:
            return getattr(obj, attribute)
        if kind is Namespace and not attribute.startswith("_"):
            value = getattr(obj, attribute, utils.missing)
            if value is not utils.missing:
                return value
        if attribute in _PLAIN_METHODS.get(kind, ()):
            return getattr(obj, attribute)
        return super().getattr(obj, attribute)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        return context.parent[TRACE].allow(output_limits.calculate(operator, left, right))

    def call(self, context: Context, function: Any, /, *arguments: Any, **options: Any) -> Any:
        if function is Namespace:
            return Namespace(*arguments, **_without_jinjas_own(options))
        method = getattr(function, "__wrapped__", function)  # The sandbox wraps `str.format`.
        subject, name = getattr(method, "__self__", None), getattr(method, "__name__", None)
        trace = context.parent[TRACE]
        if name in AFFIX_TESTS and isinstance(subject, str):
            # Escaping must not change the branch that a template takes.
            function = getattr(unescape(subject, context.parent[PLACEHOLDERS]), name)
        if name in _PLAIN_METHODS.get(type(subject), ()):
            return trace.allow(function(*arguments, **_without_jinjas_own(options)))
        if name in output_limits.GROWING and isinstance(subject, _WITH_METHODS):
            arguments = tuple(_listed(value, trace) for value in arguments)
            output_limits.check_output(name, subject, [*arguments, *options.values()])
        is_blind = isinstance(subject, str | dict) and name in BLIND_METHODS
        if not (is_blind or isinstance(function, Macro)):
            _watch(context, subject, arguments, options)
        trace.calls += 1
        limits.check_levels(trace.calls)
        result = super().call(context, function, *arguments, **options)
        trace.calls -= 1
        return trace.allow(result)


def _without_jinjas_own(options: dict[str, Any]) -> dict[str, Any]:
    """Jinja adds these to each call within a loop or a block."""
    options.pop("_loop_vars", None)
    options.pop("_block_vars", None)
    return options


def _watch(context: Context, *values: Any) -> None:
    """Notes it if a step that tells characters apart is given a placeholder."""
    placeholders = context.parent[PLACEHOLDERS]
    if placeholders and any(holds_placeholder(value, placeholders) for value in values):
        context.parent[TRACE].saw_placeholder = True


def unescape(text: str, placeholders: Mapping[str, str]) -> str:
    for char, placeholder in placeholders.items():
        text = text.replace(placeholder, char)
    return text


@cache
def sandbox() -> _Sandbox:
    environment = _Sandbox(
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=["jinja2.ext.loopcontrols", hooks.GenerationTags],
        optimized=False,  # It would work out constant expressions, where no limit applies.
    )
    filters = environment.filters
    filters["tojson"] = _to_json
    filters.update({name: _limited(name, filters[name]) for name in filters.keys() - _SELECTING})
    filters.update(hooks.FILTERS | {blanks.WATCH: blanks.watch_filter})
    environment.globals.update(
        namespace=Namespace, raise_exception=_refuse, strftime_now=_format_now
    )
    del environment.globals["lipsum"]
    return environment


def _limited(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    # Jinja passes some filters a part of its own state before their subject.
    wanted = getattr(getattr(function, "jinja_pass_arg", None), "name", None)
    state_of: Callable[[Context], tuple[Any, ...]] = {
        None: lambda context: (),
        "context": lambda context: (context,),
        "eval_context": lambda context: (context.eval_ctx,),
        "environment": lambda context: (context.environment,),
    }[wanted]
    grows = name in output_limits.GROWING

    @jinja2.pass_context
    def limited(context: Context, subject: Any, /, *arguments: Any, **options: Any) -> Any:
        trace = context.parent[TRACE]
        if grows:
            subject = _listed(subject, trace)
            output_limits.check_output(name, subject, [*arguments, *options.values()])
        if name not in BLIND_FILTERS:
            _watch(context, subject, arguments, options)
            trace.saw_placeholder |= name in _MAKING_MARKUP
        return trace.allow(function(*state_of(context), subject, *arguments, **options))

    return limited


def _listed(value: Any, trace: Trace) -> Any:
    return trace.allow(list(value)) if isinstance(value, Iterator) else value


@jinja2.pass_context
def _to_json(
    context: Context,
    value: Any,
    ensure_ascii: bool = False,
    indent: int | str | None = None,
    separators: tuple[str, str] | None = None,
    sort_keys: bool = False,
) -> str:
    """Jinja's own filter escapes for HTML, and sorts keys."""
    limits.check_size(indent if isinstance(indent, int) else 0)
    if ensure_ascii or sort_keys:
        _watch(context, value)
    encoder = json.JSONEncoder(
        ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
    )
    # Whole, it is quicker. In parts, wide indents and separators are stopped in time.
    is_narrow = indent is None and all(len(separator) < 4 for separator in separators or ())
    text = encoder.encode(value) if is_narrow else limits.joined(encoder.iterencode(value))
    for char in context.parent[PLACEHOLDERS].values() if ensure_ascii else ():
        text = text.replace(json.dumps(char)[1:-1], char)
    return text


def _refuse(reason: str) -> NoReturn:
    raise jinja2.TemplateError(reason)


def _format_now(format: str) -> str:
    output_limits.check_output("format", format, [])
    return datetime.now().strftime(format)
