"""What `allowed_special` and `disallowed_special` come to, worked out once for each setting."""

import re
from collections.abc import Collection
from typing import Literal

from msgspec.structs import replace

from tokenloom.errors import InputError, InputTypeError
from tokenloom.tokenizer import Tokenizer, core_of

Specials = Literal["all"] | Collection[str]


class Rules:
    """`call` recognises the allowed tokens, and `check` refuses text with the disallowed ones."""

    def __init__(self, tokenizer: Tokenizer, allowed: Specials, disallowed: Specials) -> None:
        known = tokenizer.special_tokens
        names = known.keys() if allowed == "all" else known.keys() & allowed
        refused = sorted(known.keys() - names if disallowed == "all" else disallowed)
        self._refused = re.compile("|".join(map(re.escape, refused))) if refused else None
        # Looking for one character that they all hold is much quicker than the search itself.
        shared = set.intersection(*map(set, refused)) if refused else set()
        self._telltale = max(shared, default="")

        ids = {known[name] for name in names}
        if any(id in ids for name, id in known.items() if name not in names):
            # The engine allows tokens by id, and here two names share one.
            spec = core_of(tokenizer).spec
            kept = tuple(token for token in spec.added_tokens if token.content in names)
            tokenizer = Tokenizer(replace(spec, added_tokens=kept))
        self.call = core_of(tokenizer).call(False, names)

    def checked(self, text: str) -> str:
        self.check(text)
        return text

    def check(self, text: str) -> None:
        if not isinstance(text, str):
            raise InputTypeError(f"text must be a str, not {type(text).__name__}")
        if self._refused and self._telltale in text and (found := self._refused.search(text)):
            # Programs look for the words "disallowed special token" in tiktoken's message.
            raise InputError(
                f"the text holds the disallowed special token {found[0]!r} at position "
                f"{found.start()}. Name it in allowed_special to get its id, or pass "
                "disallowed_special=() to encode it as ordinary text"
            )
