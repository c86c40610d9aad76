from typing import Annotated

import typer

from tokenloom.cli import options, training
from tokenloom.cli.results import report


def extend(
    tokenizer: options.TokenizerName,
    files: options.Files = None,
    *,
    out: training.Out,
    count: Annotated[int, typer.Option(min=1, metavar="N", help="How many tokens to add.")],
    min_frequency: training.MinFrequency = 2,
    max_token_length: training.MaxTokenLength = None,
    max_words: training.MaxWords = training.MAX_WORDS,
    input_format: options.InputFormat = None,
    field: options.Field = None,
    lines: options.Lines = False,
    encoding: options.Encoding = None,
    on_error: options.OnError = options.ErrorAction.fail,
    threads: options.Threads = None,
) -> None:
    """Add tokens to a BPE by training it further on new text. Every old id is kept."""
    import tokenloom
    from tokenloom.corpus.documents import iter_texts

    inputs = options.read_options(files, input_format, field, lines, encoding, on_error)
    training.check_writable(out)
    old = tokenloom.load(tokenizer)
    sample = training.Sample(iter_texts(*inputs, options.report_skipped))
    with training.shown_progress() as progress:
        new = old.extend(
            sample,
            count=count,
            min_frequency=min_frequency,
            max_token_length=max_token_length,
            max_words=max_words,
            threads=threads,
            progress=progress,
        )
    new.save(out)
    before, after = sample.bytes_a_token(old), sample.bytes_a_token(new)
    report(
        {
            "size": f"{old.vocab_size} tokens before, {new.vocab_size} after",
            "bytes a token": f"{before:.2f} before, {after:.2f} after, on a sample of the text",
            "longest new tokens": training.longest_tokens(new, old.vocab_size),
            "saved to": str(out),
        }
    )
