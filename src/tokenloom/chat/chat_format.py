"""One template with one tokenizer: adapts the messages, renders them, and encodes them safely."""

from collections.abc import Hashable
from functools import partial
from typing import Any, NamedTuple

import jinja2

from tokenloom._util.lazy import cached_property
from tokenloom.chat.adapting import adapt_tool
from tokenloom.chat.assistant_mask import Masker, marked_answers, token_mask
from tokenloom.chat.control_tokens import ControlTokens
from tokenloom.chat.escaping import Escaper, Guarded
from tokenloom.chat.layout import Layout
from tokenloom.chat.losses import check_losses
from tokenloom.chat.memo import Memo
from tokenloom.chat.messages import Message
from tokenloom.chat.outline import Outline, shape_of
from tokenloom.chat.prefill import marked_as_open, open_length
from tokenloom.chat.probing import Prober
from tokenloom.chat.result import Chat
from tokenloom.chat.selection import unlearnt_answers
from tokenloom.chat.suppression import eos_tokens, turn_markers_of
from tokenloom.chat.template import compile_template
from tokenloom.chat.turns import Span, refuse
from tokenloom.encoding.core import Core
from tokenloom.errors import InputError
from tokenloom.spec.vocabulary import named_tokens


class Options(NamedTuple):
    """The checked arguments that hold for a whole conversation."""

    tools: list[dict[str, Any]] | None
    variables: dict[str, Any]
    trusted: frozenset[str]
    verbatim: bool


class Rendered(NamedTuple):
    """A conversation as text, before it is encoded."""

    messages: list[Message]
    guarded: Guarded
    length: int
    """Of the text that counts. It is less than all if the last message is left open."""
    shape: Hashable
    outline: partial[Outline]

    @property
    def text(self) -> str:
        return self.guarded.rendering.text[: self.length]

    @property
    def escaped(self) -> str:
        return self.guarded.escaped[: self.length]


class ChatFormat:
    """It keeps all that has been learnt about the pair."""

    def __init__(self, core: Core, source: str, tokens: dict[str, str]) -> None:
        """`tokens` are named tokens from the caller, which outrank the tokenizer's."""
        spec = core.spec
        self.source, self.tokens = source, tokens
        self.template = template = compile_template(source)
        self._named = named = named_tokens(spec) | tokens
        self.layout = Layout(Prober(template, named), spec.added_tokens)
        self.eos_tokens = eos_tokens(spec, named)
        reserved = {*self.layout.turn_markers, *self.eos_tokens}
        reserved |= {named[role] for role in ("bos_token", "pad_token") if role in named}
        # With another template, the model still takes its own turn markers for what they are.
        for _, own in spec.settings.chat_templates:
            reserved |= turn_markers_of(spec, own) if own != source else set()
        self.controls = ControlTokens(core, {*template.literals, *named.values()}, reserved)
        self._escaper = Escaper(template, self.controls)
        unnamed = template.reads - named.keys() if spec.settings.named_tokens is None else ()
        self._unknown_tokens = {
            name: _UnknownToken(_unknown(name)) for name in unnamed if name.endswith("_token")
        }
        self._whole: Memo[None] = Memo()
        """The shapes of which the template loses nothing."""
        self._maskable: Memo[None] = Memo()
        """The shapes on which the mask has proved right."""
        self._prompts: Memo[dict[str | None, str]] = Memo()

    def chat(
        self, messages: list[Message], options: Options, train_on: str, **ending: bool
    ) -> Chat:
        rendered = self.render(messages, options, **ending)
        encoded = self.controls.encode(rendered.text, rendered.escaped)

        def find_mask() -> list[int]:
            answers = self.answers(rendered, unlearnt_answers(messages, train_on))
            return token_mask(answers, rendered.text, encoded.offsets)

        return Chat(rendered.text, encoded, find_mask)

    def render(
        self,
        messages: list[Message],
        options: Options,
        *,
        add_generation_prompt: bool = False,
        continue_final_message: bool = False,
    ) -> Rendered:
        """It refuses what the template would lose."""
        context = self.context(messages, options, add_generation_prompt)
        if continue_final_message:
            context["messages"] = marked_as_open(context["messages"])
        guarded = self.guarded(context, messages, options)
        indices, shape = shape_of(guarded.context, guarded.rendering)
        shape = (shape, add_generation_prompt, hash(repr(options.variables)))
        outline = partial(Outline, context, indices)
        if not options.verbatim:
            self._whole.get(shape, lambda: check_losses(self.template, outline()))
        text = guarded.rendering.text
        length = open_length(text) if continue_final_message else len(text)
        return Rendered(messages, guarded, length, shape, outline)

    def context(
        self, messages: list[Message], options: Options, add_generation_prompt: bool
    ) -> dict[str, Any]:
        """What the template gets."""
        _, variables, _, verbatim = options
        if not verbatim:
            messages = self.layout.adapter.adapt(messages)
            # Even `{{ bos_token or '' }}` would be a guess, since most models do have these two.
            for name in ("bos_token", "eos_token"):
                if name in self._unknown_tokens and name not in variables:
                    raise InputError(f"chat template: {_unknown(name)}")
        return {
            **({} if verbatim else self._unknown_tokens),
            **self._named,
            "documents": None,
            **variables,
            "messages": messages,
            "tools": self.tools(options),
            "add_generation_prompt": add_generation_prompt,
        }

    def tools(self, options: Options) -> list[dict[str, Any]] | None:
        tools = options.tools
        return list(map(adapt_tool, tools)) if tools and not options.verbatim else tools

    def guarded(self, context: dict[str, Any], given: list[Message], options: Options) -> Guarded:
        """Trust goes by the roles of the `given` messages, which adapting may have changed."""
        _, variables, trusted, verbatim = options
        trusted_messages = {at for at, each in enumerate(given) if each["role"] in trusted}
        untrusted = ["tools", *(() if "variables" in trusted else variables)]
        return self._escaper.render(context, untrusted, trusted_messages, verbatim)

    def answers(self, rendered: Rendered, unlearnt: set[int]) -> list[Span]:
        """The spans to learn, in order. `unlearnt` has the indices of messages to leave out."""
        guarded = rendered.guarded
        answers = marked_answers(guarded.rendering)
        if answers and unlearnt:
            answers = self.masker.without_turns(answers, unlearnt, guarded)
        elif not answers:
            answers = self.masker.answers(guarded, self.prompts(rendered), unlearnt)
            self._maskable.get(rendered.shape, lambda: self.masker.check(rendered.outline()))
        length = rendered.length
        answers = [(start, min(end, length)) for start, end in answers if start < length]
        if not answers:
            refuse("the template writes nothing of the assistant's messages")
        return answers

    def prompts(self, rendered: Rendered) -> dict[str | None, str]:
        """Those that are known for such a conversation. A switch may change them."""
        switches = tuple(filter(None, map(self.template.switches_in, rendered.messages)))
        return self._prompts.get((rendered.shape, switches), dict)

    @cached_property
    def masker(self) -> Masker:
        return Masker(self.template, self.layout, self.controls.pattern, self.eos_tokens)


class _UnknownToken(jinja2.Undefined):
    """A template may test it like any undefined variable, but fails if it writes it."""

    __str__ = jinja2.StrictUndefined.__str__


def _unknown(name: str) -> str:
    return (
        f"{name} is not known, as the tokenizer was loaded without its config; "
        f"load the model's folder, or pass {name} in variables"
    )
