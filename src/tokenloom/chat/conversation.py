"""`Tokenizer.chat`: checks the arguments, renders the template, and encodes the result safely."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from tokenloom._util.arguments import check_text, checked_flag
from tokenloom.chat.answers import find_answers
from tokenloom.chat.controls import Controls
from tokenloom.chat.disguise import Disguise
from tokenloom.chat.result import Chat
from tokenloom.chat.template import Rendering, Template, compile_template
from tokenloom.encoding.encoder import Encoder
from tokenloom.errors import InputError, InputTypeError
from tokenloom.spec import Spec

_ARGUMENTS = ("messages", "tools", "add_generation_prompt")
_TEMPLATES_KEPT = 16


class _Setup(NamedTuple):
    """All that depends only on the tokenizer and the template."""

    template: Template
    controls: Controls
    named_tokens: dict[str, str]


class Chats:
    """Renders conversations for one tokenizer."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._setups: dict[str, _Setup] = {}

    def render(
        self,
        messages: Sequence[Mapping[str, Any]],
        *,
        tools: Sequence[Any] | None,
        template: str | None,
        add_generation_prompt: bool,
        variables: Mapping[str, Any] | None,
    ) -> Chat:
        setup = self._setup(_source(self._encoder.spec, template, has_tools=tools is not None))
        context = {
            **setup.named_tokens,
            "documents": None,
            **_checked_variables(variables),
            "messages": _checked_messages(messages),
            "tools": None if tools is None else _copies(tools, "tools"),
            "add_generation_prompt": checked_flag(add_generation_prompt, "add_generation_prompt"),
        }
        rendering, witness, rendered = _render(setup, context)
        find = partial(find_answers, setup.template, rendered, rendering, setup.controls.pattern)
        return Chat(rendering.text, setup.controls.encode(rendering.text, witness), find)

    def _setup(self, source: str) -> _Setup:
        setup = self._setups.get(source)
        if setup is None:
            template = compile_template(source)
            named = _named_tokens(self._encoder)
            literals = "\0".join([template.literals, *named.values(), ""])
            controls = Controls(self._encoder, literals)
            if len(self._setups) >= _TEMPLATES_KEPT:
                self._setups.clear()
            setup = self._setups[source] = _Setup(template, controls, named)
        return setup


def _render(setup: _Setup, context: dict[str, Any]) -> tuple[Rendering, str, dict[str, Any]]:
    """The rendering, a text as long with only its trusted control tokens, and its context."""
    plain = setup.template.render(context)
    disguise = Disguise(setup.controls, plain.text)
    disguised = disguise.apply(context)
    if not disguise.stand_ins:
        return plain, plain.text, context
    witness, trace = setup.template.render(disguised, disguise.stand_ins.values())
    # A template may treat a stand-in in another way than the character, so harmless text keeps
    # its plain rendering.
    if setup.controls.pattern.findall(witness) == setup.controls.pattern.findall(plain.text):
        return plain, plain.text, context
    return Rendering(disguise.remove(witness), trace), witness, disguised


def _named_tokens(encoder: Encoder) -> dict[str, str]:
    settings = encoder.spec.settings
    eos_id = next(iter(settings.eos_ids), None)
    ids = {"bos": settings.bos_id, "eos": eos_id, "pad": settings.pad_id, "unk": settings.unk_id}
    pieces = {name: encoder.vocabulary.text_of(id) for name, id in ids.items() if id is not None}
    return {f"{name}_token": piece for name, piece in pieces.items() if piece}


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


def _copies(items: Sequence[Any], name: str) -> list[dict[str, Any]]:
    """The mask is found later, when the caller may have gone on with the conversation."""
    if isinstance(items, str | bytes | Mapping) or not hasattr(items, "__iter__"):
        raise InputTypeError(f"{name} must be a list of dicts, not {type(items).__name__}")
    copies = []
    for index, item in enumerate(items):
        if not isinstance(item, dict | Mapping):
            raise InputTypeError(f"{name}[{index}] must be a dict, not {type(item).__name__}")
        copies.append(dict(item))
    return copies


def _checked_messages(messages: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    copies = _copies(messages, "messages")
    if not copies:
        raise InputError("messages is empty")
    for index, message in enumerate(copies):
        if not isinstance(message.get("role"), str):
            keys = ", ".join(map(repr, message)) or "none"
            raise InputError(f"messages[{index}] needs a 'role' that is a str; its keys are {keys}")
    return copies


def _checked_variables(variables: Mapping[str, Any] | None) -> Mapping[str, Any]:
    if variables is None:
        return {}
    if not isinstance(variables, Mapping):
        raise InputTypeError(f"variables must be a dict, not {type(variables).__name__}")
    for name in _ARGUMENTS:
        if name in variables:
            raise InputError(f"pass {name} as an argument of chat, not in variables")
    return variables
