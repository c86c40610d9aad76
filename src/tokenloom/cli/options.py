"""Arguments and options that several commands share. `count` shows how they are used."""

from __future__ import annotations

from enum import Enum
from typing import TYPE_CHECKING, Annotated

import typer

from tokenloom.cli.terminal import say
from tokenloom.errors import InputError

if TYPE_CHECKING:
    from tokenloom.corpus.readers.rows import BadRow, ReadOptions


class FileKind(str, Enum):
    text = "text"
    jsonl = "jsonl"
    csv = "csv"
    parquet = "parquet"


class ErrorAction(str, Enum):
    fail = "fail"
    skip = "skip"


TokenizerName = Annotated[
    str,
    typer.Argument(
        metavar="TOKENIZER",
        help="A tokenizer file, a model folder, a built-in name such as o200k_base, or a Hub id.",
    ),
]
Files = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[FILE]...",
        show_default=False,
        help="Files, folders, globs or URLs: text, JSONL, CSV or Parquet; plain, gzip or zstd. "
        "Without any, or with -, standard input.",
    ),
]
InputFormat = Annotated[
    FileKind | None,
    typer.Option("--input-format", help="How to read the files. By default their endings decide."),
]
Field = Annotated[
    str | None,
    typer.Option(
        "--field",
        metavar="NAME",
        help="The field of JSONL, CSV or Parquet that holds the document.  [default: text]",
    ),
]
Lines = Annotated[
    bool, typer.Option("--lines", help="Take each line of a text file as a document of its own.")
]
Encoding = Annotated[
    str | None,
    typer.Option(
        "--encoding", metavar="NAME", help="The files' encoding, if neither UTF-8 nor UTF-16."
    ),
]
OnError = Annotated[
    ErrorAction, typer.Option("--on-error", help="Stop at a broken row, or skip and report it.")
]
AddSpecial = Annotated[
    bool,
    typer.Option(
        "--add-special/--no-add-special", help="Add what the model expects, such as BOS or [CLS]."
    ),
]
ParseSpecial = Annotated[
    bool,
    typer.Option(
        "--parse-special/--no-parse-special",
        help="Read special tokens in the text, such as <|endoftext|>, as their ids.",
    ),
]
Threads = Annotated[
    int | None,
    typer.Option(
        "--threads", min=1, metavar="N", help="How many threads to use. By default, one a core."
    ),
]


def read_options(
    files: list[str] | None,
    input_format: FileKind | None,
    field: str | None,
    lines: bool,
    encoding: str | None,
    on_error: ErrorAction,
) -> tuple[list[str], ReadOptions]:
    """What to read and how, from the options above."""
    from tokenloom.corpus.readers.rows import ReadOptions

    files = files or ["-"]
    # Standard input has no ending to go by, and plain text has no fields.
    if files == ["-"] and field is not None and input_format is None:
        input_format = FileKind.jsonl
    try:
        return files, ReadOptions(
            input_format=input_format.value if input_format else None,
            field="text" if field is None else field,
            lines=lines,
            encoding=encoding,
            on_error=on_error.value,
        )
    except InputError as error:
        raise typer.BadParameter(str(error)) from error


def report_skipped(row: BadRow) -> None:
    say(f"tokenloom: skipped {row}")
