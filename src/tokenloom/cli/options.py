"""Arguments and options that several commands share. `count` shows how they are used."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import tokenloom
from tokenloom.cli.terminal import say
from tokenloom.errors import InputError

if TYPE_CHECKING:
    from tokenloom.documents.documents import Document
    from tokenloom.documents.rows import BadRow, ReadOptions
    from tokenloom.documents.sources import Source

FILES_HELP = "Files, folders, globs or URLs: text, JSONL, CSV or Parquet, compressed or not."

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
OverwriteFile = Annotated[
    bool, typer.Option("--overwrite", help="Replace a file at PATH even if it is no tokenizer.")
]
Threads = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="How many threads to use. By default, one a core."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Write the results as JSON.")]


@dataclass(frozen=True, kw_only=True)
class TokenizerChoice:
    tokenizer: Annotated[
        str,
        typer.Argument(
            metavar="TOKENIZER",
            help="A tokenizer file, a model folder, a built-in name such as o200k_base, "
            "or a Hub id.",
        ),
    ]
    revision: Annotated[
        str | None, typer.Option(metavar="NAME", help="TOKENIZER's branch, tag or commit.")
    ] = None
    subfolder: Annotated[
        str | None, typer.Option(metavar="PATH", help="Where in TOKENIZER its files lie.")
    ] = None
    pattern: Annotated[
        str | None,
        typer.Option(metavar="REGEX", help="The split pattern, if TOKENIZER is unknown ranks."),
    ] = None

    def load(self) -> tokenloom.Tokenizer:
        return tokenloom.load(
            self.tokenizer, revision=self.revision, subfolder=self.subfolder, pattern=self.pattern
        )


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """Which documents to read, and how."""

    files: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="FILE",
            show_default=False,
            help=f"{FILES_HELP} Without any, or with -, standard input.",
        ),
    ] = None
    input_format: Annotated[
        Literal["text", "jsonl", "csv", "parquet"] | None,
        typer.Option(help="How to read the files. By default their endings decide."),
    ] = None
    field: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The field of JSONL, CSV or Parquet that holds the document.  [default: text]",
        ),
    ] = None
    lines: Annotated[
        bool,
        typer.Option("--lines", help="Take each line of a text file as a document of its own."),
    ] = False
    encoding: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The files' encoding, if neither UTF-8 nor UTF-16."),
    ] = None
    on_error: Annotated[
        Literal["fail", "skip"], typer.Option(help="Stop at a broken row, or skip and report it.")
    ] = "fail"

    def find(self) -> tuple[list["Source"], "ReadOptions"]:
        """Call this before loading a tokenizer, so that a mistyped name is reported at once."""
        from tokenloom.documents.rows import ReadOptions
        from tokenloom.documents.sources import find_sources

        sources = find_sources(self.files or ["-"])
        input_format = self.input_format or self._format_with_fields(sources)
        try:
            return sources, ReadOptions(
                input_format=input_format,
                field="text" if self.field is None else self.field,
                lines=self.lines,
                encoding=self.encoding,
                on_error=self.on_error,
            )
        except InputError as error:
            raise typer.BadParameter(str(error)) from error

    def documents(self) -> Iterator["Document"]:
        from tokenloom.documents.documents import iter_documents

        return iter_documents(*self.find(), report_skipped)

    def _format_with_fields(self, sources: list["Source"]) -> Literal["jsonl"] | None:
        """Text has no fields, so `--field` must not be lost on files that would be read as text."""
        from tokenloom.documents.documents import format_by_ending

        if self.field is None or any(format_by_ending(each.name) != "text" for each in sources):
            return None
        if all(source.is_pipe for source in sources):
            return "jsonl"
        raise typer.BadParameter(
            "no file has the ending of JSONL, CSV or Parquet; say which it is with --input-format",
            param_hint="--field",
        )


def report_skipped(row: "BadRow") -> None:
    say(f"tokenloom: skipped {row}")
