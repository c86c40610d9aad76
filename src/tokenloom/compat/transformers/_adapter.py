"""The subclasses of transformers' `TokenizersBackend` that run on tokenloom's engine."""

import copy
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ClassVar

from transformers import TokenizersBackend

from tokenloom.compat.tokenizers._pipeline import Pipeline, shell_like
from tokenloom.compat.tokenizers._tokenizer import Backend
from tokenloom.compat.transformers._calls import encode
from tokenloom.errors import UnsupportedError
from tokenloom.formats import huggingface
from tokenloom.tokenizer import Tokenizer

_Base: Any = TokenizersBackend


def _on_stock_copy(name: str) -> Callable[..., Any]:
    """For a method that hands the backend to `DecodeStream`, which takes only the real class."""

    @wraps(getattr(_Base, name))
    def method(self: "Adapter", *args: Any, **kwargs: Any) -> Any:
        return getattr(_Base, name)(self._stock_copy(), *args, **kwargs)

    return method


class Adapter(_Base):  # type: ignore[misc]
    """Its `_tokenizer` is a `Backend`. A call stores no option there, so threads can share it."""

    _stock_class: ClassVar[Any] = TokenizersBackend
    _has_hooks: ClassVar[bool] = False

    parse_response = _on_stock_copy("parse_response")
    get_response_parser = _on_stock_copy("get_response_parser")

    def __init_subclass__(cls) -> None:
        overrides = cls._encode_plus is not Adapter._encode_plus
        cls._has_hooks = overrides or hasattr(cls, "_switch_to_input_mode")

    @wraps(_Base.__call__)
    def __call__(self, text: Any = None, *args: Any, **kwargs: Any) -> Any:
        # Working out that there are no options takes longer than encoding a sentence does.
        if args or kwargs or self._has_hooks or text is None:
            return super().__call__(text, *args, **kwargs)
        return encode(self, text, None, kwargs)

    def _encode_plus(self, text: Any, text_pair: Any = None, **kwargs: Any) -> Any:
        if kwargs.get("sanitize_control_tokens"):  # transformers encodes such a chat in pieces.
            return _Base._encode_plus(self._apart(), text, text_pair, **kwargs)
        return encode(self, text, text_pair, kwargs)

    def train_new_from_iterator(self, *args: Any, **kwargs: Any) -> Any:
        """Trains with tokenizers, whose options the arguments are."""
        return adapt(self._stock_copy().train_new_from_iterator(*args, **kwargs))

    def _apart(self) -> "Adapter":
        """A copy, on whose backend transformers may store a call's options."""
        apart = copy.copy(self)
        apart._tokenizer = copy.deepcopy(self._tokenizer)
        return apart

    def _stock_copy(self) -> Any:
        return _recast(self, self._stock_class, self._tokenizer.to_tokenizers())


class _Adapted(Adapter):
    """Comes between one of transformers' classes and its base, so that its overrides still act."""

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Any:
        return adapt(cls._stock_class.from_pretrained(*args, **kwargs))

    def __reduce__(self) -> tuple[Any, ...]:
        return blank, (self._stock_class,), vars(self)


@cache
def adapted_class(stock: type) -> Any:
    """It has the stock class's name and module, which `save_pretrained` records."""
    bases = (_Adapted,) if stock is TokenizersBackend else (stock, _Adapted)
    return type(stock.__name__, bases, {"_stock_class": stock, "__module__": stock.__module__})


def blank(stock: type) -> Any:
    """Pickles name this function."""
    return object.__new__(adapted_class(stock))


def adapt(stock: Any) -> Any:
    """A stand-in for a tokenizer of transformers, with the pipeline and settings it has now."""
    if isinstance(stock, Adapter):
        return stock
    class_: type = type(stock)
    name = class_.__name__
    if not isinstance(stock, TokenizersBackend):
        raise UnsupportedError(f"{name} is not built on tokenizers, so it has no pipeline to load")
    real: Any = stock.backend_tokenizer
    if getattr(real.model, "dropout", None):
        raise UnsupportedError(f"{name} drops merges at random")
    spec = huggingface.read(real.to_str().encode(), name, exact_scores=True)
    backend = Backend(Pipeline(spec, shell_like(real), Tokenizer(spec)), exact_scores=True)
    backend.encode_special_tokens = real.encode_special_tokens
    return _recast(stock, adapted_class(class_), backend)


def _recast(tok: Any, class_: type, backend: Any) -> Any:
    new: Any = object.__new__(class_)
    vars(new).update(vars(tok), _tokenizer=backend)
    return new
