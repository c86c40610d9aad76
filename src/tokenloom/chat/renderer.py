"""`Tokenizer.chat`: adapts the messages, renders them, and encodes the result safely."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from datetime import date
from functools import partial
from typing import Any

import jinja2

from tokenloom._util.arguments import check_text, checked_flag
from tokenloom._util.lazy import cached_property
from tokenloom.chat.adapting import adapt_tool
from tokenloom.chat.assistant_mask import Masker, marked_answers, token_mask
from tokenloom.chat.control_tokens import ControlTokens
from tokenloom.chat.escaping import Escaper
from tokenloom.chat.layout import Layout
from tokenloom.chat.losses import check_losses
from tokenloom.chat.messages import checked_dicts, checked_messages, plain_data
from tokenloom.chat.outline import Outline, shape_of
from tokenloom.chat.probing import Prober
from tokenloom.chat.result import Chat
from tokenloom.chat.suppression import eos_tokens, turn_markers_of
from tokenloom.chat.template import compile_template
from tokenloom.encoding.core import Core
from tokenloom.errors import InputError, InputTypeError
from tokenloom.spec import Spec
from tokenloom.spec.vocabulary import named_tokens

_ARGUMENTS = ("messages", "tools", "add_generation_prompt")
_TEMPLATES_KEPT = 16
_SHAPES_KEPT = 4096


class Renderer:
    """Renders conversations for one tokenizer."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._formats: dict[Hashable, ChatFormat] = {}
        self._added = {token.content for token in core.spec.added_tokens}

    def render(
        self,
        messages: Sequence[Any],
        *,
        tools: Sequence[Any] | None,
        template: str | None,
        add_generation_prompt: bool,
        variables: Mapping[str, Any] | None,
        trusted: Collection[str],
        verbatim: bool,
    ) -> Chat:
        source = _source(self._core.spec, template, has_tools=tools is not None)
        trusted = _checked_trusted(trusted)
        variables = _checked_variables(variables, "variables" in trusted)
        tokens = {
            name: value
            for name, value in variables.items()
            if str(name).endswith("_token") and isinstance(value, str) and value in self._added
        }
        return self._format(source, tokens).render(
            checked_messages(messages),
            None if tools is None else checked_dicts(tools, "tools"),
            {name: value for name, value in variables.items() if name not in tokens},
            add_generation_prompt=checked_flag(add_generation_prompt, "add_generation_prompt"),
            trusted=trusted,
            verbatim=checked_flag(verbatim, "verbatim"),
        )

    def _format(self, source: str, tokens: dict[str, str]) -> "ChatFormat":
        key = (source, *tokens.items())
        format = self._formats.get(key)
        if format is None:
            format = ChatFormat(self._core, source, tokens)
            if len(self._formats) >= _TEMPLATES_KEPT:
                self._formats.clear()
            self._formats[key] = format
        return format


class ChatFormat:
    """One template with one tokenizer, and all that has been learnt about the pair."""

    def __init__(self, core: Core, source: str, tokens: dict[str, str]) -> None:
        """`tokens` are named tokens from the caller, which outrank the tokenizer's."""
        spec = core.spec
        self._template = template = compile_template(source)
        self._named = named = named_tokens(spec) | tokens
        self._layout = Layout(Prober(template, named), spec.added_tokens)
        self._eos_tokens = eos_tokens(spec, named)
        reserved = {*self._layout.turn_markers, *self._eos_tokens}
        reserved |= {named[role] for role in ("bos_token", "pad_token") if role in named}
        # With another template, the model still takes its own turn markers for what they are.
        for _, own in spec.settings.chat_templates:
            reserved |= turn_markers_of(spec, own) if own != source else set()
        self._controls = ControlTokens(core, {*template.literals, *named.values()}, reserved)
        self._escaper = Escaper(template, self._controls)
        unnamed = template.reads - named.keys() if spec.settings.named_tokens is None else ()
        self._unknown_tokens = {
            name: _UnknownToken(_unknown(name)) for name in unnamed if name.endswith("_token")
        }
        self._whole: set[Hashable] = set()
        """The shapes of which the template loses nothing."""
        self._maskable: set[Hashable] = set()
        """The shapes on which the mask has proved right."""

    def render(
        self,
        messages: list[dict[str, Any]],
        tools: list[dict[str, Any]] | None,
        variables: dict[str, Any],
        *,
        add_generation_prompt: bool,
        trusted: frozenset[str],
        verbatim: bool,
    ) -> Chat:
        trusted_messages = {at for at, each in enumerate(messages) if each["role"] in trusted}
        if not verbatim:
            messages = self._layout.adapter.adapt(messages)
            tools = tools and list(map(adapt_tool, tools))
            # Even `{{ bos_token or '' }}` would be a guess, since most models do have these two.
            for name in ("bos_token", "eos_token"):
                if name in self._unknown_tokens and name not in variables:
                    raise InputError(f"chat template: {_unknown(name)}")
        context = {
            **({} if verbatim else self._unknown_tokens),
            **self._named,
            "documents": None,
            **variables,
            "messages": messages,
            "tools": tools,
            "add_generation_prompt": add_generation_prompt,
        }
        untrusted = ["tools", *(() if "variables" in trusted else variables)]
        guarded = self._escaper.render(context, untrusted, trusted_messages, verbatim)
        indices, shape = shape_of(guarded.context, guarded.rendering)
        key = (shape, add_generation_prompt, hash(repr(variables)))
        outline = partial(Outline, context, indices)
        if not verbatim and key not in self._whole:
            check_losses(self._template, outline())
            _remember(key, self._whole)
        encoded = self._controls.encode(guarded.rendering.text, guarded.escaped)

        def find_mask() -> list[int]:
            answers = marked_answers(guarded.rendering)
            if not answers:
                answers = self._masker.answers(guarded)
                if key not in self._maskable:
                    self._masker.check(outline())
                    _remember(key, self._maskable)
            return token_mask(answers, guarded.rendering.text, encoded.offsets)

        return Chat(guarded.rendering.text, encoded, find_mask)

    @cached_property
    def _masker(self) -> Masker:
        return Masker(self._template, self._layout, self._controls.pattern, self._eos_tokens)


class _UnknownToken(jinja2.Undefined):
    """A template may test it like any undefined variable, but fails if it writes it."""

    __str__ = jinja2.StrictUndefined.__str__


def _unknown(name: str) -> str:
    return (
        f"{name} is not known, as the tokenizer was loaded without its config; "
        f"load the model's folder, or pass {name} in variables"
    )


def _remember(key: Hashable, known: set[Hashable]) -> None:
    if len(known) >= _SHAPES_KEPT:
        known.clear()
    known.add(key)


def _source(spec: Spec, template: str | None, has_tools: bool) -> str:
    own = dict(spec.settings.chat_templates)
    if template is None:
        template = "tool_use" if has_tools and "tool_use" in own else "default"
        if not own:
            raise InputError(
                "this tokenizer has no chat template; load the folder of a chat model, "
                "or pass Jinja source as template="
            )
    check_text(template, "template")
    if template not in own and "{" not in template:
        names = ", ".join(map(repr, own)) or "none"
        raise InputError(
            f"template={template!r} is neither Jinja source nor one of this tokenizer's "
            f"templates ({names})"
        )
    return own.get(template, template)


def _checked_trusted(trusted: Collection[str]) -> frozenset[str]:
    if not isinstance(trusted, str) and isinstance(trusted, Iterable):
        sources = list(trusted)
        if all(isinstance(source, str) for source in sources):
            return frozenset(sources)
    raise InputTypeError(f'trusted must be a list of roles, such as ["system"], not {trusted!r}')


def _checked_variables(variables: Mapping[str, Any] | None, is_trusted: bool) -> dict[str, Any]:
    """A function is the program's own code, as the template is. A date has no text to escape."""
    if variables is None:
        return {}
    if not isinstance(variables, Mapping):
        raise InputTypeError(f"variables must be a dict, not {type(variables).__name__}")
    for name in _ARGUMENTS:
        if name in variables:
            raise InputError(f"pass {name} as an argument of chat, not in variables")
    checked = dict(variables)
    for name, value in variables.items():
        if not (is_trusted or callable(value) or isinstance(value, date)):
            checked[name] = plain_data(value, f"variables[{name!r}]")
    return checked
