"""Encodes texts, or as much of them as will be kept, and has the kernel lay them out."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenloom._kernel import Detail, Documents, emptied, heads_of
from tokenloom.encoding.columns import Texts, documents_of
from tokenloom.encoding.core import Core, ParseSpecial, thread_count
from tokenloom.errors import InputError, InputTypeError, about, needing
from tokenloom.model_inputs.options import Options, Recipe, recipe_for
from tokenloom.spec import Spec, Template

Encoded = tuple[NDArray[np.uint32], NDArray[np.int64], NDArray[np.int32], NDArray[np.int32]]

_MOST_RECIPES = 64
_UNITS_A_TOKEN = 6
"""A generous guess at a token's length in characters or bytes, to tell how much of a text to encode
when the rest is truncated. A text for which it is too low is encoded again, whole."""
_CUT_MARGIN = 512
"""How far from the end of a text the engine starts to look for a cut."""


def _usual_fields(spec: Spec) -> tuple[str, ...]:
    """Type ids count where a template of the model's own sets some, and its config allows them."""
    names, pair = spec.settings.model_input_names, spec.template.pair
    typed = pair != Template().pair and any(slot.type_id for slot in pair)
    typed = typed and (names is None or "token_type_ids" in names)
    return ("input_ids", *["token_type_ids"] * typed, "attention_mask")


class Collator:
    """Makes the rows of `model_inputs`, for the `Tokenizer` and for the stand-ins alike."""

    def __init__(self, core: Core) -> None:
        self.usual_fields = _usual_fields(core.spec)
        self._core = core
        self._recipes: dict[tuple[Options, bool], Recipe] = {}

    def collate(
        self,
        texts: Texts,
        pairs: Texts | None,
        options: Options,
        parse_special: ParseSpecial = True,
        threads: int | None = None,
    ) -> dict[str, Any]:
        """Each of `options.fields`, and for overflow also "overflow_to_sample_mapping"."""
        recipe = self._recipe(options, pairs is not None)
        reader = _Reader(self._core, parse_special, recipe.detail, thread_count(threads))
        if options.is_split_into_words:
            first = [reader.words(texts, "texts")]
            second = [] if pairs is None else [reader.words(pairs, "pairs")]
            if second:
                _check_counts(len(first[0][1]) - 1, len(second[0][1]) - 1)
        elif pairs is None:
            first, second = reader.heads(documents_of(texts), recipe.budget), []
        else:
            first, second = reader.pairs(texts, pairs, recipe.budget, options.truncation)
        lists = options.tensors == "list"
        values = recipe.layout.arrange(recipe.fields, first, second, lists)
        inputs = dict(zip(options.fields, values, strict=False))
        if options.overflow:
            samples = values[-1] if options.truncation else list(range(len(first[0][1]) - 1))
            inputs["overflow_to_sample_mapping"] = samples if lists else np.array(samples, np.int64)
        return _as_tensors(inputs) if options.tensors == "torch" else inputs

    def collate_one(
        self, text: str, options: Options, parse_special: ParseSpecial = True
    ) -> dict[str, Any]:
        """As `collate`, but twice as fast for a short text whose row needs no layout."""
        constants = self._recipe(options, paired=False).constants
        if constants is None:
            return self.collate((text,), None, options, parse_special)
        ids = self._core.call(options.add_special, parse_special).encode(text)
        inputs = {"input_ids": [ids]}
        for name, value in constants.items():
            inputs[name] = [[value] * len(ids)]
        return inputs

    def _recipe(self, options: Options, paired: bool) -> Recipe:
        try:
            recipe = self._recipes.get((options, paired))
        except TypeError:  # An option cannot be hashed. If it is wrong, the checks name it.
            return recipe_for(self._core.spec, options, paired)
        if recipe is None:
            if len(self._recipes) >= _MOST_RECIPES:
                self._recipes.clear()
            recipe = self._recipes[options, paired] = recipe_for(self._core.spec, options, paired)
        return recipe


def _as_tensors(arrays: dict[str, Any]) -> dict[str, Any]:
    with needing("torch", 'tensors="torch"'):
        import torch
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def _check_counts(texts: int, pairs: int) -> None:
    if texts != pairs:
        raise InputError(f"texts and pairs must be equally many, not {texts} and {pairs}")


class _Reader:
    """Gives the tokens of texts without the template's, in the form that `Layout` takes."""

    def __init__(
        self, core: Core, parse_special: ParseSpecial, detail: Detail, threads: int
    ) -> None:
        self._engine = core.engine()
        self._call = core.call(False, parse_special)
        self._detail = detail
        self._threads = threads

    def whole(self, documents: Documents) -> Encoded:
        return self._call.encode_batch(documents, self._detail, self._threads)

    def heads(
        self, documents: Documents, budget: int | None, least: NDArray[np.int64] | int = 0
    ) -> list[Encoded]:
        """Encodes enough of each text to have more tokens than both `budget` and `least`.

        The first result holds the start of each text. The second holds those texts whole whose
        start was too short, and the kernel takes the longer of a text's two rows.
        """
        if budget is None:
            return [self.whole(documents)]
        units = min((budget + 16) * _UNITS_A_TOKEN + _CUT_MARGIN, 2**62)
        heads = heads_of(documents, self._engine, units)
        if heads is None:
            return [self.whole(documents)]
        encoded = self.whole(heads)
        enough = np.diff(encoded[1]) > np.maximum(budget, least)
        return [encoded, self.whole(emptied(documents, enough))]

    def pairs(
        self, texts: Texts, pairs: Texts, budget: int | None, strategy: str | None
    ) -> tuple[list[Encoded], list[Encoded]]:
        # "longest_first" halves an odd budget in favour of the longer text. To tell which that is,
        # the first is encoded whole, and the second at least as far as the first.
        compares = strategy == "longest_first" and budget is not None and budget % 2 == 1
        documents = documents_of(texts)
        first = self.heads(documents, None if compares or strategy == "only_second" else budget)
        with about("pairs"):
            others = documents_of(pairs)
        _check_counts(len(documents), len(others))
        least = np.diff(first[0][1]) if compares else 0
        with about("pairs"):
            return first, self.heads(others, None if strategy == "only_first" else budget, least)

    def words(self, sentences: Any, name: str) -> Encoded:
        """Each word is encoded alone, so offsets count from the start of the word."""
        rows = _lists_of_words(sentences, name)
        try:
            ids, starts, offsets, words = self.whole(Documents(chain.from_iterable(rows)))
        except (InputError, InputTypeError):
            for number, row in enumerate(rows):
                with about(f"{name}[{number}]"):
                    self.whole(Documents(row))
            raise
        counts = np.fromiter(map(len, rows), np.int64, len(rows))
        bounds = np.concatenate(([0], counts.cumsum()))
        if self._detail == Detail.OFFSETS:
            numbers = np.arange(bounds[-1]) - bounds[:-1].repeat(counts)
            words = numbers.astype(np.int32).repeat(np.diff(starts))
        return ids, starts[bounds], offsets, words


def _lists_of_words(sentences: Iterable[Iterable[str]], name: str) -> list[list[str]]:
    problem = "with is_split_into_words, {} must be a list of {}, not {}"
    if isinstance(sentences, str | bytes) or not hasattr(sentences, "__iter__"):
        raise InputTypeError(problem.format(name, "lists of words", type(sentences).__name__))
    rows = []
    for number, row in enumerate(sentences):
        if isinstance(row, str | bytes) or not hasattr(row, "__iter__"):
            raise InputTypeError(problem.format(f"{name}[{number}]", "words", type(row).__name__))
        rows.append(list(row))
    return rows
