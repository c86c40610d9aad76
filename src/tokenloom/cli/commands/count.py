from tokenloom.cli import options
from tokenloom.cli.terminal import escape, write


def count(
    tokenizer: options.TokenizerChoice,
    inputs: options.Inputs,
    add_special: options.AddSpecial = True,
    parse_special: options.ParseSpecial = True,
    threads: options.Threads = None,
) -> None:
    """Count the tokens of each file, and their total.

    Files may be of any size.

    \b
    For example:
      tokenloom count openai-community/gpt2 book.txt
    """
    from tokenloom.corpus.counting import count_tokens
    from tokenloom.documents.sources import STANDARD_INPUT

    sources, reading = inputs.find()
    counts = count_tokens(
        tokenizer.load(),
        sources,
        reading,
        add_special=add_special,
        parse_special=parse_special,
        threads=threads,
        on_skip=options.report_skipped,
    )
    # As in wc, the files' size sets the width, so that a line need not wait for the last file.
    width = len(str(sum(source.size or 0 for source in sources))) if len(sources) > 1 else 0
    total = 0
    for source, tokens in counts:
        is_nameless = source.name == STANDARD_INPUT and len(sources) == 1
        name = "" if is_nameless else f" {escape(source.name)}"
        write(f"{tokens:>{width}}{name}\n")
        total += tokens
    if len(sources) > 1:
        write(f"{total:>{width}} total\n")
