"""The single characters from which a vocabulary starts."""

from collections.abc import Collection, Iterable
from functools import cache

from tokenloom._kernel import WordCounts
from tokenloom.errors import InputError
from tokenloom.spec import ranked
from tokenloom.training.merges import listed


@cache
def byte_alphabet() -> tuple[str, ...]:
    """The characters that stand for the 256 bytes in a byte-level vocabulary, by code point."""
    return tuple(sorted(_byte_values()))


def bytes_of(piece: str) -> bytes:
    """What a piece of a byte-level vocabulary stands for. Other characters are left out."""
    values = _byte_values()
    return bytes(values[character] for character in piece if character in values)


@cache
def _byte_values() -> dict[str, int]:
    return {text or "": byte for byte, text in enumerate(ranked.byte_alphabet().texts())}


def symbol_counts(words: WordCounts, prefix: str = "", suffix: str = "") -> dict[str, int]:
    """How often each character occurs, with the affixes that its place in a word gives it."""
    symbols = words.symbols(prefix, suffix)
    return dict(zip(listed(symbols.words), symbols.counts().tolist(), strict=True))


def by_frequency(counts: dict[str, int]) -> list[str]:
    """The most frequent first, and of those the lowest code points."""
    return sorted(counts, key=lambda text: (-counts[text], text))


def choose(counts: dict[str, int], required: Collection[str], limit: int | None) -> list[str]:
    """The required characters and the most frequent others, up to `limit` in all, by code point."""
    if limit is not None and limit < len(required):
        raise InputError(
            f"limit_alphabet is {limit}, but this vocabulary needs {len(required)} characters"
        )
    others = (character for character in by_frequency(counts) if character not in required)
    return sorted([*required, *others][:limit])


def with_affixes(
    words: WordCounts, alphabet: Iterable[str], prefix: str, suffix: str
) -> Iterable[str]:
    """The affixed forms of the alphabet's characters that occur in the words."""
    if not prefix and not suffix:
        return ()
    seen = symbol_counts(words, prefix, suffix)
    forms = (
        form
        for character in alphabet
        for form in (prefix + character, character + suffix, prefix + character + suffix)
    )
    return (form for form in forms if form in seen)
