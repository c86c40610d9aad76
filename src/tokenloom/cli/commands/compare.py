from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Any

import click

import tokenloom
from tokenloom.cli import options
from tokenloom.cli.parameters import Option
from tokenloom.cli.results import write_json, write_styled
from tokenloom.cli.terminal import escape

if TYPE_CHECKING:
    from rich.text import Text

    from tokenloom.corpus.comparing import Comparison
    from tokenloom.documents.reader import Document

Figures = dict[str, Any]
"""Of one file, one group or the total, as `--json` writes them."""

_BAR_WIDTH = 24


def compare(
    tokenizer: options.TokenizerChoice,
    inputs: options.Inputs,
    others: Annotated[
        list[str] | None,
        Option("--with", "-w", metavar="TOKENIZER", help="Another one. May be repeated."),
    ] = None,
    by: Annotated[
        str | None,
        Option(metavar="FIELD", help="Give a row for each value of a field, such as lang."),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Count the tokens of the same files with several tokenizers.

    \b
    For example:
      tokenloom compare o200k_base --with cl100k_base --with gpt2 book.txt
    """
    from rich.console import Console

    from tokenloom.corpus import comparing

    if not others and by is None:
        raise click.BadParameter("give another tokenizer with --with, or a field with --by")
    documents = _grouped(inputs, by)
    tokenizers = {tokenizer.tokenizer: tokenizer.load()}
    for name in others or ():
        # The same model at two revisions is worth comparing.
        tokenizers[name + " (--with)" * (name == tokenizer.tokenizer)] = tokenloom.load(name)
    sizes = {name: len(tok.vocab) for name, tok in tokenizers.items()}
    counted, all_counted = comparing.compare(tokenizers, documents)
    each = {group: _figures(comparison, sizes) for group, comparison in counted.items()}
    total = _figures(all_counted, sizes)
    if by is not None:
        each = _with_best_group(dict(sorted(each.items())))
    if as_json:
        key, label = ("files", "file") if by is None else ("groups", "group")
        listed = [{label: group, **figures} for group, figures in each.items()]
        write_json({key: listed, "total": total})
    elif by is None:
        write_styled(Console(), _by_file([*each.items()] + [("total", total)] * (len(each) != 1)))
    else:
        write_styled(Console(), _by_group(each, total))


def _grouped(inputs: options.Inputs, by: str | None) -> Iterator[tuple[str, Document]]:
    from dataclasses import replace

    from tokenloom.corpus.comparing import grouped_by_value
    from tokenloom.documents.labels import iter_labelled

    if by is None:
        return ((document.file, document) for document in inputs.documents())
    # With a field, standard input is read as JSONL.
    is_piped = inputs.files in (None, [], ["-"])
    listing, reading = replace(inputs, field=inputs.field or ("text" if is_piped else None)).find()
    return grouped_by_value(iter_labelled(listing.sources, reading, by, options.report_skipped), by)


def _figures(comparison: Comparison, sizes: Mapping[str, int]) -> Figures:
    fewest = min(comparison.tokens.values())
    rows = [
        {
            "tokenizer": name,
            "tokens": tokens,
            "unknown": comparison.unknown[name],
            "bytes_per_token": _ratio(comparison.size, tokens),
            "tokens_per_word": _ratio(tokens, comparison.words),
            "vocabulary_used": _ratio(len(comparison.used[name]), sizes[name]),
            "ratio_to_best": _ratio(tokens, fewest),
        }
        for name, tokens in comparison.tokens.items()
    ]
    return {"bytes": comparison.size, "words": comparison.words, "tokenizers": rows}


def _with_best_group(each: dict[str, Figures]) -> dict[str, Figures]:
    """Groups hold different amounts of text, so they are compared by their tokens for each byte."""
    for rows in zip(*(figures["tokenizers"] for figures in each.values()), strict=True):
        best = max(row["bytes_per_token"] or 0 for row in rows)
        for row in rows:
            row["ratio_to_best_group"] = _ratio(best, row["bytes_per_token"])
    return each


def _ratio(part: float, whole: float | None) -> float | None:
    return part / whole if whole else None


def _by_file(sections: list[tuple[str, Figures]]) -> Iterator[Text]:
    """In each section, the bars are in proportion to the tokens, and the shortest is green."""
    from rich.text import Text

    for title, figures in sections:
        yield Text.assemble((escape(title), "bold"), f": {figures['bytes']:,} bytes")
        rows = figures["tokenizers"]
        counts = [row["tokens"] for row in rows]
        yield from _aligned(
            [
                [Text(escape(row["tokenizer"])), _bar(row["tokens"], counts), *_cells(row)]
                for row in rows
            ]
        )


def _by_group(each: dict[str, Figures], total: Figures) -> Iterator[Text]:
    """A section for each tokenizer, and in it a row for each group."""
    from rich.text import Text

    several = len(total["tokenizers"]) > 1
    for at, overall in enumerate(total["tokenizers"]):
        yield Text(escape(overall["tokenizer"]), "bold")
        rows = [(group, figures["tokenizers"][at]) for group, figures in each.items()]
        table = []
        for group, row in [*rows, ("total", overall)]:
            *counts, unknown = _cells(row)
            ratios = [_cell(row.get("ratio_to_best_group"), "{:.2f}x the best row")]
            ratios += [_cell(row["ratio_to_best"], "{:.2f}x the best tokenizer")] * several
            table.append([Text(escape(group)), *counts, *ratios, unknown])
        yield from _aligned(table)


def _bar(count: int, counts: list[int]) -> Text:
    from rich.text import Text

    bar = "█" * round(_BAR_WIDTH * count / max(*counts, 1))
    return Text(bar.ljust(_BAR_WIDTH), "green" if count == min(counts) else "blue")


def _cells(row: Figures) -> list[Text]:
    return [
        _cell(row["tokens"], "{:,} tokens"),
        _cell(row["bytes_per_token"], "{:.2f} bytes a token"),
        _cell(row["tokens_per_word"], "{:.2f} tokens a word"),
        _cell(row["vocabulary_used"], "{:.1%} used"),
        _cell(row["unknown"] or None, "{:,} unknown", "red"),
    ]


def _cell(value: float | None, form: str, style: str = "") -> Text:
    from rich.text import Text

    return Text("" if value is None else form.format(value), style)


def _aligned(table: list[list[Text]]) -> Iterator[Text]:
    """Names go to the left of their column, and figures to the right."""
    from rich.text import Text

    for at, column in enumerate(zip(*table, strict=True)):
        width = max(cell.cell_len for cell in column)
        for cell in column:
            cell.align("right" if at else "left", width)
    for row in table:
        line = Text("  ").join([Text(), *row])
        line.rstrip()
        yield line
