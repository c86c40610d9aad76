"""Encodes a text whose parts are trusted or not, for chat formats that are written in Python."""

import re
from collections.abc import Iterable

from tokenloom._kernel import Call
from tokenloom._util.arguments import checked_flag
from tokenloom.chat.token_text import is_tag
from tokenloom.encoding.core import Core
from tokenloom.errors import InputTypeError

_LIKE_HTML = re.compile(r"</?[a-z0-9]+>")


class SegmentEncoder:
    def __init__(self, core: Core) -> None:
        markup = sorted({*core.plain_turn_markers.values(), *_control_tags(core)})
        engine = core.engine(suppress_specials=True, also_suppress=markup)
        self._call = Call(engine, add_special=False, markup=markup)

    def encode(self, segments: Iterable[tuple[str, bool]]) -> list[int]:
        if isinstance(segments, str | bytes) or not isinstance(segments, Iterable):
            kind = type(segments).__name__
            raise InputTypeError(f"segments must be (text, trusted) pairs, not {kind}")
        texts, trust = [], []
        for row, segment in enumerate(segments):
            match segment:
                case (str(text), trusted):
                    texts.append(text)
                    is_trusted = checked_flag(trusted, f"segments[{row}][1]")
                    trust.append(bytes([is_trusted]) * len(text))
                case _:
                    cause = f"must be a pair of a str and a bool, not {segment!r:.60}"
                    raise InputTypeError(cause, argument="segments", row=row)
        return self._call.encode_guarded("".join(texts), b"".join(trust))[0]


def _control_tags(core: Core) -> list[int]:
    """The added tokens that are not special, but that a chat format may use for its structure.

    Code cannot be inspected as a template can, so that is any tag. The exception is a tag such as
    Gemma's `<table>`, where there is a chat template to show that it is ordinary text.
    """
    sources = "\0".join(source for _, source in core.spec.settings.chat_templates)

    def is_ordinary(tag: str) -> bool:
        return bool(sources and _LIKE_HTML.fullmatch(tag)) and tag not in sources

    tags = (t for t in core.spec.added_tokens if not t.special and is_tag(t.content))
    return [tag.id for tag in tags if not is_ordinary(tag.content)]
