import re
import sys
from contextlib import ExitStack
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Annotated, Literal

import click

from tokenloom.cli import options
from tokenloom.cli.parameters import Argument, Option
from tokenloom.cli.results import report
from tokenloom.cli.summary import summarize
from tokenloom.cli.terminal import say, warnings_as_lines

_MULTIPLES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}
_BYTES_FOR_A_PROCESS = 1 << 23
"""Rendering fewer bytes of conversations takes little longer than starting a process."""


@dataclass(frozen=True, kw_only=True)
class _Files(options.Inputs):
    """Standard input will not do: it cannot be read again to resume."""

    files: Annotated[list[str], Argument(metavar="FILE", help=options.FILES_HELP)] = field()


def pack(
    tokenizer: options.TokenizerChoice,
    inputs: _Files,
    out: Annotated[
        str, Option("--out", "-o", metavar="DIR", help="Where to write: a folder or a URL.")
    ],
    format: Annotated[
        Literal["megatron", "llmc", "nanogpt", "parquet"] | None,
        Option(help="The layout of the shards.  [default: megatron, or parquet with --chat]"),
    ] = None,
    chat: options.Chat = False,
    seq_len: Annotated[
        int | None,
        Option(min=1, metavar="TOKENS", help="With --chat, the length of the rows to fill."),
    ] = None,
    train_on: options.TrainOn = "all",
    shard_size: Annotated[
        str | None,
        Option(
            metavar="TOKENS",
            help="Tokens in a shard, such as 500k, 100M or 1B. The default depends on the format.",
        ),
    ] = None,
    validation: Annotated[
        float, Option(metavar="SHARE", help="The share of documents to hold out: 0.01 is 1%.")
    ] = 0.0,
    shuffle: Annotated[
        bool, Option("--shuffle", help="Put the documents of all inputs in a random order.")
    ] = False,
    seed: Annotated[int, Option(min=0, metavar="N", help="Decides that order.")] = 0,
    separator: Annotated[
        str | None,
        Option(
            metavar="TOKEN",
            help="The token, or id, that goes with each document. By default, end of text.",
        ),
    ] = None,
    add_bos: Annotated[
        bool | None,
        Option(
            "--add-bos/--no-add-bos",
            help="Start each document with BOS. By default, with what the tokenizer puts first.",
        ),
    ] = None,
    overwrite: Annotated[
        bool,
        Option(
            "--overwrite",
            help="Replace a different run in DIR, once this one is complete.",
        ),
    ] = False,
    workers: Annotated[
        int | None,
        Option(
            "--workers",
            "--threads",
            min=1,
            metavar="N",
            help="Tasks to run at once. By default one a core, up to 8, or as many as Dask takes.",
        ),
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run the tasks on this Dask scheduler.")
    ] = None,
    progress: Annotated[
        bool | None,
        Option(
            "--progress/--no-progress",
            help="Show a progress bar. By default, only on a terminal.",
        ),
    ] = None,
) -> None:
    """Tokenize a corpus into training shards.

    If it is stopped at any moment, the same command resumes and gives the same bytes.

    \b
    For example:
      tokenloom pack openai-community/gpt2 corpus/ --out shards --format llmc
      tokenloom pack Qwen/Qwen3-0.6B sft.jsonl --chat --seq-len 4096 --out data
    """
    from tokenloom.config import default_threads
    from tokenloom.corpus import packing
    from tokenloom.corpus.cluster import dask_executor
    from tokenloom.corpus.processes import process_pool
    from tokenloom.corpus.shards.folder import Folder
    from tokenloom.corpus.storage import storage_path

    tokens_in_shard = None if shard_size is None else _token_count(shard_size)
    if not 0 <= validation < 1:
        raise click.BadParameter("must be at least 0 and below 1", param_hint="--validation")
    folder = storage_path(out)
    own_files = Folder(folder).own_files()
    listing, reading = inputs.find(for_training=True, chat=chat, is_output=own_files)
    tok = tokenizer.load()
    with warnings_as_lines(), ExitStack() as stack:
        executor = None
        if scheduler is not None:
            executor, threads = stack.enter_context(dask_executor(scheduler))
            if not threads:
                say(f"tokenloom: waiting for a worker to join {scheduler}")
        elif chat:  # Templates hold the GIL, so threads would gain nothing.
            useful = sum(source.size or 0 for source in listing.sources) // _BYTES_FOR_A_PROCESS
            workers = workers or min(
                default_threads(), packing.MOST_WORKERS_BY_DEFAULT, useful or 1
            )
            executor = stack.enter_context(process_pool(workers)) if workers > 1 else None
        manifest = packing.pack(
            tok,
            listing,
            out,
            format=format,
            field=reading.field,
            separator=int(separator) if separator and separator.isdecimal() else separator,
            add_bos=add_bos,
            shard_size=tokens_in_shard,
            validation=validation,
            shuffle=shuffle,
            seed=seed,
            chat=chat,
            seq_len=seq_len,
            train_on=train_on,
            input_format=reading.input_format,
            lines=reading.lines,
            encoding=reading.encoding,
            on_error=reading.on_error,
            overwrite=overwrite,
            workers=workers,
            executor=executor,
            progress=sys.stderr.isatty() if progress is None else progress,
        )
    report(summarize(folder, manifest))


def _token_count(text: str) -> int:
    found = re.fullmatch(r"(\d{1,18}(?:\.\d+)?(?:e\d\d?)?)([kmb]?)", text.lower().replace("_", ""))
    count = Decimal(found[1]) * _MULTIPLES[found[2]] if found else Decimal(0)
    if count < 1 or count != int(count):
        message = f"{text!r} is not a number of tokens, such as 500000, 500k, 100M or 1B"
        raise click.BadParameter(message, param_hint="--shard-size")
    return int(count)
