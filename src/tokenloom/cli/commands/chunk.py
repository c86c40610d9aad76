import json
from typing import Annotated

import typer

import tokenloom
from tokenloom.cli import options as shared
from tokenloom.cli.terminal import escape_json, write
from tokenloom.errors import InputError


def chunk(
    tokenizer: shared.TokenizerName,
    files: shared.Files = None,
    *,
    max_tokens: Annotated[
        int,
        typer.Option(min=1, metavar="N", help="The most tokens in a chunk, with any such as BOS."),
    ],
    overlap: Annotated[
        int, typer.Option(min=0, metavar="N", help="The most tokens that neighbours share.")
    ] = 0,
    input_format: shared.InputFormat = None,
    field: shared.Field = None,
    lines: shared.Lines = False,
    encoding: shared.Encoding = None,
    on_error: shared.OnError = shared.ErrorAction.fail,
) -> None:
    """Cut documents into chunks that fit, and print them as JSONL.

    Each row has the fields file, document, start, end, count and text.
    For example: tokenloom chunk openai-community/gpt2 book.txt --max-tokens 256
    """
    from tokenloom.corpus.documents import iter_documents

    files, options = shared.read_options(files, input_format, field, lines, encoding, on_error)
    tok = tokenloom.load(tokenizer)
    try:
        tok.chunk("", max_tokens, overlap=overlap)
    except InputError as error:
        raise typer.BadParameter(str(error)) from error
    for file, number, text in iter_documents(files, options, shared.report_skipped):
        try:
            chunks = tok.chunk(text, max_tokens, overlap=overlap)
        except InputError as error:
            raise InputError(f"{file}, document {number}: {error}") from error
        for part, start, end, count in chunks:
            place = {"file": file, "document": number, "start": start, "end": end}
            row = json.dumps({**place, "count": count, "text": part}, ensure_ascii=False)
            write(escape_json(row) + "\n", flush=False)
