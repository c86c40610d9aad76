from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import click

from tokenloom.cli import options
from tokenloom.cli.late_bar import LateBar
from tokenloom.cli.parameters import Option
from tokenloom.cli.terminal import escape, write

if TYPE_CHECKING:
    from tokenloom.corpus.counting import Counted
    from tokenloom.documents.rows import BadRow


def count(
    tokenizer: options.TokenizerChoice,
    inputs: options.Inputs,
    text: Annotated[
        str | None, Option("--text", "-t", help="Count this text, and read no file.")
    ] = None,
    sort: Annotated[
        bool, Option("--sort", help="List the files by their tokens, the largest first.")
    ] = False,
    chat: options.Chat = False,
    train_on: options.TrainOn = "all",
    add_special: options.AddSpecial = True,
    parse_special: options.ParseSpecial = True,
    threads: options.Threads = None,
) -> None:
    """Count the tokens of each file, and their total.

    Files may be of any size.

    \b
    For example:
      tokenloom count openai-community/gpt2 book.txt
      tokenloom count openai-community/gpt2 . --sort --exclude '*.lock'
    """
    from tokenloom.corpus.counting import count_tokens
    from tokenloom.documents.sources import STANDARD_INPUT

    is_plain = text is None and add_special and parse_special
    options.check_chat(chat, train_on, has_text_options=not is_plain)
    if chat:
        from tokenloom.cli.conversations import count_conversations

        count_conversations(tokenizer, inputs, train_on, sort=sort)
        return
    if text is not None:
        if inputs.files:
            raise click.BadParameter("give files or --text, not both")
        tok = tokenizer.load()
        write(f"{tok.count(text, add_special=add_special, parse_special=parse_special)}\n")
        return

    listing, reading = inputs.find()
    sources = listing.sources
    tok = tokenizer.load()
    # As in wc, the files' size sets the width, so that a line need not wait for the last file.
    width = len(str(sum(source.size or 0 for source in sources))) if len(sources) > 1 else 0
    on_terminal = sys.stdout.isatty()
    total = 0
    with LateBar(sources) as bar:

        def on_skip(row: BadRow) -> None:
            bar.make_way()
            options.report_skipped(row)

        steps = count_tokens(
            tok,
            sources,
            reading,
            add_special=add_special,
            parse_special=parse_special,
            threads=threads,
            on_skip=on_skip,
        )
        counts = _by_file(steps, bar)
        for name, tokens in sorted(counts, key=lambda each: -each[1]) if sort else counts:
            if on_terminal:
                bar.make_way()
            label = "" if name == STANDARD_INPUT and len(sources) == 1 else f" {escape(name)}"
            write(f"{tokens:>{width}}{label}\n")
            total += tokens
    if len(sources) > 1:
        write(f"{total:>{width}} total\n")


def _by_file(steps: Iterator[Counted], bar: LateBar) -> Iterator[tuple[str, int]]:
    total = before = 0
    for tokens, bytes_done, ended in steps:
        total += tokens
        bar.report(bytes_done, total)
        if ended:
            yield ended.name, total - before
            before = total
