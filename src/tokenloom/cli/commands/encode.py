from tokenloom.cli import options
from tokenloom.cli.terminal import write


def encode(
    tokenizer: options.TokenizerChoice,
    inputs: options.Inputs,
    add_special: options.AddSpecial = True,
    parse_special: options.ParseSpecial = True,
    threads: options.Threads = None,
) -> None:
    """Print one line of ids for each document.

    A text file is one document, and so is each row of a table.

    \b
    For example:
      echo Hello world | tokenloom encode openai-community/gpt2
    """
    from tokenloom.corpus.id_lines import encode_lines

    listing, reading = inputs.find()
    for block in encode_lines(
        tokenizer.load(),
        listing.sources,
        reading,
        add_special=add_special,
        parse_special=parse_special,
        threads=threads,
        on_skip=options.report_skipped,
    ):
        write(block)
