"""Tells a template's control tokens from those that its input has.

A template may trim, cut and join its input, so searching the input for tokens would miss some.
Instead the input is escaped: each character that opens or closes a control token, such as `<` or
`>`, is swapped for a placeholder. A control token that is still rendered is then a trusted one.

Where a template writes those characters itself, around a name from its input, a letter of the name
is swapped too.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from tokenloom.chat.control_tokens import ControlTokens
from tokenloom.chat.messages import REASONING_FIELDS, Message
from tokenloom.chat.sandbox import unescape
from tokenloom.chat.template import Rendering, Template
from tokenloom.chat.token_text import ROLES, any_of
from tokenloom.errors import InputError

_ROLES_WITH_MARKUP = ("system", "developer", "assistant")
_FIELDS_WITH_MARKUP = ("content", *REASONING_FIELDS)
# Rare ideographs: they have no case, are no space, and `repr` leaves them as they are.
_PLACEHOLDERS = range(0x20000, 0x2A6D7)
_PLACEHOLDER = re.compile(f"[{chr(_PLACEHOLDERS[0])}-{chr(_PLACEHOLDERS[-1])}]")
_LETTER = re.compile(r"[^\W_]")
_INERT = re.compile(r"""[^\w\s"'\\]""")
"""A character that a change of case, trimming and quoting all leave as it is."""


class Guarded(NamedTuple):
    """A rendering, and which of its control tokens are trusted."""

    rendering: Rendering
    escaped: str
    """A text of the same length, which has only the trusted control tokens."""
    context: dict[str, Any]
    """What was rendered."""


class Escaper:
    """Escapes the input of one template."""

    def __init__(self, template: Template, controls: ControlTokens) -> None:
        self.template = template
        self.controls = controls
        self.roles = {*ROLES, *template.roles}
        """A role that names a token gives it only if it is one of these."""
        self.sought = [
            text.lower() for text in template.sought if any(edge in text for edge in controls.edges)
        ]
        """What the template looks for, and escaping could hide."""
        # Templates look for plain tags in their input, as for a `</think>` that is no token.
        self.plain_tags = re.compile(f"({any_of(controls.plain_tags)})")
        self.tags_and_markup = re.compile(f"({any_of(controls.plain_tags | controls.markup)})")

    def render(
        self,
        context: dict[str, Any],
        untrusted_variables: Collection[str],
        trusted_messages: Collection[int],
        verbatim: bool,
    ) -> Guarded:
        """The text is the plain rendering, unless a control token in the input has changed that."""
        escaping = _Escaping(self, context)
        escaped_context = escaping.context(context, untrusted_variables, trusted_messages)
        if not escaping.placeholders:
            plain = self.template.render(context)
            return Guarded(plain, plain.text, context)
        try:
            escaped, trace = self.template.render(escaped_context, escaping.placeholders)
        except InputError:
            self.template.render(context)  # Its error quotes the input without placeholders.
            raise
        text = unescape(escaped, escaping.placeholders)
        if not (verbatim or escaping.may_be_noticed or trace.saw_placeholder):
            return Guarded(Rendering(text, trace), escaped, escaped_context)
        plain = self.template.render(context)
        if text == plain.text:
            return Guarded(plain, escaped, context)
        # The template treats a placeholder in another way than its character, as `escape` does.
        find_all = self.controls.pattern.findall
        if find_all(escaped) == find_all(plain.text):  # The input gave no control token.
            return Guarded(plain, plain.text, context)
        if find_all(text) == find_all(plain.text):
            # The tokens are the same, in other places. Each takes its escaped or trusted form.
            forms = (
                escaped[slice(*found.span())] for found in self.controls.pattern.finditer(text)
            )
            return Guarded(
                plain, self.controls.pattern.sub(lambda _: next(forms), plain.text), context
            )
        if verbatim:
            raise InputError(
                "the template acts on a control token in its input, so transformers' text cannot "
                "be encoded safely; leave out verbatim=True, or name the token's source in trusted="
            )
        return Guarded(Rendering(text, trace), escaped, escaped_context)


class _Name(str):
    """Is written with a placeholder, but still equals the name, which a template may test for."""

    plain: str

    def __eq__(self, other: object) -> bool:
        return self.plain == other

    def __ne__(self, other: object) -> bool:
        return self.plain != other

    def __hash__(self) -> int:
        return hash(self.plain)


class _Escaping:
    """The escaping of one conversation."""

    def __init__(self, escaper: Escaper, context: Mapping[str, Any]) -> None:
        """The placeholders are characters that neither the context nor the template has."""
        self.may_be_noticed = False
        """Whether the template looks for something that has been changed."""
        self.placeholders: dict[str, str] = {}
        """For each character that has been swapped."""
        self._escaper = escaper
        self._controls = escaper.controls
        self._unused = _unused_in(context, escaper.template.literals)

    def context(
        self,
        context: Mapping[str, Any],
        variables: Collection[str],
        trusted_messages: Collection[int],
    ) -> dict[str, Any]:
        messages = [
            message if index in trusted_messages else self._message(message)
            for index, message in enumerate(context["messages"])
        ]
        others = {name: self._value(context[name], self._escaper.plain_tags) for name in variables}
        return {**context, **others, "messages": messages}

    def _message(self, message: Message) -> Message:
        escaper, role = self._escaper, message["role"]
        escaped = {}
        for key, value in message.items():
            if key == "role" and role.lower() in escaper.roles:
                escaped[key] = role
            elif key in _FIELDS_WITH_MARKUP:
                has_markup = role in _ROLES_WITH_MARKUP
                kept = escaper.tags_and_markup if has_markup else escaper.plain_tags
                escaped[key] = self._value(value, kept)
            else:
                escaped[self._value(key, escaper.plain_tags)] = self._value(
                    value, escaper.plain_tags
                )
        return escaped

    def _value(self, value: Any, kept: re.Pattern[str]) -> Any:
        if isinstance(value, str):
            return self._text(value, kept)
        if isinstance(value, dict):
            return {self._value(key, kept): self._value(item, kept) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(self._value(item, kept) for item in value)
        return value

    def _text(self, text: str, kept: re.Pattern[str]) -> str:
        """Escapes all but the matches of `kept`."""
        if edges := [edge for edge in self._controls.edges if edge in text]:
            pieces = kept.split(text)
            for edge in edges:
                pieces[::2] = (
                    piece.replace(edge, self._swapped(edge)) if edge in piece else piece
                    for piece in pieces[::2]
                )
            escaped = "".join(pieces)
            if sought := self._escaper.sought:
                before, after = text.lower(), escaped.lower()
                self.may_be_noticed |= any(
                    each in before and before.count(each) != after.count(each) for each in sought
                )
            return escaped
        if not self._controls.could_complete(text):
            return text
        name = _Name(_LETTER.sub(lambda found: self._swapped(found[0]), text, count=1))
        name.plain = text
        return name

    def _swapped(self, text: str) -> str:
        """With a placeholder for its first character."""
        if text[0] not in self.placeholders:
            self.placeholders[text[0]] = next(self._unused)
            self.may_be_noticed |= not _INERT.match(text)
        return self.placeholders[text[0]] + text[1:]


def _unused_in(context: Mapping[str, Any], literals: Collection[str]) -> Iterator[str]:
    used = set(_PLACEHOLDER.findall(repr(context) + "".join(literals)))
    yield from (char for char in map(chr, _PLACEHOLDERS) if char not in used)
    raise InputError("the messages hold every character from U+20000 to U+2A6D6")
