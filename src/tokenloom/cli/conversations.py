"""`count --chat` and `show --chat`, with which people look at conversations before they train."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from datetime import date
from itertools import accumulate, groupby
from typing import Literal

from tokenloom._util import display
from tokenloom.chat import Chat
from tokenloom.cli import options
from tokenloom.cli.results import write_json, write_styled
from tokenloom.cli.terminal import escape, say, write
from tokenloom.corpus.conversations import ChatOptions, check_template, examples
from tokenloom.corpus.pieces import iter_pieces
from tokenloom.documents.reader import FileReader
from tokenloom.documents.rows import BadRow, ChatRow, ReadOptions
from tokenloom.documents.sources import STANDARD_INPUT, Source
from tokenloom.tokenizer import Tokenizer

TrainOn = Literal["all", "last"]


def count_conversations(
    tokenizer: options.TokenizerChoice, inputs: options.Inputs, train_on: TrainOn, *, sort: bool
) -> None:
    """The usual lines go to standard output, and what decides on --seq-len to standard error."""
    listing, reading = inputs.find(chat=True)
    tok, sources = tokenizer.load(), listing.sources
    lengths: Counter[int] = Counter()
    counts, learnt = [], 0
    for source in sources:
        tokens = 0
        for _, chat in _chats(tok, source, reading, train_on):
            lengths[len(chat.ids)] += 1
            tokens += len(chat.ids)
            learnt += sum(chat.assistant_mask)
        is_alone = source.name == STANDARD_INPUT and len(sources) == 1
        counts.append((tokens, "" if is_alone else f" {escape(source.name)}"))
    total = sum(tokens for tokens, _ in counts)
    if sort:
        counts.sort(key=lambda each: -each[0])
    for tokens, label in counts + [(total, " total")] * (len(sources) > 1):
        write(f"{tokens:>{len(str(total))}}{label}\n")
    if lengths:
        say(f"tokenloom: {_describe_tokens(total, learnt)}; {_describe_lengths(lengths)}")


def show_conversations(
    tokenizer: options.TokenizerChoice,
    inputs: options.Inputs,
    train_on: TrainOn,
    page_start: str | None,
    as_json: bool,
) -> None:
    """With `page_start` it writes HTML. What is learnt is in colour, or else between brackets."""
    from rich.console import Console
    from rich.text import Text

    listing, reading = inputs.find(chat=True)
    tok, console = tokenizer.load(), Console()
    has_colour = console.color_system and not console.no_color
    write(page_start or "")
    for source in listing.sources:
        for row, chat in _chats(tok, source, reading, train_on):
            counts = _describe_tokens(len(chat.ids), sum(chat.assistant_mask))
            if as_json:
                write_json({"text": chat.text, "input_ids": chat.ids, "labels": chat.labels})
            elif page_start:
                write(f"{chat._repr_html_()}\n<p>{row.unit} {row.line}: {counts}</p>\n")
            else:
                spans = chat._spans() if has_colour else _bracketed(chat._spans())
                caption = Text(f"{escape(row.file)}, {row.unit} {row.line}: {counts}", "dim")
                write_styled(console, [*display.styled(spans).split(), caption])


def _chats(
    tok: Tokenizer, source: Source, reading: ReadOptions, train_on: TrainOn
) -> Iterator[tuple[ChatRow, Chat]]:
    """Those of a file, as `pack` would take them."""
    check_template(tok)
    how = ChatOptions(train_on=train_on, today=date.today())
    for piece in iter_pieces(tok, FileReader(source, reading)):
        for result in examples(piece, tok, how, reading.on_error):
            if isinstance(result, BadRow):
                options.report_skipped(result)
            else:
                yield result


def _bracketed(spans: list[display.Span]) -> Iterator[display.Span]:
    for is_masked, run in groupby(spans, lambda span: span.faint):
        text = "".join(span.text for span in run)
        yield display.Span(text if is_masked else f"⟦{text}⟧")


def _describe_tokens(tokens: int, learnt: int) -> str:
    return f"{tokens:,} tokens, {learnt:,} learnt ({learnt / tokens:.1%})"


def _describe_lengths(lengths: Counter[int]) -> str:
    """`lengths` says how many conversations have each number of tokens."""
    ordered = sorted(lengths)
    ranks = list(accumulate(lengths[length] for length in ordered))
    median, most = (ordered[bisect_left(ranks, share * ranks[-1])] for share in (0.5, 0.99))
    return (
        f"{ranks[-1]:,} conversation{'s' * (ranks[-1] > 1)}: half have up to {median:,} tokens, "
        f"99% up to {most:,}, and the longest {ordered[-1]:,}"
    )
