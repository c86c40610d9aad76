"""The subclasses of transformers' `TokenizersBackend` that run on tokenloom's engine."""

from functools import cache, wraps
from itertools import filterfalse
from typing import Any, ClassVar

from transformers import TokenizersBackend

from tokenloom.compat.tokenizers import Tokenizer
from tokenloom.compat.tokenizers._request import Encodings
from tokenloom.compat.tokenizers._tokenizer import from_real, pipeline_of
from tokenloom.compat.transformers._calls import encode
from tokenloom.compat.transformers._python_classes import with_our_processors
from tokenloom.compat.transformers._versions import check_transformers

_Base: Any = TokenizersBackend


class Adapter(_Base):  # type: ignore[misc]
    """Its backend is tokenloom's. A call stores no option there, so threads can share it.

    With any other backend, such as the one that its class's constructor builds, it acts as stock.
    """

    _stock_class: ClassVar[Any] = TokenizersBackend
    _has_hooks: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        overrides = cls._encode_plus is not Adapter._encode_plus
        cls._has_hooks = overrides or hasattr(cls, "_switch_to_input_mode")

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        check_transformers()
        return super().__new__(cls)

    @wraps(_Base.__call__)
    def __call__(self, text: Any = None, *args: Any, **kwargs: Any) -> Any:
        # Working out that there are no options takes longer than encoding a sentence does.
        if args or kwargs or self._has_hooks or text is None:
            return super().__call__(text, *args, **kwargs)
        return self._encode_plus(text)

    def _encode_plus(self, text: Any, text_pair: Any = None, **kwargs: Any) -> Any:
        backend = self._tokenizer
        if not isinstance(backend, Tokenizer):
            return super()._encode_plus(text, text_pair, **kwargs)
        if not kwargs.get("sanitize_control_tokens"):
            return encode(self, text, text_pair, kwargs)
        # transformers encodes such a chat in pieces, and truncates and pads it in Python. First it
        # would store the options on the backend, where nothing reads them.
        view = _recast(self, type(self), backend)
        vars(view)["set_truncation_and_padding"] = lambda **options: None
        kwargs["split_special_tokens"] = backend.encode_special_tokens
        return _Base._encode_plus(view, text, text_pair, **kwargs)

    @wraps(_Base.apply_chat_template)
    def apply_chat_template(self, *args: Any, **kwargs: Any) -> Any:
        apply, backend = super().apply_chat_template, self._tokenizer
        if not (kwargs.get("return_assistant_tokens_mask") and isinstance(backend, Tokenizer)):
            return apply(*args, **kwargs)
        from tokenloom.compat.transformers._assistant_mask import apply_with_mask

        return apply_with_mask(self, pipeline_of(backend).tokenizer, apply, *args, **kwargs)

    @wraps(_Base.tokenize)
    def tokenize(
        self, text: Any, pair: Any = None, add_special_tokens: bool = False, **kwargs: Any
    ) -> Any:
        options = kwargs | {"add_special_tokens": add_special_tokens}
        result = self._encode_plus(text=text, text_pair=pair, **options)
        is_simple = not kwargs and isinstance(text, str) and isinstance(result.encodings, Encodings)
        return (is_simple and result.encodings.first_tokens(result["input_ids"])) or result.tokens()

    def _encode_without_added_tokens(self, text: str) -> Any:
        if not isinstance(self._tokenizer, Tokenizer):
            return super()._encode_without_added_tokens(text)
        return pipeline_of(self._tokenizer).encode_without_added_tokens(text)

    @wraps(_Base.convert_ids_to_tokens)
    def convert_ids_to_tokens(self, ids: Any, skip_special_tokens: bool = False) -> Any:
        if isinstance(ids, int) or not isinstance(self._tokenizer, Tokenizer):
            return super().convert_ids_to_tokens(ids, skip_special_tokens)
        kept: Any = map(int, ids)
        if skip_special_tokens:
            kept = filterfalse(set(self.all_special_ids).__contains__, kept)
        return list(map(pipeline_of(self._tokenizer).tokens.texts.get, kept))

    def train_new_from_iterator(self, *args: Any, **kwargs: Any) -> Any:
        """Trains with tokenizers, whose options the arguments are."""
        backend = self._tokenizer
        real = backend.to_tokenizers() if isinstance(backend, Tokenizer) else backend
        stock = _recast(self, self._stock_class, real)
        return adapt(_Base.train_new_from_iterator(stock, *args, **kwargs))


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
    return Adapter.__new__(adapted_class(stock))


def adapt(stock: Any) -> Any:
    """A stand-in for a tokenizer of transformers, with the pipeline and settings it has now."""
    check_transformers()
    class_: Any = type(stock)
    name = class_.__name__
    if not isinstance(stock, TokenizersBackend):
        return with_our_processors(stock)
    is_adapted = isinstance(stock, Adapter)
    backend: Any = stock.backend_tokenizer
    if not isinstance(backend, Tokenizer):
        backend = from_real(backend, name)
    elif is_adapted:
        return stock
    return _recast(stock, class_ if is_adapted else adapted_class(class_), backend)


def _recast(tok: Any, class_: type, backend: Any) -> Any:
    new: Any = object.__new__(class_)
    vars(new).update(vars(tok), _tokenizer=backend)
    return new
