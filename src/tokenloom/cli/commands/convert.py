from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

import tokenloom
from tokenloom.cli import options
from tokenloom.cli.results import report


class Format(str, Enum):
    huggingface = "huggingface"
    tiktoken = "tiktoken"


def convert(
    tokenizer: options.TokenizerName,
    out: Annotated[
        Path,
        typer.Option(
            "--out", "-o", metavar="PATH", help="A folder, or a file: NAME.json or NAME.tiktoken."
        ),
    ],
    format: Annotated[
        Format | None, typer.Option(help="What to write. By default the ending of PATH decides.")
    ] = None,
    allow_inexact: Annotated[
        bool, typer.Option("--allow-inexact", help="Write it even if some ids would change.")
    ] = False,
    pattern: Annotated[
        str | None,
        typer.Option(metavar="REGEX", help="The split pattern, for ranks that are not known ones."),
    ] = None,
) -> None:
    """Write a tokenizer as a model folder, a tokenizer.json or tiktoken ranks.

    For example: tokenloom convert cl100k_base --out cl100k.json
    """
    tok = tokenloom.load(tokenizer, pattern=pattern)
    tok.save(out, format=format.value if format else None, allow_inexact=allow_inexact)
    report({"saved to": str(out)})
