from typing import Annotated

import typer

from tokenloom.cli import learned, options, training
from tokenloom.cli.results import report
from tokenloom.training import MAX_WORDS


def extend(
    tokenizer: options.TokenizerChoice,
    inputs: options.Inputs,
    out: training.Out,
    count: Annotated[int, typer.Option(min=1, metavar="N", help="How many tokens to add.")],
    min_frequency: training.MinFrequency = 2,
    max_token_length: training.MaxTokenLength = None,
    max_words: training.MaxWords = MAX_WORDS,
    threads: options.Threads = None,
    overwrite: options.OverwriteFile = False,
) -> None:
    """Add tokens to a BPE by training it further on new text. Every old id is kept.

    \b
    For example:
      tokenloom extend openai-community/gpt2 corpus/ --count 1000 --out extended
    """
    from tokenloom.documents.reader import iter_texts

    listing, reading = inputs.find(for_training=True)
    training.check_writable(out, overwrite)
    old = tokenizer.load()
    sample = learned.Sample(iter_texts(listing.sources, reading, options.report_skipped))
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
    new.save(out, overwrite=overwrite)
    before, after = sample.bytes_a_token(old), sample.bytes_a_token(new)
    report(
        {
            "size": f"{old.vocab_size} tokens before, {new.vocab_size} after",
            "bytes a token": f"{before:.2f} before, {after:.2f} after, on a sample of the text",
            "longest new tokens": learned.longest_tokens(new, old.vocab_size),
            "saved to": str(out),
        }
    )
