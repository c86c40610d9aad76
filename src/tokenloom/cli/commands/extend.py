from typing import Annotated

from tokenloom.cli import learned, options, training
from tokenloom.cli.parameters import Option
from tokenloom.cli.results import report
from tokenloom.training import MAX_WORDS


def extend(
    tokenizer: options.TokenizerChoice,
    inputs: options.Inputs,
    out: training.Out,
    count: Annotated[int, Option(min=1, metavar="N", help="How many tokens to add.")],
    scripts: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Learn only tokens of this Unicode script, such as Greek. May be repeated.",
        ),
    ] = None,
    min_frequency: training.MinFrequency = 2,
    max_token_length: training.MaxTokenLength = None,
    max_words: training.MaxWords = MAX_WORDS,
    threads: options.Threads = None,
    overwrite: options.OverwriteFile = False,
) -> None:
    """Add tokens to a vocabulary by training it further on new text. Every old id is kept.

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
            scripts=[name for given in scripts for name in given.split(",")] if scripts else None,
            min_frequency=min_frequency,
            max_token_length=max_token_length,
            max_words=max_words,
            threads=threads,
            progress=progress,
        )
    new.save(out, overwrite=overwrite)
    report(
        {
            **learned.before_and_after(old, new, sample),
            "longest new tokens": learned.longest_tokens(new, old.vocab_size),
            "saved to": str(out),
        }
    )
