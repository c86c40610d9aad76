"""Checks that transformers still has the private parts on which the stand-in is built."""

import inspect
from functools import cache

import transformers

from tokenloom.errors import UnsupportedError

_METHODS = (
    "_encode_plus",
    "_eventual_warn_about_too_long_sequence",
    "_from_pretrained",
    "_set_model_specific_special_tokens",
    "_tokenizer",
)
_RESULT_FIELDS = {"data", "_encodings", "_n_sequences"}
_ARGUMENTS = {
    *("self", "text", "text_pair", "add_special_tokens", "padding_strategy", "truncation_strategy"),
    *("max_length", "stride", "is_split_into_words", "pad_to_multiple_of", "padding_side"),
    *("return_tensors", "return_token_type_ids", "return_attention_mask", "return_length"),
    *("return_overflowing_tokens", "return_special_tokens_mask", "return_offsets_mapping"),
    *("verbose", "split_special_tokens", "kwargs"),
}
"""Those of `_encode_plus`. The stand-in would ignore a new one, and miss a renamed one."""


@cache
def check_transformers() -> None:
    if changes := _changes():
        raise UnsupportedError(
            f"tokenloom cannot stand in for the tokenizers of transformers "
            f"{transformers.__version__}, where these have changed: {', '.join(changes)}. "
            f"Upgrade tokenloom, or use transformers without it."
        )


def _changes() -> list[str]:
    base = transformers.TokenizersBackend
    if missing := [name for name in _METHODS if not hasattr(base, name)]:
        return [f"TokenizersBackend.{name}" for name in missing]
    fields = vars(transformers.BatchEncoding()).keys() ^ _RESULT_FIELDS
    arguments = inspect.signature(base._encode_plus).parameters.keys() ^ _ARGUMENTS
    return [
        *(f"BatchEncoding.{name}" for name in sorted(fields)),
        *(f"the argument {name} of _encode_plus" for name in sorted(arguments)),
    ]
