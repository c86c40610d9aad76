"""The rows of a file of conversations, rendered and encoded."""

from __future__ import annotations

import json
from collections.abc import Iterator
from datetime import date
from typing import TYPE_CHECKING, Any, Literal

import xxhash
from msgspec import Struct

from tokenloom.corpus.pieces import Piece
from tokenloom.documents.rows import BadRow, ChatRow, OnError
from tokenloom.encoding.incremental import Part
from tokenloom.errors import FormatError, InputError, InputTypeError
from tokenloom.tokenizer import Tokenizer, core_of, renderer_of

if TYPE_CHECKING:
    from tokenloom.chat import Chat


class ChatOptions(Struct, frozen=True, kw_only=True):
    """How conversations become examples to train on. Manifests store it."""

    seq_len: int | None = None
    train_on: Literal["all", "last"] = "all"
    template: str = ""
    """A hash of the tokenizer's templates, and of the tokens that they are given."""
    today: date | None = None
    """For templates that write the date. It stays that of the day on which a run began."""


def template_hash(tok: Tokenizer) -> str:
    templates = core_of(tok).spec.settings.chat_templates
    parts = [sorted(templates), sorted(tok.named_tokens.items()), sorted(tok.eos_ids)]
    return xxhash.xxh3_128_hexdigest(json.dumps(parts).encode())


def writes_date(tok: Tokenizer) -> bool:
    return any("strftime_now" in source for _, source in core_of(tok).spec.settings.chat_templates)


def check_template(tok: Tokenizer) -> None:
    """Without one, every row would be a bad row."""
    if not core_of(tok).spec.settings.chat_templates:
        raise InputError(
            "this tokenizer has no chat template; name the folder of a chat model, "
            "or put a chat_template.jinja into this one's"
        )


def examples(
    piece: Piece, tok: Tokenizer, options: ChatOptions, on_error: OnError
) -> Iterator[tuple[ChatRow, Chat] | BadRow]:
    """Each conversation has something to learn and fits in a row, or else it is a bad row."""
    assert not isinstance(piece.content, Part)
    for row in piece.content.parse().conversations:
        try:
            result = row if isinstance(row, BadRow) else (row, _example(row, tok, options))
        except (InputError, InputTypeError) as error:
            result = BadRow(row.file, row.line, str(error), row.unit)
        if isinstance(result, BadRow) and on_error == "fail":
            raise FormatError(str(result))
        yield result


def _example(row: ChatRow, tok: Tokenizer, options: ChatOptions) -> Chat:
    variables: dict[str, Any] = dict(row.variables or ())
    if options.today is not None:
        variables["strftime_now"] = options.today.strftime
    if row.tools:  # Tools and calls differ from row to row, so stencils would seldom fit.
        chat = tok.chat(
            row.messages, tools=row.tools, variables=variables, train_on=options.train_on
        )
    else:
        key = repr(row.variables), options.today
        chat = (
            renderer_of(tok).stencils(key, options.train_on, variables=variables).chat(row.messages)
        )
    if options.seq_len is not None and len(chat.ids) > options.seq_len:
        raise InputError(
            f"the conversation has {len(chat.ids):,} tokens, and --seq-len is {options.seq_len:,}; "
            "raise that, or leave such rows out with --on-error skip"
        )
    if not any(chat.assistant_mask):
        raise InputError("there is nothing to learn")
    return chat
