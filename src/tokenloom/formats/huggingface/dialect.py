"""Puts a Spec from another format into the terms that `tokenizer.json` has."""

from tokenloom.spec import Spec


def translate(spec: Spec) -> tuple[Spec, list[str]]:
    """The nearest Spec that the format can hold, and the reasons why its ids could differ."""
    return spec, []
