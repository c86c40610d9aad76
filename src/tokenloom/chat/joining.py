"""Joins the template's text to a sampled reply, which may or may not end with its terminator."""

from collections.abc import Callable

from tokenloom.chat.chat_format import ChatFormat
from tokenloom.chat.continuing import Continuation

_LAST_IDS = 32
"""No terminator is longer."""
_ANY_WORD = "0"
"""It stands for the end of a reply that is plain text. Few tokens go on after a digit."""


def ids_after(
    reply: list[int],
    continuation: Continuation,
    format: ChatFormat,
    decode: Callable[[list[int]], str],
) -> list[int]:
    """The ids of the continuation, without what the model has already written of it."""
    controls, last = format.controls, reply[-_LAST_IDS:]
    text, escaped, terminator = continuation
    # Only its id stops the model. The same characters in ordinary tokens do not.
    at = max((index for index, id in enumerate(last) if id in controls.by_id), default=-1)
    token, ending = controls.by_id[last[at]] if at >= 0 else "", decode(last[at + 1 :])
    start = _written_up_to(token, terminator, format) if token and not ending.strip() else 0
    following = controls.pattern.search(escaped, start)
    plain = text[start : following.start() if following else None][: len(ending)]
    end = start + max(size for size in range(len(plain) + 1) if ending.endswith(plain[:size]))

    # What comes before decides whether the text gets a leading space, or loses one.
    before = controls.pattern.findall(escaped, 0, start)[-1] if start else _ANY_WORD
    before += text[start:end]
    known = controls.encode(before, before).ids
    ids = controls.encode(before + text[end:], before + escaped[end:]).ids
    if ids[: len(known)] == known:
        return ids[len(known) :]
    return controls.encode(text[end:], escaped[end:]).ids


def _written_up_to(token: str, terminator: str, format: ChatFormat) -> int:
    """How much of the terminator is behind a reply that ends with this control token."""
    tokens = list(format.controls.pattern.finditer(terminator))
    for found in reversed(tokens):
        if found[0] == token:
            return found.end()
    # Another stop token serves as well, as gpt-oss's `<|return|>` does for `<|end|>`.
    # But none can take the place of a marker that opens the next turn.
    framing = format.layout.framing
    closes = tokens and framing.is_closed and tokens[-1][0] != framing.result_opener
    stops = token in format.eos_tokens or token in format.layout.stop_tokens
    return tokens[-1].end() if closes and stops else 0
