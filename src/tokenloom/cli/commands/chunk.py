import json
from typing import Annotated

import click

from tokenloom.cli import options
from tokenloom.cli.parameters import Option
from tokenloom.cli.terminal import escape_json, write
from tokenloom.errors import InputError


def chunk(
    tokenizer: options.TokenizerChoice,
    inputs: options.Inputs,
    max_tokens: Annotated[
        int,
        Option(min=1, metavar="N", help="The most tokens in a chunk, with any such as BOS."),
    ],
    overlap: Annotated[
        int, Option(min=0, metavar="N", help="The most tokens that neighbours share.")
    ] = 0,
) -> None:
    """Cut documents into chunks that fit, and print them as JSONL.

    Each row has the fields file, document, start, end, count and text.

    \b
    For example:
      tokenloom chunk openai-community/gpt2 book.txt --max-tokens 256
    """
    documents = inputs.documents()
    tok = tokenizer.load()
    try:
        tok.chunk("", max_tokens, overlap=overlap)
    except InputError as error:
        raise click.BadParameter(str(error)) from error
    for document in documents:
        with document.located():
            chunks = tok.chunk(document.text, max_tokens, overlap=overlap)
        for part, start, end, count in chunks:
            place = {"file": document.file, "document": document.number, "start": start, "end": end}
            row = json.dumps({**place, "count": count, "text": part}, ensure_ascii=False)
            write(escape_json(row) + "\n", flush=False)
