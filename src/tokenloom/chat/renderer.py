"""`Tokenizer.chat`: checks the arguments, and finds the format that renders them."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from datetime import date
from typing import Any

from tokenloom._util.arguments import check_choice, check_text, checked_flag
from tokenloom.chat.chat_format import ChatFormat, Options
from tokenloom.chat.continuing import Continuer
from tokenloom.chat.memo import Memo
from tokenloom.chat.messages import checked_messages, checked_tools, plain_data
from tokenloom.chat.result import Chat
from tokenloom.chat.selection import TRAIN_ON
from tokenloom.chat.stencils import Stencils
from tokenloom.encoding.core import Core
from tokenloom.errors import InputError, InputTypeError
from tokenloom.spec import Spec

_ARGUMENTS = ("messages", "tools", "add_generation_prompt")
_TEMPLATES_KEPT = 16


class Renderer:
    """Renders conversations for one tokenizer."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._formats: Memo[ChatFormat] = Memo(_TEMPLATES_KEPT)
        self._continuers: Memo[Continuer] = Memo(_TEMPLATES_KEPT)
        self._stencils: Memo[Stencils] = Memo(_TEMPLATES_KEPT)
        self._added = {token.content for token in core.spec.added_tokens}

    def render(
        self,
        messages: Sequence[Any],
        *,
        add_generation_prompt: bool,
        continue_final_message: bool,
        train_on: str,
        **others: Any,
    ) -> Chat:
        """`others` are the arguments of `prepare`."""
        prompts = checked_flag(add_generation_prompt, "add_generation_prompt")
        continues = checked_flag(continue_final_message, "continue_final_message")
        if prompts and continues:
            raise InputError("pass add_generation_prompt or continue_final_message, not both")
        check_choice(train_on, "train_on", TRAIN_ON)
        format, options = self.prepare(**others)
        return format.chat(
            checked_messages(messages),
            options,
            train_on,
            add_generation_prompt=prompts,
            continue_final_message=continues,
        )

    def prepare(
        self,
        *,
        tools: Sequence[Any] | None = None,
        template: str | None = None,
        variables: Mapping[str, Any] | None = None,
        trusted: Collection[str] = (),
        verbatim: bool = False,
    ) -> tuple[ChatFormat, Options]:
        source = _source(self._core.spec, template, has_tools=tools is not None)
        trusted = _checked_trusted(trusted)
        variables = _checked_variables(variables, "variables" in trusted)
        tokens = {
            name: value
            for name, value in variables.items()
            if str(name).endswith("_token") and isinstance(value, str) and value in self._added
        }
        options = Options(
            None if tools is None else checked_tools(tools),
            {name: value for name, value in variables.items() if name not in tokens},
            trusted,
            checked_flag(verbatim, "verbatim"),
        )
        return self._format(source, tokens), options

    def continuer(self, format: ChatFormat) -> Continuer:
        return self._continuers.get(format, lambda: Continuer(format))

    def stencils(self, key: Hashable, train_on: str, **arguments: Any) -> Stencils:
        """`arguments` are those of `prepare`, and `key` must differ wherever they do."""
        return self._stencils.get(
            (key, train_on), lambda: Stencils(*self.prepare(**arguments), train_on)
        )

    def _format(self, source: str, tokens: dict[str, str]) -> ChatFormat:
        key = (source, *tokens.items())
        return self._formats.get(key, lambda: ChatFormat(self._core, source, tokens))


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
