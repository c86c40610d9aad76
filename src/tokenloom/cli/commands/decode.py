import json
import sys
from collections.abc import Iterable, Iterator
from typing import Annotated, Literal

from tokenloom.cli import options
from tokenloom.cli.parameters import Argument, Option
from tokenloom.cli.terminal import escape, escape_json, write

Output = Literal["lines", "raw", "jsonl"]


def decode(
    tokenizer: options.TokenizerChoice,
    files: Annotated[
        list[str] | None,
        Argument(
            metavar="FILE",
            help="Files with a line or list of ids for each document. Without any, standard input.",
        ),
    ] = None,
    output: Annotated[
        Output,
        Option(
            "--output-format",
            help="lines: add a newline to a document that lacks one. raw: add nothing. "
            'jsonl: one {"text": ...} for each document.',
        ),
    ] = "lines",
    skip_special: Annotated[
        bool, Option("--skip-special", help="Leave out special tokens.")
    ] = False,
    skip_invalid: Annotated[
        bool, Option("--skip-invalid", help="Leave out ids that have no token, such as -100.")
    ] = False,
    encoding: options.Encoding = None,
) -> None:
    """Print the text of each line or list of ids.

    On a terminal, control characters are shown as escapes.

    \b
    For example:
      echo 15496 995 | tokenloom decode openai-community/gpt2
    """
    from tokenloom.corpus.id_lines import decode_lines
    from tokenloom.documents.listing import list_inputs
    from tokenloom.documents.selection import Selection

    reading = options.read_options(input_format="text", encoding=encoding)
    listing = list_inputs(files or ["-"], reading, Selection())
    options.report_choice(listing)
    tok = tokenizer.load()
    on_terminal = sys.stdout.isatty()
    for source in listing.sources:
        decoded = decode_lines(
            tok, source, encoding, skip_special=skip_special, skip_invalid=skip_invalid
        )
        for text in _laid_out(decoded, output):
            write(escape(text, keep_lines=True) if on_terminal else text, flush=on_terminal)


def _laid_out(stretches: Iterable[tuple[str, bool, bool]], output: Output) -> Iterator[str]:
    ending = ""
    for text, first, last in stretches:
        ending = text[-1:] or ("" if first else ending)
        if output == "jsonl":
            quoted = escape_json(json.dumps(text, ensure_ascii=False)[1:-1])
            yield ('{"text": "' if first else "") + quoted + ('"}\n' if last else "")
        elif output == "lines" and last and ending != "\n":
            yield text + "\n"
        else:
            yield text
