from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

import tokenloom
from tokenloom.cli import options
from tokenloom.cli.results import write_json, write_styled
from tokenloom.cli.terminal import escape

if TYPE_CHECKING:
    from rich.text import Text

    from tokenloom.corpus.comparing import Comparison

_BAR_WIDTH = 24


def compare(
    tokenizer: options.TokenizerChoice,
    inputs: options.Inputs,
    others: Annotated[
        list[str],
        typer.Option("--with", "-w", metavar="TOKENIZER", help="Another one. May be repeated."),
    ],
    as_json: options.AsJson = False,
) -> None:
    """Count the tokens of the same files with several tokenizers.

    \b
    For example:
      tokenloom compare o200k_base --with cl100k_base --with gpt2 book.txt
    """
    from rich.console import Console

    from tokenloom.corpus import comparing

    documents = inputs.documents()
    tokenizers = {tokenizer.tokenizer: tokenizer.load()}
    for name in others:
        # The same model at two revisions is worth comparing.
        tokenizers[name + " (--with)" * (name == tokenizer.tokenizer)] = tokenloom.load(name)
    each, total = comparing.compare(tokenizers, documents)
    if as_json:
        listed = [{"file": file, **_as_json(comparison)} for file, comparison in each.items()]
        write_json({"files": listed, "total": _as_json(total)})
    else:
        sections = list(each.items()) + [("total", total)] * (len(each) != 1)
        write_styled(Console(), _chart(sections, total))


def _as_json(comparison: Comparison) -> dict[str, object]:
    counts = [
        {
            "tokenizer": name,
            "tokens": tokens,
            "unknown": comparison.unknown[name],
            "bytes_per_token": comparison.size / tokens if tokens else None,
        }
        for name, tokens in comparison.tokens.items()
    ]
    return {"bytes": comparison.size, "tokenizers": counts}


def _chart(sections: list[tuple[str, Comparison]], total: Comparison) -> Iterator[Text]:
    """In each section, the bars are in proportion to the tokens, and the shortest is green."""
    from rich.text import Text

    name_width = max(Text(escape(name)).cell_len for name in total.tokens)
    count_width = len(f"{max(total.tokens.values()):,}")
    for title, comparison in sections:
        yield Text.assemble((escape(title), "bold"), f": {comparison.size:,} bytes")
        fewest, most = min(comparison.tokens.values()), max(comparison.tokens.values())
        for name, tokens in comparison.tokens.items():
            label = Text(escape(name))
            label.align("left", name_width)
            bar = "█" * round(_BAR_WIDTH * tokens / max(most, 1))
            unknown = comparison.unknown[name]
            yield Text.assemble(
                "  ",
                label,
                (f"  {bar:<{_BAR_WIDTH}}", "green" if tokens == fewest else "blue"),
                f"  {tokens:>{count_width},} tokens",
                f"  {comparison.size / tokens:.2f} bytes a token" if tokens else "",
                (f"  {unknown:,} unknown" if unknown else "", "red"),
            )
