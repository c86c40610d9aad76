from pathlib import Path

import click

from tokenloom.cli import learned, options, training
from tokenloom.cli.results import report
from tokenloom.training import MAX_WORDS


def prune(
    tokenizer: options.TokenizerChoice,
    inputs: options.Inputs,
    out: training.Out,
    vocab_size: training.VocabSize,
    max_words: training.MaxWords = MAX_WORDS,
    threads: options.Threads = None,
    overwrite: options.OverwriteFile = False,
) -> None:
    """Cut a vocabulary down to the tokens that suit a text. The ids change.

    \b
    For example:
      tokenloom prune openai-community/gpt2 corpus/ --vocab-size 16000 --out smaller
    """
    from tokenloom.documents.reader import iter_texts

    listing, reading = inputs.find(for_training=True)
    training.check_writable(out, overwrite)
    source = Path(tokenizer.tokenizer, tokenizer.subfolder or "").expanduser()
    if source.exists() and _main_file(out) == _main_file(source):
        raise click.BadParameter(
            "this would replace the old tokenizer, without which the new ids cannot be mapped to "
            "the model's embedding",
            param_hint="--out",
        )
    old = tokenizer.load()
    sample = learned.Sample(iter_texts(listing.sources, reading, options.report_skipped))
    with training.shown_progress() as progress:
        new = old.prune(
            sample, vocab_size=vocab_size, max_words=max_words, threads=threads, progress=progress
        )
    new.save(out, overwrite=overwrite)
    report(
        {
            **learned.before_and_after(old, new, sample),
            "embedding rows": "new.ids_from(old) in Python, with both tokenizers loaded",
            "saved to": str(out),
        }
    )


def _main_file(path: Path) -> Path:
    return (path / "tokenizer.json" if path.is_dir() else path).resolve()
