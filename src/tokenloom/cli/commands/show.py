from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated

import click

from tokenloom._util import display
from tokenloom.cli import options
from tokenloom.cli.parameters import Option
from tokenloom.cli.results import write_json, write_styled
from tokenloom.cli.terminal import write
from tokenloom.tokens import Tokens

if TYPE_CHECKING:
    from rich.text import Text

_PAGE_START = '<!DOCTYPE html>\n<meta charset="utf-8">\n<title>Tokens</title>\n'


def show(
    tokenizer: options.TokenizerChoice,
    inputs: options.Inputs,
    text: Annotated[
        str | None, Option("--text", "-t", help="Show this text, and read no file.")
    ] = None,
    ids: Annotated[bool, Option("--ids/--no-ids", help="Put each id under its token.")] = True,
    html: Annotated[bool, Option("--html", help="Write a web page.")] = False,
    as_json: options.AsJson = False,
    chat: options.Chat = False,
    train_on: options.TrainOn = "all",
    add_special: options.AddSpecial = True,
    parse_special: options.ParseSpecial = True,
) -> None:
    """Show the tokens of a text in colour, with their ids.

    \b
    For example:
      tokenloom show openai-community/gpt2 --text "Hello world"
    """
    from tokenloom.documents.reader import Document

    if html and as_json:
        raise click.BadParameter("give --html or --json, not both")
    if inputs.files and text is not None:
        raise click.BadParameter("give files or --text, not both")
    is_plain = text is None and add_special and parse_special
    options.check_chat(chat, train_on, has_text_options=not is_plain)
    if chat:
        from tokenloom.cli.conversations import show_conversations

        show_conversations(tokenizer, inputs, train_on, _PAGE_START if html else None, as_json)
        return
    documents = inputs.documents() if text is None else [Document("--text", 0, text)]
    tok = tokenizer.load()

    def tokenize(document: Document) -> Tokens:
        with document.located():
            return tok.tokenize(document.text, add_special=add_special, parse_special=parse_special)

    results = map(tokenize, documents)
    if as_json:
        for tokens in results:
            write_json({"tokens": [token._asdict() for token in tokens]})
    elif html:
        _write_page(results)
    else:
        _write_coloured(results, ids)


def _write_page(results: Iterable[Tokens]) -> None:
    write(_PAGE_START)
    for tokens in results:
        write(f"{display.html(tokens._spans())}\n<p>{_total(tokens)}</p>\n")


def _write_coloured(results: Iterable[Tokens], ids: bool) -> None:
    from rich.console import Console
    from rich.text import Text

    console = Console()
    for tokens in results:
        lines = _over_ids(tokens, console.width) if ids else display.styled(tokens._spans()).split()
        write_styled(console, lines)
        write_styled(console, [Text(_total(tokens), "dim")])


def _total(tokens: Tokens) -> str:
    return f"{len(tokens):,} token{'' if len(tokens) == 1 else 's'}"


def _over_ids(tokens: Tokens, width: int) -> Iterator[Text]:
    """Pairs of lines. Tokens stand apart, so that they can be told apart without colour too."""
    from rich.text import Text

    above, below = Text(), ""
    line_ended = False
    for token, cell in zip(tokens, display.styled_apart(tokens._spans()), strict=True):
        column = max(above.cell_len, len(below)) + bool(below)
        if below and (line_ended or column + max(cell.cell_len, len(str(token.id))) > width):
            yield from (above, Text(below, "dim"))
            above, below, column = Text(), "", 0
        line_ended = "\n" in cell.plain
        above.pad_right(column - above.cell_len)
        above.append_text(Text().join(cell.split()) if line_ended else cell)
        below = below.ljust(column) + str(token.id)
    if below:
        yield from (above, Text(below, "dim"))
