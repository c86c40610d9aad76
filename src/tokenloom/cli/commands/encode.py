import tokenloom
from tokenloom.cli import options as shared
from tokenloom.cli.terminal import write


def encode(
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
    """Print one line of ids for each document.

    A text file is one document, and so is each row of JSONL, CSV or Parquet.
    For example: echo Hello world | tokenloom encode openai-community/gpt2
    """
    from tokenloom.corpus.id_lines import encode_lines
    from tokenloom.corpus.sources import find_sources

    files, options = shared.read_options(files, input_format, field, lines, encoding, on_error)
    sources = find_sources(files)
    for block in encode_lines(
        tokenloom.load(tokenizer),
        sources,
        options,
        add_special=add_special,
        parse_special=parse_special,
        threads=threads,
        on_skip=shared.report_skipped,
    ):
        write(block)
