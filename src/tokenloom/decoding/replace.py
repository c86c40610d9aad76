"""The Replace decoder, whose regular expressions run on the same DFAs as split patterns."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache

from tokenloom.decoding.stages import Edit
from tokenloom.spec import Pattern


@lru_cache(maxsize=64)
def replacement(pattern: Pattern, content: str) -> Edit:
    """Nothing matches in an empty token, not even an empty pattern."""
    if pattern.syntax == "literal":
        return lambda text: text and text.replace(pattern.text, content)
    matcher = _Matcher(pattern)
    return lambda text: text and content.join(matcher.split(text))


class _Matcher:
    def __init__(self, pattern: Pattern) -> None:
        from tokenloom.regex.dfa import compile_dfa
        from tokenloom.regex.parser import parse

        dfa = compile_dfa(parse(pattern))
        self._codes: list[int] = dfa.classes.starts.tolist()
        self._symbols: list[int] = dfa.classes.values.tolist()
        self._starts: list[int] = dfa.starts.tolist()
        self._transitions: list[list[int]] = dfa.transitions.tolist()

    def split(self, text: str) -> Iterator[str]:
        """What lies between the matches. No empty match counts right after another match."""
        symbols = [self._symbols[bisect_right(self._codes, ord(char)) - 1] for char in text]
        symbols.append(len(self._starts) - 1)
        done = start = 0
        last_end = None
        while start <= len(text):
            end = self._match_end(symbols, start)
            if end is not None and end != last_end:
                yield text[done:start]
                done = last_end = end
            start = max(done, start + 1)
        yield text[done:]

    def _match_end(self, symbols: list[int], start: int) -> int | None:
        # The last symbol is the edge of the text, so it also comes before the first.
        state = self._starts[symbols[start - 1]]
        end = None
        for index in range(start, len(symbols)):
            state, matched = divmod(self._transitions[state][symbols[index]], 2)
            if matched:
                end = index
            if not state:
                break
        return end
