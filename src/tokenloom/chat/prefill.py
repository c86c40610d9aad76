"""`continue_final_message`: a label is put after the last text, and the rendering is cut there."""

from tokenloom.chat.messages import Message, is_parts, is_text_part
from tokenloom.chat.token_text import SECRET
from tokenloom.errors import InputError

_END = SECRET + " "
"""The space shows whether the template trims the text."""


def marked_as_open(messages: list[Message]) -> list[Message]:
    *earlier, last = messages
    content = last.get("content")
    if isinstance(content, str):
        return [*earlier, {**last, "content": content + _END}]
    parts = list(last["content"]) if is_parts(content, last["role"]) else []
    for index, part in reversed(list(enumerate(parts))):
        if is_text_part(part):
            parts[index] = {**part, "text": part["text"] + _END}
            return [*earlier, {**last, "content": parts}]
    raise InputError(f"continue_final_message: messages[{len(earlier)}] has no text to continue")


def open_length(text: str) -> int:
    """How much of the rendering of messages that are `marked_as_open` to keep."""
    kept, found, rest = text.partition(SECRET)
    if not found or SECRET in rest:
        raise InputError(
            "continue_final_message: the template does not write the last message exactly once"
        )
    return len(kept if rest.startswith(" ") else kept.rstrip())
