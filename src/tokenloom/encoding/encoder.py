"""A compiled Spec, which binds a caller's options to the kernel. The jobs are built on it."""

import os
from collections.abc import Callable, Collection, Iterable
from numbers import Real

import numpy as np

from tokenloom import config
from tokenloom._kernel import Call, Detail
from tokenloom._util.arguments import checked_count, checked_flag, checked_integer
from tokenloom._util.lazy import cached_property
from tokenloom.batch import Batch
from tokenloom.compiler.plan import Plan
from tokenloom.encoding.columns import Texts, documents_of
from tokenloom.errors import InputError, InputTypeError
from tokenloom.spec import BPE, Spec
from tokenloom.spec.vocabulary import Vocabulary

ParseSpecial = bool | Collection[str]


class SplitSpecialTokens(frozenset[str]):
    """As `parse_special`, it suppresses only the special tokens, as transformers' option does."""


class Encoder:
    def __init__(
        self, spec: Spec, find_turn_markers: Callable[[Spec], Collection[str]] = lambda spec: ()
    ) -> None:
        """Turn markers are found by running the chat templates, which is a higher layer's job."""
        config.read_environment()
        self._find_turn_markers = find_turn_markers
        self.spec = spec
        self.plan = Plan(spec)
        self._calls: list[Call | None] = [None] * 4

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.spec)

    @cached_property
    def special_tokens(self) -> dict[str, int]:
        return {token.content: token.id for token in self.spec.added_tokens if token.special}

    @cached_property
    def plain_turn_markers(self) -> dict[str, int]:
        """The turn markers of the tokenizer's chat templates that are not special tokens."""
        found = self._find_turn_markers(self.spec)
        added = self.spec.added_tokens
        return {t.content: t.id for t in added if not t.special and t.content in found}

    def call(
        self,
        add_special: bool,
        parse_special: ParseSpecial,
        dropout: float = 0.0,
        seed: int | None = None,
        *,
        continued: bool = False,
        unfinished: bool = False,
    ) -> Call:
        """The engine for these options, with the options bound to it."""
        key = None
        is_plain = not (dropout or continued or unfinished)
        if is_plain and type(add_special) is type(parse_special) is bool:
            key = 2 * parse_special + add_special
            if known := self._calls[key]:
                return known
        specials = self._recognised(parse_special)
        suppresses = specials is not None
        markers = []
        if suppresses and not isinstance(parse_special, SplitSpecialTokens):
            markers = list(self.plain_turn_markers.values())
        seed = self._dropout_seed(dropout, seed) if dropout else 0
        call = Call(
            self.plan.engine(hide_specials=suppresses, dropout=bool(dropout), markup=markers),
            checked_flag(add_special, "add_special"),
            specials,
            float(dropout or 0),
            seed,
            continued,
            unfinished,
            markers,
        )
        if key is not None:
            self._calls[key] = call
        return call

    def _recognised(self, parse_special: ParseSpecial) -> list[int] | None:
        """The ids of the special tokens to recognise, or None for all."""
        if isinstance(parse_special, int | np.bool_ | np.integer):
            return None if parse_special else []
        if isinstance(parse_special, str | bytes) or not isinstance(parse_special, Iterable):
            raise InputTypeError(
                f"parse_special must be True, False or a collection of special tokens, "
                f"not {parse_special!r}"
            )
        return list(map(self._special_id, parse_special))

    def _special_id(self, token: str) -> int:
        if not isinstance(token, str):
            raise InputTypeError(f"parse_special takes special tokens as str, not {token!r}")
        id = self.special_tokens.get(token, self.plain_turn_markers.get(token))
        if id is None:
            raise InputError(f"parse_special: {token!r} is not a special token or a turn marker")
        return id

    def _dropout_seed(self, dropout: float, seed: int | None) -> int:
        if isinstance(dropout, bool) or not isinstance(dropout, float | Real):
            raise InputTypeError(f"dropout must be a number, not {dropout!r}")
        if not 0 <= dropout <= 1:
            raise InputError(f"dropout must be from 0 to 1, not {dropout!r}")
        if not isinstance(self.spec.model, BPE):
            raise InputError(f"dropout needs BPE, not {type(self.spec.model).__name__}")
        if seed is None:
            return int.from_bytes(os.urandom(8), "little")
        return checked_integer(seed, "seed") % 2**64


def batch_of(
    call: Call, texts: Texts, *, offsets: bool = False, threads: int | None = None
) -> Batch:
    detail = Detail.OFFSETS if offsets else Detail.IDS
    arrays = call.encode_batch(documents_of(texts), detail, thread_count(threads))
    return Batch(*arrays) if offsets else Batch(*arrays[:2])


def thread_count(threads: int | None) -> int:
    """For the kernel, where 0 stands for the process's default."""
    return 0 if threads is None else checked_count(threads, "threads", lowest=1)
