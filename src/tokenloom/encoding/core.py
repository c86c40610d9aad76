"""The compiled tokenizer, which every job that needs ids is handed.

Three things stand between a `Spec` and its ids:

- The `Core` holds the compiled tables, once for each tokenizer.
- An `Engine`, in the kernel, runs them. Most calls share one; suppressing tokens or dropout needs
  another, with another model.
- A `Call`, in the kernel, is an engine with one set of options. Its methods take the text.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING

from tokenloom import config
from tokenloom._kernel import Call, Engine
from tokenloom._util.arguments import checked_count, checked_flag, checked_integer, is_flag
from tokenloom._util.lazy import cached_property
from tokenloom.errors import InputError, InputTypeError

# A tokenizer from the compiled cache encodes without NumPy, msgspec or the compiler.
if TYPE_CHECKING:
    from tokenloom.compiler.cache.entry import Entry
    from tokenloom.compiler.engine import Compiled
    from tokenloom.spec import Spec
    from tokenloom.spec.vocabulary import Vocabulary

ParseSpecial = bool | Collection[str]
_HIGHEST_ALPHA = 1_000_000


class SplitSpecialTokens(frozenset[str]):
    """As `parse_special`, it suppresses only the special tokens, as transformers' option does."""


class Core:
    """A `Spec` and its tables. It only ever gains cached values, so threads can share it."""

    def __init__(
        self,
        compiled: Compiled | Entry,
        find_turn_markers: Callable[[Spec], Collection[str]] = lambda spec: (),
    ) -> None:
        """Turn markers are found by running the chat templates, which is a higher layer's job."""
        config.read_environment()
        self._find_turn_markers = find_turn_markers
        self._compiled = compiled
        self._engines = {(frozenset[int](), False): compiled.engine}
        self._plain_calls: list[Call | None] = [None] * 4
        """For each way to set `add_special` and `parse_special` to `True` or `False`."""

    @cached_property
    def spec(self) -> Spec:
        return self._compiled.spec

    @cached_property
    def vocabulary(self) -> Vocabulary:
        from tokenloom.spec.vocabulary import Vocabulary

        return Vocabulary(self.spec)

    @cached_property
    def highest_id(self) -> int:
        """A template can add an id that no token has."""
        before, after = self.spec.template.ids_around_text()
        return max([self.vocabulary.size - 1, *before, *after])

    @cached_property
    def special_tokens(self) -> dict[str, int]:
        return {token.content: token.id for token in self.spec.added_tokens if token.special}

    @cached_property
    def plain_turn_markers(self) -> dict[str, int]:
        """The turn markers of the tokenizer's chat templates that are not special tokens."""
        found = self._find_turn_markers(self.spec)
        added = self.spec.added_tokens
        return {t.content: t.id for t in added if not t.special and t.content in found}

    def engine(
        self,
        *,
        suppress_specials: bool = False,
        also_suppress: Iterable[int] = (),
        dropout: bool = False,
    ) -> Engine:
        """An engine whose model gives no suppressed id. Each is built when it is first needed.

        A special token that is not parsed is still text, and a model that has it as a piece could
        merge that text into its id. Most models cannot, and for them this is the usual engine.
        """
        ids = list(also_suppress)
        if suppress_specials:
            ids += self._special_ids if dropout else self._producible_special_ids
        # Dropout can reach pieces that the usual merges never make.
        suppressed = frozenset(ids if dropout else filter(self._can_produce, ids))
        key = (suppressed, dropout)
        if key not in self._engines:
            from tokenloom.compiler.engine import build_engine

            self._engines[key] = build_engine(self.spec, self._compiled.tables, suppressed, dropout)
        return self._engines[key]

    def call(
        self,
        add_special: bool,
        parse_special: ParseSpecial,
        dropout: float = 0.0,
        seed: int | None = None,
        alpha: float | None = None,
        *,
        continued: bool = False,
        unfinished: bool = False,
    ) -> Call:
        """Checks the options of `Tokenizer.encode`, and binds them to the engine that they need.

        For a part of a document, `continued` says that text came before it, and `unfinished` that
        more follows. The template's ids and any dummy prefix then go only at the true ends.
        """
        key = None
        if dropout or alpha is not None:
            dropout = self._randomness(dropout, alpha)
        is_plain = not (dropout or continued or unfinished)
        if is_plain and type(add_special) is type(parse_special) is bool:
            key = 2 * parse_special + add_special
            if known := self._plain_calls[key]:
                return known
        specials = self._recognised(parse_special)
        suppresses = specials is not None
        markers = []
        if suppresses and not isinstance(parse_special, SplitSpecialTokens):
            markers = list(self.plain_turn_markers.values())
        seed = _checked_seed(seed) if dropout else 0
        call = Call(
            self.engine(suppress_specials=suppresses, also_suppress=markers, dropout=bool(dropout)),
            checked_flag(add_special, "add_special"),
            specials,
            float(dropout or 0),
            seed,
            continued,
            unfinished,
            markers,
        )
        if key is not None:
            self._plain_calls[key] = call
        return call

    @cached_property
    def _special_ids(self) -> list[int]:
        return [token.id for token in self.spec.added_tokens if token.special]

    @cached_property
    def _producible_special_ids(self) -> list[int]:
        return list(filter(self._can_produce, self._special_ids))

    def _can_produce(self, id: int) -> bool:
        return self._compiled.tables.model.can_produce(id)

    def _recognised(self, parse_special: ParseSpecial) -> list[int] | None:
        """The ids of the special tokens to recognise, or None for all."""
        if is_flag(parse_special):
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

    def _randomness(self, dropout: float, alpha: float | None) -> float:
        """What the kernel takes as its `dropout`. Anything above 0 asks for random splits."""
        from tokenloom.spec import BPE, Unigram

        model = type(self.spec.model)
        if dropout:
            _check_number(dropout, "dropout", 1)
            if model is not BPE:
                raise InputError(f"dropout needs BPE, not {model.__name__}")
        if alpha is None:
            return dropout
        _check_number(alpha, "alpha", _HIGHEST_ALPHA)
        if model is not Unigram:
            raise InputError(f"alpha needs Unigram, not {model.__name__}; for BPE, pass dropout")
        return max(float(alpha), sys.float_info.min)


def _check_number(value: float, name: str, highest: int) -> None:
    from numbers import Real

    if isinstance(value, bool) or not isinstance(value, float | Real):
        raise InputTypeError(f"{name} must be a number, not {value!r}")
    if not 0 <= value <= highest:
        raise InputError(f"{name} must be from 0 to {highest:,}, not {value!r}")


def _checked_seed(seed: int | None) -> int:
    if seed is None:
        return int.from_bytes(os.urandom(8), "little")
    return checked_integer(seed, "seed") % 2**64


def thread_count(threads: int | None) -> int:
    """For the kernel, where 0 stands for the process's default."""
    return 0 if threads is None else checked_count(threads, "threads", lowest=1)
