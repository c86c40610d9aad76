from pathlib import Path
from typing import Annotated, Literal

from tokenloom.cli import options
from tokenloom.cli.parameters import Option
from tokenloom.cli.results import report


def convert(
    tokenizer: options.TokenizerChoice,
    out: Annotated[
        Path,
        Option(
            "--out", "-o", metavar="PATH", help="A folder, or a .json, .tiktoken or .model file."
        ),
    ],
    format: Annotated[
        Literal["huggingface", "tiktoken", "sentencepiece"] | None,
        Option(help="What to write. By default the ending of PATH decides."),
    ] = None,
    allow_inexact: Annotated[
        bool, Option("--allow-inexact", help="Write it even if some ids would change.")
    ] = False,
    overwrite: options.OverwriteFile = False,
) -> None:
    """Save a tokenizer as a folder, tokenizer.json, tiktoken ranks or a SentencePiece model.

    \b
    For example:
      tokenloom convert cl100k_base --out cl100k.json
    """
    tokenizer.load().save(out, format=format, allow_inexact=allow_inexact, overwrite=overwrite)
    report({"saved to": str(out)})
