"""The checks of a chat template, which is tried on a short conversation."""

from collections.abc import Iterator

from tokenloom.chat import Chat
from tokenloom.errors import TokenloomError
from tokenloom.inspection.findings import Finding
from tokenloom.loading.model_config import ModelConfig
from tokenloom.tokenizer import Tokenizer, core_of

_LAST_ANSWER = "It is Lima."
_MESSAGES = [
    {"role": "user", "content": "What is the capital of Kenya?"},
    {"role": "assistant", "content": "It is Nairobi."},
    {"role": "user", "content": "And of Peru?"},
    {"role": "assistant", "content": _LAST_ANSWER},
]


def check(tok: Tokenizer, model: ModelConfig | None) -> Iterator[Finding]:
    if tok.chat_template is None:
        return
    try:
        chat = tok.chat(_MESSAGES)
        tok.chat(_MESSAGES[:-1], add_generation_prompt=True)
    except TokenloomError as error:
        message = f"The chat template fails on a plain conversation: {error}"
        yield Finding("error", "template", message, "Repair the template, or use the publisher's.")
        return
    try:
        _ = chat.assistant_mask
    except TokenloomError as error:
        yield Finding(
            "note",
            "mask",
            f"The chat template has no assistant mask: {str(error).partition('; put')[0]}.",
            "To fine-tune on answers, put {% generation %} and {% endgeneration %} around them.",
        )
    yield from _double_bos(tok, chat)
    yield from _turn_terminator(tok, chat, model)


def _double_bos(tok: Tokenizer, chat: Chat) -> Iterator[Finding]:
    if tok.bos_id is None or chat.ids[:1] != [tok.bos_id]:
        return
    bos = tok.id_to_token(tok.bos_id)
    if chat.ids[1:2] == [tok.bos_id]:
        message = f"The chat template writes {bos!r} twice."
        yield Finding("error", "double-bos", message, "Take one out of the template.")
    elif tok.add_bos:
        yield Finding(
            "note",
            "double-bos",
            f"The chat template writes {bos!r}, and encoding the rendered text adds another.",
            "Use the ids of tok.chat, or encode with add_special=False (add_special_tokens=False "
            "in transformers).",
        )


def _turn_terminator(tok: Tokenizer, chat: Chat, model: ModelConfig | None) -> Iterator[Finding]:
    """Generation stops if any of the tokens that close an answer is a stop id."""
    _, answer, rest = chat.text.rpartition(_LAST_ANSWER)
    added = {token.id for token in core_of(tok).spec.added_tokens if token.content.strip()}
    after = tok.encode(rest, add_special=False) if answer else []
    closing = [id for id in after if id in added or tok.is_eos(id)]
    if not closing:
        return
    # transformers' generate goes by the model's configs alone.
    stated = model.stop_ids if model else []
    if not set(stated or tok.eos_ids).isdisjoint(closing):
        return
    id = next(filter(tok.is_eos, closing), closing[0])
    stop_ids = list(dict.fromkeys((*(stated or tok.eos_ids), id)))
    message = f"An answer ends with {tok.id_to_token(id)!r} ({id}), which is no stop id"
    fix = f"Set eos_token_id to {stop_ids} in generation_config.json."
    if model and model.exists:
        yield Finding("error", "turn-terminator", f"{message}, so the model would not stop.", fix)
    else:
        message += " here. There is no generation_config.json to say whether it is for the model."
        yield Finding("note", "turn-terminator", message, fix)
