from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import tokenloom
from tokenloom.cli import options
from tokenloom.cli.parameters import Argument, Option
from tokenloom.cli.results import write_json, write_styled
from tokenloom.cli.terminal import escape

if TYPE_CHECKING:
    from rich.text import Text

    from tokenloom.inspection.differences import Difference, TextDifference, VocabularyDifference

_MOST_PARTS = 12
_STYLES = {"A": "red", "B": "green"}


def diff(
    tokenizer: options.TokenizerChoice,
    other: Annotated[str, Argument(metavar="OTHER", help="The tokenizer to hold it against.")],
    inputs: options.Inputs,
    limit: Annotated[
        int, Option(min=0, metavar="N", help="Show so many of the texts that differ.")
    ] = 3,
    as_json: options.AsJson = False,
) -> None:
    """Show how two tokenizers differ, and the first texts that get other ids.

    The texts are those of each FILE, or else a few samples. Standard input is read only for -.

    \b
    For example:
      tokenloom diff openai-community/gpt2 FacebookAI/roberta-base book.txt
    """
    from rich.console import Console
    from rich.text import Text

    from tokenloom.inspection import differences
    from tokenloom.inspection.samples import sample_documents

    documents = inputs.documents() if inputs.files else sample_documents()
    a, b = tokenizer.load(), tokenloom.load(other)
    pipeline, special = differences.in_pipeline(a, b), differences.in_special_tokens(a, b)
    vocabulary = differences.in_vocabulary(a, b)
    texts, differing, total = differences.in_texts(a, b, documents, limit)
    if as_json:
        first = [_as_json(text) for text in texts]
        write_json(
            {
                "same": not (pipeline or special or any(vocabulary) or differing),
                "pipeline": [difference._asdict() for difference in pipeline],
                "special_tokens": [difference._asdict() for difference in special],
                "vocabulary": {"sizes": [a.vocab_size, b.vocab_size], **vocabulary._asdict()},
                "texts": {"documents": total, "differing": differing, "first": first},
            }
        )
        return
    lines = [
        _side("A", tokenizer.tokenizer, indent=0),
        _side("B", other, indent=0),
        *_parts("pipeline", pipeline),
        *_parts("special tokens", special),
        *_vocabulary(vocabulary, a.vocab_size, b.vocab_size),
        Text.assemble(("texts", "bold"), f": {differing:,} of {total:,} get other ids"),
        *(line for text in texts for line in _text(text, a, b)),
    ]
    write_styled(Console(), lines)


def _as_json(text: TextDifference) -> dict[str, object]:
    a, b = ([token._asdict() for token in tokens] for tokens in (text.a, text.b))
    return text._asdict() | {"a": a, "b": b}


def _side(name: str, text: str, indent: int = 4) -> Text:
    from rich.text import Text

    return Text(f"{' ' * indent}{name}  {escape(text)}", _STYLES[name])


def _parts(title: str, found: list[Difference]) -> Iterator[Text]:
    from rich.text import Text

    yield Text.assemble((title, "bold"), "" if found else ": the same")
    for part, a, b in found[:_MOST_PARTS]:
        yield from (Text(f"  {escape(part)}"), _side("A", a or "none"), _side("B", b or "none"))
    if len(found) > _MOST_PARTS:
        yield Text(f"  and {len(found) - _MOST_PARTS:,} more, which --json lists")


def _vocabulary(found: VocabularyDifference, size_a: int, size_b: int) -> Iterator[Text]:
    from rich.text import Text

    from tokenloom.inspection.findings import some_of

    sizes = f"{size_a:,} and {size_b:,} ids" if any(found) else "the same"
    yield Text.assemble(("vocabulary", "bold"), f": {sizes}")
    for name, pieces in (("A", found.only_a), ("B", found.only_b)):
        if pieces:
            yield Text(f"  only in {name}: {escape(some_of(pieces))}", _STYLES[name])
    if found.moved:
        piece, id_a, id_b = found.moved[0]
        example = escape(f"{piece!r}, which is {id_a} and {id_b}")
        yield Text(f"  other ids: {len(found.moved):,}, such as {example}")


def _text(text: TextDifference, a: tokenloom.Tokenizer, b: tokenloom.Tokenizer) -> Iterator[Text]:
    """Each token with its id. Those that the two have in common at the start are grey."""
    from rich.text import Text

    from tokenloom._util import display
    from tokenloom.tokenizer import core_of
    from tokenloom.tokens import Tokens

    yield Text(f"  {escape(text.file)}, document {text.number + 1}, from token {text.first + 1}")
    for name, tok, tokens in (("A", a, text.a), ("B", b, text.b)):
        spans = Tokens(tokens, core_of(tok), tok.token_bytes)._spans()
        shared = text.first - text.start
        cells = display.styled_apart(s._replace(faint=at < shared) for at, s in enumerate(spans))
        line = Text.assemble((f"    {name} ", _STYLES[name]))
        for token, cell in zip(tokens, cells, strict=True):
            line.append(" ").append_text(Text().join(cell.split())).append(f"({token.id})", "dim")
        yield line
