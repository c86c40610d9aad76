"""Compiles and renders a chat template."""

import traceback
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import jinja2
from jinja2 import nodes

from tokenloom.chat import limits, tracing
from tokenloom.chat.blanks import add_watchers
from tokenloom.chat.hooks import AddHooks
from tokenloom.chat.messages import Message
from tokenloom.chat.sandbox import PLACEHOLDERS, sandbox
from tokenloom.chat.sensitivity import sought_by, switches_of
from tokenloom.errors import InputError


class Rendering(NamedTuple):
    text: str
    trace: tracing.Trace


class Template:
    def __init__(self, source: str, *, watched: bool = False) -> None:
        """One that is `watched` needs a `Watch` in its context."""
        if len(source) > limits.SOURCE_CHARACTERS:
            raise InputError(
                f"chat template: it has {len(source):,} characters, "
                f"and the limit is {limits.SOURCE_CHARACTERS:,}"
            )
        try:
            tree = sandbox().parse(source)
            self.literals = frozenset(
                map(_literal, tree.find_all((nodes.Const, nodes.TemplateData)))
            )
            """Every string that the template has."""
            self.roles = frozenset(_compared_with_role(tree))
            """The roles that it names."""
            self.sought = sought_by(tree)
            """The strings that it may look for in a text."""
            self.switches = sorted(switches_of(tree))
            names = list(tree.find_all(nodes.Name))
            self.reads = frozenset(name.name for name in names if name.ctx == "load")
            """Every variable that it reads."""
            own = {name.name for name in names if name.ctx != "load"} | {"loop"}
            own |= {macro.name for macro in tree.find_all(nodes.Macro)} | sandbox().globals.keys()
            self.inputs = self.reads - own
            """Those that can only come from the caller."""
            if watched:
                add_watchers(tree)
            hooked = AddHooks().visit(tree).set_environment(sandbox())
            self._compiled = sandbox().from_string(hooked)
        except jinja2.TemplateSyntaxError as error:
            raise InputError(f"chat template, line {error.lineno}: {error.message}") from None
        except (RecursionError, MemoryError):  # Python's parser reports depth as the latter.
            raise InputError("chat template: it nests too deeply to be compiled") from None
        except (SyntaxError, ValueError) as error:
            reason = getattr(error, "msg", error)
            raise InputError(f"chat template: it cannot be compiled: {reason}") from None

    def render(
        self,
        context: Mapping[str, Any],
        placeholders: Mapping[str, str] | None = None,
        *,
        seconds: float | None = None,
    ) -> Rendering:
        """`placeholders` are those of an escaped context. `seconds` lowers the limit on time."""
        trace = tracing.Trace(context["messages"], seconds)
        own = {tracing.TRACE: trace, PLACEHOLDERS: placeholders or {}}
        inner = self._compiled.new_context({**sandbox().globals, **context, **own}, shared=True)
        parts = []
        try:
            # Jinja's `generate` would tie an error, and all that the template made, into a cycle.
            for part in self._compiled.root_render_func(inner):
                parts.append(part)
                trace.size += len(part)
                limits.check_size(trace.size)
        except Exception as error:  # A template can make any operation of Python fail.
            place = self._place_of(error, trace, context["messages"])
            reason = "it nests too deeply" if isinstance(error, RecursionError) else str(error)
            raise InputError(f"chat template{place}: {reason or repr(error)}") from error
        return Rendering("".join(parts), trace)

    def switches_in(self, message: Message) -> tuple[str, ...]:
        """The words in a prompt that the template may act on, such as "/no_think"."""
        if not self.switches or message["role"] in ("assistant", "tool"):
            return ()
        text = str(message.get("content"))
        lowered = text.lower()
        # A template may heed the case, so a switch that is in another one keeps that mark.
        found = [each for each in self.switches if each.lower() in lowered]
        return tuple(each if each in text else each.swapcase() for each in found)

    def _place_of(self, error: Exception, trace: tracing.Trace, messages: list[Any]) -> str:
        lines = [
            f", line {self._compiled.get_corresponding_lineno(line)}"
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_code.co_filename == "<template>"
        ]
        at = [f", at messages[{at}]" for at, item in enumerate(messages) if item is trace.message]
        return "".join(lines[-1:] + at[:1])


compile_template = lru_cache(maxsize=32)(Template)


def _compared_with_role(tree: nodes.Template) -> Iterator[str]:
    for test in tree.find_all(nodes.Compare):
        words = set(map(_literal, test.find_all(nodes.Const)))
        fields = {node.attr for node in test.find_all(nodes.Getattr)}
        if "role" in words | fields | {node.name for node in test.find_all(nodes.Name)}:
            yield from filter(str.isidentifier, words - {"role"})


def _literal(node: nodes.Node) -> str:
    return node.data if isinstance(node, nodes.TemplateData) else str(getattr(node, "value", ""))
