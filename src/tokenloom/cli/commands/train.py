from typing import Annotated, Literal

import click

import tokenloom
from tokenloom.cli import learned, options, training
from tokenloom.cli.parameters import Option
from tokenloom.cli.results import report
from tokenloom.training import MAX_WORDS

Kind = Literal["byte-bpe", "sentencepiece-bpe", "wordpiece", "unigram", "char", "word"]


def train(
    inputs: options.Inputs,
    out: training.Out,
    vocab_size: training.VocabSize,
    kind: Annotated[
        Kind | None, Option(help="The model and its pipeline.  [default: byte-bpe]")
    ] = None,
    like: Annotated[
        str | None,
        Option(metavar="TOKENIZER", help="Reuse its pipeline and special tokens."),
    ] = None,
    pattern: Annotated[
        str | None,
        Option(
            metavar="REGEX",
            help="How byte-bpe splits words: o200k, cl100k, gpt2 or a regex.  [default: o200k]",
        ),
    ] = None,
    normalize: Annotated[
        Literal["nfc", "nfkc"] | None,
        Option(case_sensitive=False, help="The Unicode normal form of all text."),
    ] = None,
    split_digits: Annotated[
        bool, Option("--split-digits", help="Make each digit a token of its own.")
    ] = False,
    superwords: Annotated[
        int, Option(min=0, metavar="N", help="So many of the tokens may span spaces.")
    ] = 0,
    special_token: Annotated[
        list[str] | None, Option(metavar="TOKEN", help="A special token. May be repeated.")
    ] = None,
    bos: Annotated[str | None, Option(metavar="TOKEN", help="Starts a text.")] = None,
    eos: Annotated[str | None, Option(metavar="TOKEN", help="Ends a text.")] = None,
    pad: Annotated[str | None, Option(metavar="TOKEN", help="Fills short rows.")] = None,
    unk: Annotated[str | None, Option(metavar="TOKEN", help="For unknown text.")] = None,
    min_frequency: training.MinFrequency = 2,
    max_token_length: training.MaxTokenLength = None,
    limit_alphabet: Annotated[
        int | None, Option(min=1, metavar="N", help="Keep only the most frequent characters.")
    ] = None,
    max_words: training.MaxWords = MAX_WORDS,
    threads: options.Threads = None,
    overwrite: options.OverwriteFile = False,
) -> None:
    """Learn a new vocabulary from text, and save it.

    \b
    For example:
      tokenloom train corpus/ --vocab-size 32000 --eos "<|endoftext|>" --out mine
    """
    from tokenloom.documents.reader import iter_texts

    if kind and like:
        raise click.BadParameter("give --kind or --like, not both")
    listing, reading = inputs.find(for_training=True)
    training.check_writable(out, overwrite)
    sample = learned.Sample(iter_texts(listing.sources, reading, options.report_skipped))
    with training.shown_progress() as progress:
        tok = tokenloom.train(
            sample,
            vocab_size=vocab_size,
            kind=kind,
            like=None if like is None else tokenloom.load(like),
            pattern=pattern,
            normalize=normalize,
            split_digits=split_digits,
            superwords=superwords,
            special_tokens=special_token or (),
            bos=bos,
            eos=eos,
            pad=pad,
            unk=unk,
            min_frequency=min_frequency,
            max_token_length=max_token_length,
            limit_alphabet=limit_alphabet,
            max_words=max_words,
            threads=threads,
            progress=progress,
        )
    tok.save(out, overwrite=overwrite)
    report(
        {
            "size": f"{tok.vocab_size} tokens",
            "bytes a token": f"{sample.bytes_a_token(tok):.2f} on a sample of the text",
            "longest tokens": learned.longest_tokens(tok),
            "saved to": str(out),
        }
    )
