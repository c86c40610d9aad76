"""Steps in where `TokenizersBackend` loads.

`AutoTokenizer`, each tokenizer class, processors and sentence-transformers all end up in
`_from_pretrained`, once transformers has chosen the class and found the files.
"""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

from transformers import TokenizersBackend

from tokenloom.compat.transformers._adapter import adapt
from tokenloom.compat.transformers._snapshots import loaded
from tokenloom.compat.transformers._versions import check_transformers
from tokenloom.errors import FormatError, UnsupportedError

_Base: Any = TokenizersBackend
_IS_ASKED_FOR = ContextVar("is_asked_for", default=False)


class _Hook:
    """It is in place while transformers is patched, and while any thread loads a stand-in."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._is_patched = False
        self._users = 0
        self._replaced: Any = None
        """What the class itself defined, if the method was not only inherited."""

    def set_patched(self, patched: bool) -> None:
        if patched:
            check_transformers()
        with self._lock:
            self._count(patched - self._is_patched)
            self._is_patched = patched

    @contextmanager
    def for_this_thread(self) -> Iterator[None]:
        check_transformers()
        with self._lock:
            self._count(1)
        before = _IS_ASKED_FOR.set(True)
        try:
            yield
        finally:
            _IS_ASKED_FOR.reset(before)
            with self._lock:
                self._count(-1)

    def _count(self, change: int) -> None:
        if change > 0 and self._users == 0:
            self._install()
        elif change < 0 and self._users == 1:
            del _Base._from_pretrained
            if self._replaced:
                _Base._from_pretrained = self._replaced
        self._users += change

    def _install(self) -> None:
        self._replaced = vars(_Base).get("_from_pretrained")
        original = _Base._from_pretrained.__func__

        def from_pretrained(cls: type, *args: Any, **kwargs: Any) -> Any:
            load = partial(original, cls, *args, **kwargs)
            if not (self._is_patched or _IS_ASKED_FOR.get()):
                return load()
            return loaded(cls, args, kwargs, lambda: adapted_or_stock(load()))

        _Base._from_pretrained = classmethod(from_pretrained)


def adapted_or_stock(stock: Any) -> Any:
    try:
        return adapt(stock)
    except (FormatError, UnsupportedError) as error:
        warnings.warn(f"{error}; using transformers' own tokenizer", stacklevel=3)
        return stock


HOOK = _Hook()
