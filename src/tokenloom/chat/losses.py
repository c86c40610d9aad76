"""Refuses a conversation of which the template would silently lose or garble something."""

from typing import Any, NoReturn

from tokenloom.chat.outline import OtherPart, Outline
from tokenloom.chat.probing import LABEL
from tokenloom.chat.template import Template
from tokenloom.errors import InputError


def check_losses(template: Template, outline: Outline) -> None:
    text = _text(template, outline.context)
    if text is None:  # It depends on the texts themselves, so the outline shows nothing.
        return
    written = set(LABEL.findall(text))
    for canary, place in outline.canaries.items():
        if canary in written:
            _refuse(f"takes only text there, and would write {place} as a dict")
    for label, item in outline.items.items():
        if item.is_required and label not in written:
            _refuse(f"leaves out {item.place}")
    for part in outline.other_parts:
        if _text(template, _without(part, outline.context)) == text:
            _refuse(f"leaves out {part.place}")


def _text(template: Template, context: dict[str, Any]) -> str | None:
    try:
        return template.render(context).text
    except InputError:
        return None


def _without(part: OtherPart, context: dict[str, Any]) -> dict[str, Any]:
    messages = list(context["messages"])
    message = messages[part.message_index]
    content = [other for index, other in enumerate(message["content"]) if index != part.part_index]
    messages[part.message_index] = {**message, "content": content}
    return {**context, "messages": messages}


def _refuse(reason: str) -> NoReturn:
    raise InputError(
        f"the chat template {reason}; use a template that supports it, "
        "or pass verbatim=True to render it so anyway"
    )
