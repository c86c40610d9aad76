"""Arguments and options that several commands share. `count` shows how they are used."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

import click

import tokenloom
from tokenloom.cli.parameters import Argument, Option
from tokenloom.cli.terminal import say
from tokenloom.errors import InputError

if TYPE_CHECKING:
    from tokenloom.documents.reader import Document
    from tokenloom.documents.rows import BadRow, ReadOptions
    from tokenloom.documents.selection import Listing
    from tokenloom.documents.sources import Source

FILES_HELP = (
    "Files, folders, archives, globs or URLs: text, JSON, CSV, Parquet or Arrow, compressed or not."
)

AddSpecial = Annotated[
    bool,
    Option(
        "--add-special/--no-add-special", help="Add what the model expects, such as BOS or [CLS]."
    ),
]
ParseSpecial = Annotated[
    bool,
    Option(
        "--parse-special/--no-parse-special",
        help="Read special tokens in the text, such as <|endoftext|>, as their ids.",
    ),
]
OverwriteFile = Annotated[
    bool, Option("--overwrite", help="Replace a file at PATH even if it is no tokenizer.")
]
Threads = Annotated[
    int | None,
    Option(min=1, metavar="N", help="How many threads to use. By default, one a core."),
]
Encoding = Annotated[
    str | None,
    Option(metavar="NAME", help="That of files without a byte-order mark, if not UTF-8."),
]
Chat = Annotated[
    bool,
    Option("--chat", help="Read conversations (messages or ShareGPT), and use the chat template."),
]
TrainOn = Annotated[
    Literal["all", "last"],
    Option(help="With --chat, which of the assistant's messages are learnt."),
]
AsJson = Annotated[bool, Option("--json", help="Write the results as JSON.")]


@dataclass(frozen=True, kw_only=True)
class TokenizerChoice:
    tokenizer: Annotated[
        str,
        Argument(
            metavar="TOKENIZER",
            help="A tokenizer file, a model folder, a built-in name such as o200k_base, "
            "or a Hub id.",
        ),
    ]
    revision: Annotated[
        str | None, Option(metavar="NAME", help="TOKENIZER's branch, tag or commit.")
    ] = None
    subfolder: Annotated[
        str | None, Option(metavar="PATH", help="Where in TOKENIZER its files lie.")
    ] = None
    pattern: Annotated[
        str | None,
        Option(metavar="REGEX", help="The split pattern, if TOKENIZER is unknown ranks."),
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
        Argument(
            metavar="FILE",
            help=f"{FILES_HELP} Without any, or with -, standard input.",
        ),
    ] = None
    input_format: Annotated[
        Literal["text", "jsonl", "csv", "quoted-tsv", "unquoted-tsv", "parquet"] | None,
        Option(help="How to read the files. By default their endings and content decide."),
    ] = None
    field: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The field of a table that holds the document, such as body or doc.body.  "
            "[default: text]",
        ),
    ] = None
    split: Annotated[
        str | None,
        Option(metavar="NAME", help="A data set's split, such as train, train+test or all."),
    ] = None
    exclude: Annotated[
        list[str] | None,
        Option(
            metavar="GLOB", help="What to leave out of folders, as in .gitignore. May be repeated."
        ),
    ] = None
    lines: Annotated[
        bool,
        Option("--lines", help="Take each line of a text file as a document of its own."),
    ] = False
    encoding: Encoding = None
    on_error: Annotated[
        Literal["fail", "skip"], Option(help="Stop at a broken row, or skip and report it.")
    ] = "fail"

    def find(
        self,
        *,
        for_training: bool = False,
        chat: bool = False,
        is_output: Callable[[str], bool] | None = None,
    ) -> tuple["Listing", "ReadOptions"]:
        """Call this before loading a tokenizer, so that a mistyped name is reported at once."""
        from msgspec.structs import replace

        from tokenloom.documents.listing import list_inputs
        from tokenloom.documents.selection import Selection

        reading = read_options(
            input_format=self.input_format,
            field="text" if self.field is None else self.field,
            lines=self.lines,
            encoding=self.encoding,
            on_error=self.on_error,
            chat=chat,
        )
        selection = Selection(self.split, tuple(self.exclude or ()), needs_split=for_training)
        listing = list_inputs(self.files or ["-"], reading, selection, is_output)
        if self.field is not None and self.input_format is None:
            reading = replace(reading, input_format=_format_with_fields(listing.sources))
        report_choice(listing)
        return listing, reading

    def documents(self) -> Iterator["Document"]:
        from tokenloom.documents.reader import iter_documents

        listing, reading = self.find()
        return iter_documents(listing.sources, reading, report_skipped)


def check_chat(chat: bool, train_on: str, *, has_text_options: bool) -> None:
    if chat and has_text_options:
        raise click.BadParameter(
            "--text, --no-add-special and --no-parse-special do not apply", param_hint="--chat"
        )
    if train_on != "all" and not chat:
        raise click.BadParameter("it needs --chat", param_hint="--train-on")


def read_options(**given: Any) -> "ReadOptions":
    from tokenloom.documents.rows import ReadOptions

    try:
        return ReadOptions(**given)
    except InputError as error:
        raise click.BadParameter(str(error)) from error


def _format_with_fields(sources: list["Source"]) -> Literal["jsonl"] | None:
    """Text has no fields, so `--field` must not be lost on files that would be read as text."""
    if all(source.is_pipe for source in sources):
        return "jsonl"
    if all(source.is_text or source.is_pipe for source in sources):
        raise click.BadParameter(
            "no file is a table with this field; say what the files are with --input-format",
            param_hint="--field",
        )
    return None


def report_choice(listing: "Listing") -> None:
    for line in listing.describe():
        say(f"tokenloom: {line}")


def report_skipped(row: "BadRow") -> None:
    say(f"tokenloom: skipped {row}")
