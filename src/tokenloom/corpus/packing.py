"""`pack`: from a corpus to training shards."""

from __future__ import annotations

import numbers
import warnings
from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import suppress
from datetime import date
from typing import Any, Literal

from tokenloom._util.arguments import check_choice, checked_count, checked_flag
from tokenloom._util.files import accessing
from tokenloom.chat.selection import TRAIN_ON
from tokenloom.config import default_threads
from tokenloom.corpus.conversations import ChatOptions, check_template, template_hash, writes_date
from tokenloom.corpus.executors import Workers
from tokenloom.corpus.shards import llmc
from tokenloom.corpus.shards.fingerprint import fingerprint
from tokenloom.corpus.shards.folder import Folder, stray_files
from tokenloom.corpus.shards.job import Job
from tokenloom.corpus.shards.layouts import LAYOUTS, ChatParquet, Layout
from tokenloom.corpus.shards.manifest import (
    RULES,
    Choice,
    Format,
    Manifest,
    Recipe,
    read_record,
    storable,
)
from tokenloom.corpus.shards.rerun import pack_into
from tokenloom.corpus.storage import storage_path
from tokenloom.documents.arrow import import_pyarrow
from tokenloom.documents.listing import list_inputs
from tokenloom.documents.rows import InputFormat, OnError, ReadOptions
from tokenloom.documents.selection import Globs, Listing, Selection
from tokenloom.documents.sources import Inputs, PathName, Source
from tokenloom.errors import InputError, InputTypeError, TokenloomError
from tokenloom.tokenizer import Tokenizer, core_of

# In a chat model's folder, `eos_id` is the end of a turn. Documents end with one of these.
_END_OF_TEXT = ("<|endoftext|>", "<|end_of_text|>", "<｜end▁of▁sentence｜>", "<eos>", "</s>")
# Each thread has a word cache, and parsing holds the GIL: more cost memory and gain little.
MOST_WORKERS_BY_DEFAULT = 8


def pack(
    tok: Tokenizer,
    inputs: Inputs | Listing,
    out: PathName,
    *,
    format: Format | None = None,
    field: str = "text",
    split: str | None = None,
    exclude: Globs | None = None,
    separator: str | int | None = None,
    add_bos: bool | None = None,
    shard_size: int | None = None,
    validation: float = 0.0,
    shuffle: bool = False,
    seed: int = 0,
    chat: bool = False,
    seq_len: int | None = None,
    train_on: Literal["all", "last"] = "all",
    input_format: InputFormat | None = None,
    lines: bool = False,
    encoding: str | None = None,
    on_error: OnError = "fail",
    overwrite: bool = False,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool = False,
) -> Manifest:
    """Tokenizes a corpus into training shards in the folder `out`, and returns the manifest.

    The same call resumes a run that was stopped, and does nothing once that is finished. The
    bytes written are the same for any workers. Special tokens in the documents stay text.

    Args:
        inputs: Files, folders, archives, globs or fsspec URLs of text, JSON, CSV, Parquet or Arrow.
        out: A folder, or an fsspec URL.
        format: "megatron" (the default), "llmc", "nanogpt" or "parquet".
        field: The field of a table that holds the document. "doc.body" is a nested one.
        split: Which split of a data set to read: one, or "train+test", or "all".
        exclude: Globs of what to leave out of folders, as in a .gitignore file.
        separator: The token or id that goes with each document. By default, end of text.
        add_bos: Whether each document starts with BOS. By default it starts as in `tok.encode`.
        shard_size: Tokens in a shard. The default depends on the format.
        validation: The share of the documents that go to the split "val", by a hash of each text.
        shuffle: Whether to put the documents in a random order over the whole corpus.
        seed: Decides that order.
        chat: Whether each record is a conversation. They go through the chat template into
            Parquet, as `input_ids`, `labels` and `seq_lengths`.
        seq_len: With `chat`, whole conversations are packed into rows of up to so many tokens.
        train_on: With `chat`, whether all of the assistant's messages are learnt, or the last.
        input_format: How to read the files. By default their endings and content decide.
        lines: Whether each line of a text file is a document.
        encoding: That of files without a byte-order mark, if it is not UTF-8.
        on_error: With "skip", broken rows are left out and listed in skipped.jsonl.
        overwrite: Whether to replace what a different run has left in `out`, once this one
            is complete.
        workers: How many threads to use, or how many tasks `executor` runs at once.
        executor: Runs the tasks instead of threads: a process pool or Dask's, for example.
            Its workers read the inputs and write the output, so they need access to both.
        progress: Whether to show a bar on standard error.
    """
    if not isinstance(tok, Tokenizer):
        raise InputTypeError(f"pack takes a Tokenizer from load(), not {type(tok).__name__}")
    if executor is not None and not hasattr(executor, "submit"):
        raise InputTypeError("executor must be a concurrent.futures.Executor")
    overwrite = checked_flag(overwrite, "overwrite")
    reading = ReadOptions(
        input_format=input_format,
        field=field,
        lines=checked_flag(lines, "lines"),
        encoding=encoding,
        on_error=on_error,
        chat=checked_flag(chat, "chat"),
    )
    seed = checked_count(seed, "seed", lowest=0, highest=2**62)
    shuffle_seed = seed if checked_flag(shuffle, "shuffle") else None
    if seed and not shuffle:
        raise InputError("a seed decides the order of a shuffle; pass --shuffle too")
    folder = Folder(storage_path(out))
    if chat:
        if format not in (None, "parquet") or separator is not None or add_bos is not None:
            raise InputError(
                "--chat writes Parquet, and the chat template decides what goes around a "
                "conversation; leave out --format, --separator and --add-bos"
            )
        framing = _chat_framing(tok, seq_len, train_on, folder)
    elif seq_len is not None or train_on != "all":
        raise InputError("--seq-len and --train-on are for conversations; pass --chat too")
    else:
        framing = _text_framing(tok, "megatron" if format is None else format, separator, add_bos)
    recipe = _recipe(tok, framing, shard_size, validation, shuffle_seed, reading)
    if workers is not None:
        workers = checked_count(workers, "workers", lowest=1)
    elif executor is None:  # Templates hold the GIL, so only processes share that work.
        workers = 1 if chat else min(default_threads(), MOST_WORKERS_BY_DEFAULT)
    if isinstance(inputs, Listing):  # the command lists and reports before it loads a tokenizer
        listing = inputs
    else:
        selection = Selection.for_training(split, exclude)
        listing = list_inputs(inputs, reading, selection, folder.own_files())
        for message in listing.surprises():
            warnings.warn(message, stacklevel=2)
    sources = folder.without_outputs(_rereadable(listing.sources))
    job = Job(tok, recipe, sources, _choice(listing), Workers(workers, executor), progress)
    with accessing(str(folder.path), "write to", "once that is mended, the same command resumes"):
        manifest = pack_into(folder, job, overwrite=overwrite)
        for message in (*stray_files(folder.path, manifest), *llmc.obstacles(manifest)):
            warnings.warn(message, stacklevel=2)
    return manifest


def _choice(listing: Listing) -> Choice:
    return Choice(
        split=listing.selection.split and storable(listing.selection.split),
        exclude=tuple(map(storable, listing.selection.exclude)),
        left_out=dict(sorted(listing.left_out.counts.items())),
        read_as_text=len(listing.read_as_text),
    )


def _recipe(
    tok: Tokenizer,
    framing: tuple[Layout, dict[str, Any]],
    shard_size: int | None,
    validation: float,
    shuffle_seed: int | None,
    reading: ReadOptions,
) -> Recipe:
    """`framing` has the layout, and the fields in which texts and conversations differ."""
    layout, fields = framing
    if fields["format"] == "parquet":
        import_pyarrow()
    if not isinstance(validation, numbers.Real) or not 0 <= validation < 1:
        raise InputError(f"validation must be at least 0 and below 1, not {validation!r}")
    return Recipe(
        rules=RULES,
        tokenizer=fingerprint(tok),
        vocab_size=tok.vocab_size,
        dtype=layout.id_type,
        shard_size=_shard_size(layout, shard_size),
        validation=float(validation),
        shuffle_seed=shuffle_seed,
        reading=reading,
        **fields,
    )


def _text_framing(
    tok: Tokenizer, format: Format, separator: str | int | None, add_bos: bool | None
) -> tuple[Layout, dict[str, Any]]:
    check_choice(format, "format", LAYOUTS)
    layout = LAYOUTS[format](tok.vocab_size)
    separator_id, separator_token = _separator(tok, separator)
    opening = _opening(tok, add_bos)
    return layout, {
        "format": format,
        "separator": separator_id,
        "separator_token": separator_token,
        "bos": next(iter(opening), None),
        "after_bos": tuple(opening[1:]),
    }


def _chat_framing(
    tok: Tokenizer, seq_len: int | None, train_on: Literal["all", "last"], folder: Folder
) -> tuple[Layout, dict[str, Any]]:
    check_template(tok)
    check_choice(train_on, "train_on", TRAIN_ON)
    if seq_len is not None:
        seq_len = _whole_number("seq_len", seq_len, 1, ChatParquet.longest_document)
    today = _first_day(folder) if writes_date(tok) else None
    chat = ChatOptions(seq_len=seq_len, train_on=train_on, template=template_hash(tok), today=today)
    fields = {"format": "parquet", "separator": 0, "separator_token": "", "bos": None, "chat": chat}
    return ChatParquet(tok.vocab_size, seq_len), fields


def _first_day(folder: Folder) -> date:
    """That of the run in the folder, so that it can be resumed or recognised on a later day."""
    for each in (folder.replacement, folder):
        with suppress(OSError, TokenloomError):  # Any damage is reported in its turn.
            if each.manifest_path.exists():
                recipe = read_record(each.manifest_path, Manifest).recipe
            else:
                recipe = each.read_checkpoint().manifest.recipe
            if recipe.chat and recipe.chat.today:
                return recipe.chat.today
    return date.today()


def _separator(tok: Tokenizer, given: str | int | None) -> tuple[int, str]:
    if given is None:
        given = next((token for token in _END_OF_TEXT if token in tok.special_tokens), tok.eos_id)
    if given is None:
        some = ", ".join(list(tok.special_tokens)[:8]) or "none"
        raise InputError(
            "this tokenizer has no end-of-text token; name a token to go between documents "
            f"with --separator (its special tokens: {some})"
        )
    if isinstance(given, str):
        token_id = tok.token_to_id(given)
    else:
        token_id = _whole_number("separator", given, 0, tok.vocab_size - 1)
    token = None if token_id is None else tok.id_to_token(token_id)
    if token_id is None or token is None:
        raise InputError(f"the separator {given!r} is not a token of this vocabulary")
    return token_id, token


def _opening(tok: Tokenizer, add_bos: bool | None) -> list[int]:
    """The ids that start each document. A template's need not be BOS: BERT's is [CLS]."""
    usual = core_of(tok).spec.template.ids_around_text()[0]
    if add_bos is None:
        return usual
    if not checked_flag(add_bos, "add_bos"):
        return []
    if tok.bos_id is not None and tok.bos_id not in usual:
        return [tok.bos_id]
    if not usual:
        raise InputError("add_bos was asked for, but this tokenizer has no BOS token")
    return usual


def _shard_size(layout: Layout, given: int | None) -> int | None:
    if given is None:
        return layout.default_shard_size
    return _whole_number("shard_size", given, 1, layout.largest_shard_size)


def _whole_number(option: str, value: int, least: int, most: int) -> int:
    number = checked_count(value, option, lowest=least)
    if number > most:
        raise InputError(f"{option} must be from {least:,} to {most:,}, not {value}")
    return number


def _rereadable(sources: Sequence[Source]) -> Sequence[Source]:
    for source in sources:
        if source.is_pipe:
            raise InputError(f"{source.name}: pack needs files, which it can read again to resume")
    return sources
