"""The Replace decoder, whose regular expressions run on the same automata as split patterns."""

from functools import lru_cache

from tokenloom.decoding.stages import Edit
from tokenloom.spec import Pattern


@lru_cache(maxsize=64)
def replacement(pattern: Pattern, content: str) -> Edit:
    """Nothing matches in an empty token, not even an empty pattern."""
    if pattern.syntax == "literal":
        return lambda text: text and text.replace(pattern.text, content)
    from tokenloom.regex.automata import compile_pattern

    automaton = compile_pattern(pattern)

    def replace(text: str) -> str:
        cuts = [0, *(at for span in automaton.find_all(text) for at in span), len(text)]
        gaps = zip(cuts[::2], cuts[1::2], strict=True)
        return text and content.join(text[start:end] for start, end in gaps)

    return replace
