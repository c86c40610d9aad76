"""`Tokenizer.chat`: checks the arguments, renders the template, and encodes the result safely."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

from tokenloom.chat.answers import find_answers
from tokenloom.chat.controls import Controls
from tokenloom.chat.disguise import Disguise
from tokenloom.chat.result import Chat
from tokenloom.chat.template import Rendering, Template, compile_template
from tokenloom.errors import InputError, InputTypeError

if TYPE_CHECKING:
    from tokenloom.tokenizer import Tokenizer

_ARGUMENTS = ("messages", "tools", "add_generation_prompt")
_TEMPLATES_KEPT = 16


class _Setup(NamedTuple):
    """All that depends only on the tokenizer and the template."""

    template: Template
    controls: Controls
    named_tokens: dict[str, str]


_setups: WeakKeyDictionary[Tokenizer, dict[str, _Setup]] = WeakKeyDictionary()


def chat(
    tok: Tokenizer,
    messages: Sequence[Mapping[str, Any]],
    *,
    tools: Sequence[Any] | None,
    template: str | None,
    add_generation_prompt: bool,
    variables: Mapping[str, Any] | None,
) -> Chat:
    setup = _setup(tok, _source(tok, template, has_tools=tools is not None))
    context = {
        **setup.named_tokens,
        "documents": None,
        **_checked_variables(variables),
        "messages": _checked_messages(messages),
        "tools": None if tools is None else _copies(tools, "tools"),
        "add_generation_prompt": add_generation_prompt,
    }
    rendering, witness = _render(setup, context)
    find = partial(find_answers, setup.template, context, rendering, setup.controls.pattern)
    return Chat(rendering.text, setup.controls.encode(rendering.text, witness), find)


def _render(setup: _Setup, context: Mapping[str, Any]) -> tuple[Rendering, str]:
    """The rendering, and a text of the same length that has only its trusted control tokens."""
    plain = setup.template.render(context)
    disguise = Disguise(setup.controls, plain.text)
    disguised = disguise.apply(context)
    if disguised == context:
        return plain, plain.text
    witness, trace = setup.template.render(disguised, disguise.stand_ins.values())
    # A template may treat a stand-in in another way than the character, so harmless text keeps
    # its plain rendering.
    if setup.controls.pattern.findall(witness) == setup.controls.pattern.findall(plain.text):
        return plain, plain.text
    return Rendering(disguise.remove(witness), trace), witness


def _setup(tok: Tokenizer, source: str) -> _Setup:
    known = _setups.setdefault(tok, {})
    setup = known.get(source)
    if setup is None:
        template = compile_template(source)
        ids = {"bos": tok.bos_id, "eos": tok.eos_id, "pad": tok.pad_id, "unk": tok.unk_id}
        pieces = {name: tok.id_to_token(id) for name, id in ids.items() if id is not None}
        named = {f"{name}_token": piece for name, piece in pieces.items() if piece}
        literals = "\0".join([template.literals, *named.values()])
        if len(known) >= _TEMPLATES_KEPT:
            known.clear()
        setup = known[source] = _Setup(template, Controls(tok._spec, tok._plan, literals), named)
    return setup


def _source(tok: Tokenizer, template: str | None, has_tools: bool) -> str:
    own = dict(tok._spec.settings.chat_templates)
    if template is None:
        template = "tool_use" if has_tools and "tool_use" in own else "default"
        if not own:
            raise InputError(
                "this tokenizer has no chat template; load the folder of a chat model, "
                "or pass Jinja source as template="
            )
    if not isinstance(template, str):
        raise InputTypeError(f"template must be a str, not {type(template).__name__}")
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
