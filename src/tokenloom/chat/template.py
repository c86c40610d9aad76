"""Compiles and renders a chat template, in a sandbox and in the dialect that models expect."""

import json
import traceback
from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import cache, lru_cache
from typing import Any, NamedTuple, NoReturn

import jinja2
from jinja2 import nodes
from jinja2.runtime import Context, LoopContext
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Namespace

from tokenloom.chat import limits, tracing
from tokenloom.errors import InputError

_STAND_INS = "the stand-ins"
_DICT_ATTRIBUTES = frozenset(dir(dict))
_LOOP_FACTS = frozenset(["first", "last", "index", "index0"])


class Rendering(NamedTuple):
    text: str
    trace: tracing.Trace


class Template:
    def __init__(self, source: str) -> None:
        try:
            tree = _sandbox().parse(source)
            self.literals = "\0".join(
                map(_literal, tree.find_all((nodes.Const, nodes.TemplateData)))
            )
            """Every string that the template spells out."""
            hooked = tracing.AddHooks().visit(tree).set_environment(_sandbox())
            self._compiled = _sandbox().from_string(hooked)
        except jinja2.TemplateSyntaxError as error:
            raise InputError(f"chat template, line {error.lineno}: {error.message}") from None
        except (RecursionError, SyntaxError) as error:
            raise InputError(f"chat template: it cannot be compiled: {error}") from None

    def render(self, context: Mapping[str, Any], stand_ins: Iterable[str] = ()) -> Rendering:
        """`tojson` never escapes the `stand_ins`."""
        trace = tracing.Trace()
        parts = []
        try:
            for part in self._compiled.generate(
                {**context, tracing.TRACE: trace, _STAND_INS: stand_ins}
            ):
                parts.append(part)
                trace.size += len(part)
                limits.check_size(trace.size)
        except Exception as error:  # A template can make any operation of Python fail.
            place = _place_of(error, trace, context["messages"])
            raise InputError(f"chat template{place}: {error}") from error
        return Rendering("".join(parts), trace)


compile_template = lru_cache(maxsize=32)(Template)


def _literal(node: nodes.Node) -> str:
    return node.data if isinstance(node, nodes.TemplateData) else str(getattr(node, "value", ""))


def _place_of(error: Exception, trace: tracing.Trace, messages: list[Any]) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [f", line {frame.lineno}" for frame in frames if frame.filename == "<template>"]
    at = [f", at messages[{index}]" for index, item in enumerate(messages) if item is trace.message]
    return "".join(lines[-1:] + at[:1])


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = limits.OPERATORS
    concat = staticmethod(limits.joined)

    def getattr(self, obj: Any, attribute: str) -> Any:
        """Most look-ups are plainly safe, and Jinja's checks of them would be most of the time."""
        kind = type(obj)
        if kind is dict and attribute not in _DICT_ATTRIBUTES:
            return obj[attribute] if attribute in obj else self.undefined(obj=obj, name=attribute)
        if kind is LoopContext and attribute in _LOOP_FACTS:
            return getattr(obj, attribute)
        if kind is Namespace and not attribute.startswith("_") and hasattr(obj, attribute):
            return getattr(obj, attribute)
        return super().getattr(obj, attribute)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        return limits.calculate(operator, left, right)

    def call(self, context: Context, function: Any, /, *arguments: Any, **options: Any) -> Any:
        limits.check_time(context.parent[tracing.TRACE].started)
        values = list(map(limits.bounded, (*arguments, *options.values())))
        method = getattr(function, "__wrapped__", function)  # The sandbox wraps `str.format`.
        subject = getattr(method, "__self__", None)
        if isinstance(subject, str) and method.__name__ in limits.GROWING:
            limits.check_growth(method.__name__, subject, values)
        return super().call(context, function, *arguments, **options)


@cache
def _sandbox() -> _Sandbox:
    sandbox = _Sandbox(
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=["jinja2.ext.loopcontrols", tracing.GenerationTags],
    )
    for name in limits.GROWING & sandbox.filters.keys():
        sandbox.filters[name] = limits.limited_filter(name, sandbox.filters[name])
    sandbox.filters.update(tracing.FILTERS, tojson=_to_json)
    sandbox.globals.update(raise_exception=_refuse, strftime_now=_format_now)
    del sandbox.globals["lipsum"]
    return sandbox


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
    limits.check_growth("indent", value, [indent])
    text = json.dumps(
        value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
    )
    for char in context.parent[_STAND_INS] if ensure_ascii else ():
        text = text.replace(json.dumps(char)[1:-1], char)
    return text


def _refuse(reason: str) -> NoReturn:
    raise jinja2.TemplateError(reason)


def _format_now(format: str) -> str:
    return datetime.now().strftime(format)
