import tokenloom
from tokenloom.cli import options as shared
from tokenloom.cli.terminal import escape, write


def count(
    tokenizer: shared.TokenizerName,
    files: shared.Files = None,
    input_format: shared.InputFormat = None,
    field: shared.Field = None,
    lines: shared.Lines = False,
    encoding: shared.Encoding = None,
    on_error: shared.OnError = shared.ErrorAction.fail,
    add_special: shared.AddSpecial = True,
    parse_special: shared.ParseSpecial = True,
    threads: shared.Threads = None,
) -> None:
    """Count the tokens of each file, and their total.

    Files may be of any size. For example: tokenloom count openai-community/gpt2 book.txt
    """
    from tokenloom.corpus.counting import count_tokens
    from tokenloom.corpus.sources import STANDARD_INPUT, find_sources

    files, options = shared.read_options(files, input_format, field, lines, encoding, on_error)
    sources = find_sources(files)
    counts = count_tokens(
        tokenloom.load(tokenizer),
        sources,
        options,
        add_special=add_special,
        parse_special=parse_special,
        threads=threads,
        on_skip=shared.report_skipped,
    )
    # As in wc, the files' size sets the width, so that a line need not wait for the last file.
    width = len(str(sum(source.size or 0 for source in sources))) if len(sources) > 1 else 0
    total = 0
    for source, tokens in counts:
        name = "" if source.name == STANDARD_INPUT else f" {escape(source.name)}"
        write(f"{tokens:>{width}}{name}\n")
        total += tokens
    if len(sources) > 1:
        write(f"{total:>{width}} total\n")
