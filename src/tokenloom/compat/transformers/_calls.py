"""From the arguments of a transformers tokenizer's call to its result."""

from contextlib import suppress
from functools import cache
from itertools import compress
from typing import Any

from transformers import BatchEncoding
from transformers.tokenization_utils_base import TruncationStrategy
from transformers.utils.generic import PaddingStrategy

from tokenloom.compat.tokenizers._request import SAMPLES, Encodings, Request, texts_and_pairs
from tokenloom.compat.tokenizers._tokenizer import pipeline_of
from tokenloom.encoding.core import SplitSpecialTokens
from tokenloom.errors import InputError, InputTypeError
from tokenloom.model_inputs import Options

Arguments = dict[str, Any]
"""The keyword arguments of `_encode_plus`."""

_FIELDS = ("input_ids", "token_type_ids", "attention_mask", "special_tokens_mask", "offset_mapping")
_ARRAYS = {"np": "np", "pt": "torch"}
_TRUNCATIONS = {
    strategy: strategy.value for strategy in TruncationStrategy if strategy != "do_not_truncate"
}
_PADDINGS = {strategy: strategy.value for strategy in PaddingStrategy if strategy != "do_not_pad"}


def encode(tok: Any, text: Any, pair: Any, arguments: Arguments) -> Any:
    """What `TokenizersBackend._encode_plus` returns."""
    options = _options(tok, arguments)
    texts, pairs, batched = _as_batch(text, pair, options.is_split_into_words)
    split = arguments.get("split_special_tokens")
    request = Request(
        pipeline_of(tok.backend_tokenizer).tokenizer,
        texts,
        pairs,
        options,
        SplitSpecialTokens() if (tok.split_special_tokens if split is None else split) else True,
        tok.pad_token if options.padding else None,
    )
    tensors = arguments.get("return_tensors")
    columns, is_converted = _columns(request, tensors)
    rows = columns["input_ids"]
    if options.max_length is None and len(rows):
        longest = rows[0] if is_converted or not batched else max(rows, key=len)
        tok._eventual_warn_about_too_long_sequence(longest, None, arguments.get("verbose", True))
    if not batched and tensors is None and not options.overflow:
        columns = {name: column[0] for name, column in columns.items()}
    if arguments.get("return_length"):
        columns["length"], is_converted = [len(row) for row in rows], False
        if options.overflow:
            columns[SAMPLES] = columns.pop(SAMPLES)  # transformers lists it last.
    result = _batch_encoding(columns, Encodings(request, len(rows)), 1 if pairs is None else 2)
    return result if is_converted or tensors is None else result.convert_to_tensors(tensors)


def _options(tok: Any, arguments: Arguments) -> Options:
    given: Any = arguments.get
    names = tok.model_input_names
    typed, masked = given("return_token_type_ids"), given("return_attention_mask")
    fields = _fields(
        "token_type_ids" in names if typed is None else typed,
        "attention_mask" in names if masked is None else masked,
        given("return_special_tokens_mask"),
        given("return_offsets_mapping"),
    )
    padding = _PADDINGS.get(given("padding_strategy"))
    return Options(
        fields=fields,
        add_special=given("add_special_tokens", True),
        max_length=given("max_length"),
        truncation=_TRUNCATIONS.get(given("truncation_strategy")),
        truncation_side=tok.truncation_side,
        overflow=given("return_overflowing_tokens", False),
        stride=given("stride", 0),
        padding=padding,
        padding_side=given("padding_side") or tok.padding_side,
        pad_to_multiple_of=given("pad_to_multiple_of") or None,
        pad_id=tok.pad_token_id if padding else None,
        pad_type_id=tok.pad_token_type_id if padding else 0,
        is_split_into_words=given("is_split_into_words", False),
    )


@cache
def _fields(*wanted: object) -> tuple[str, ...]:
    return tuple(compress(_FIELDS, (True, *wanted)))


def _as_batch(text: Any, pair: Any, words: bool) -> tuple[Any, Any, bool]:
    """Texts, their pairs, and whether the caller gave a batch."""
    if pair is None and not words and isinstance(text, str):
        return (text,), None, False
    for name, given in (("text", text), ("text_pair", "" if pair is None else pair)):
        if not _is_text(given):
            raise InputError(
                f"{name} must be a str, a list of str or a list of lists of str, not {given!r:.60}"
            )
    if isinstance(text, str) or (words and not (text and isinstance(text[0], list | tuple))):
        return *texts_and_pairs([text], [pair] if pair else None, words), False
    if isinstance(pair, str):
        raise InputTypeError("text is a batch, so text_pair must be a list, not a str")
    return *texts_and_pairs(text, pair, words), True


def _is_text(given: Any) -> bool:
    """Like transformers, this looks only at the first item."""
    if isinstance(given, list | tuple):
        return not given or _is_text(given[0])
    return isinstance(given, str)


def _columns(request: Request, tensors: Any) -> tuple[dict[str, Any], bool]:
    """The result's fields, and whether they are the tensors that were asked for, or else lists."""
    if tensors in _ARRAYS:
        # Rows of unequal length are left to transformers, which makes NumPy arrays of objects.
        with suppress(InputError):
            return request.columns(request.options._replace(tensors=_ARRAYS[tensors])), True
    return request.columns(request.options), False


def _batch_encoding(columns: dict[str, Any], encodings: Encodings, texts: int) -> Any:
    """Filled directly, since its constructor takes longer than encoding a sentence does."""
    result: Any = BatchEncoding.__new__(BatchEncoding)
    result.data, result._encodings, result._n_sequences = columns, encodings, texts
    return result
