r"""The normalizer that takes the dummy prefix off a text that starts with one of some tokens.

SentencePiece-style pipelines put "▁" before each text, and again after each added token that is
found before they normalize. A token that is found afterwards has no such effect. But its content
is normalized too, to "▁<tool>", and so would be found only at the start of a word. With
`Replace(\A▁(?=<tool>|Quillet), "")` as the last normalizer it stays "<tool>".

That is a plain stage of `tokenizer.json`, so tokenizers gives the same ids. A DFA cannot look so
far ahead, so the compiler knows the pattern by its form and looks the tokens up in a trie.
"""

import re

from msgspec import Struct

from tokenloom.spec import Pattern, Replace, Stage

_METACHARACTERS = r"\^$.|?*+()[]{}"
_ESCAPES = str.maketrans({char: f"\\{char}" for char in _METACHARACTERS})
_PLAIN = f"[^{re.escape(_METACHARACTERS)}]"
_CHARACTER = rf"(?:{_PLAIN}|\\[{re.escape(_METACHARACTERS)}])"
_FORM = re.compile(rf"\\A({_CHARACTER})\(\?=(.+)\)", re.DOTALL)
_ALTERNATIVE = re.compile(rf"({_CHARACTER}+)(\\z)?")


class DropPrefix(Struct, frozen=True):
    prefix: str
    starts: tuple[str, ...] = ()
    """The prefix goes if the rest of the text starts with one of these."""
    wholes: tuple[str, ...] = ()
    """It also goes if the rest is one of these."""

    def as_normalizer(self) -> Replace:
        alternatives = [text.translate(_ESCAPES) for text in self.starts]
        alternatives += [text.translate(_ESCAPES) + r"\z" for text in self.wholes]
        pattern = rf"\A{self.prefix.translate(_ESCAPES)}(?={'|'.join(alternatives)})"
        return Replace(Pattern(pattern), "")


def as_drop_prefix(stage: Stage) -> DropPrefix | None:
    """What a normalizer does, if `DropPrefix.as_normalizer` could have written it."""
    if not isinstance(stage, Replace) or not (form := _FORM.fullmatch(stage.pattern.text)):
        return None
    alternatives = [(_unescaped(text), end) for text, end in _ALTERNATIVE.findall(form[2])]
    step = DropPrefix(
        _unescaped(form[1]),
        starts=tuple(text for text, end in alternatives if not end),
        wholes=tuple(text for text, end in alternatives if end),
    )
    return step if step.as_normalizer() == stage else None


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text) if "\\" in text else text
