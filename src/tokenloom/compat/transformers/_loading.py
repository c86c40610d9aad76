"""Tokenizers for transformers, from a model's files or from a `Tokenizer`."""

import os
from typing import Any

import transformers

from tokenloom.compat.tokenizers._pipeline import Pipeline, shell_for
from tokenloom.compat.tokenizers._tokenizer import from_pipeline
from tokenloom.compat.transformers._adapter import adapted_class
from tokenloom.compat.transformers._hook import HOOK, adapted_or_stock
from tokenloom.errors import InputTypeError
from tokenloom.loading.tokenizer_config import STANDARD_ROLES
from tokenloom.tokenizer import Tokenizer, collator_of, core_of


class AutoTokenizer:
    """Stands in for `transformers.AutoTokenizer`."""

    @classmethod
    def from_pretrained(
        cls, pretrained_model_name_or_path: str | os.PathLike[str], *inputs: Any, **kwargs: Any
    ) -> Any:
        """An instance of the class that transformers would give, with the same results.

        Where tokenloom cannot run that tokenizer exactly, it warns and returns the stock one.
        """
        load: Any = transformers.AutoTokenizer.from_pretrained
        with HOOK.for_this_thread():
            tok = load(pretrained_model_name_or_path, *inputs, **kwargs)
        return tok if isinstance(tok, transformers.TokenizersBackend) else adapted_or_stock(tok)


def wrap(tok: Tokenizer, *, allow_inexact: bool = False, **kwargs: Any) -> Any:
    """A transformers tokenizer that gives the ids of `tok`.

    Args:
        allow_inexact: Lets `save_pretrained` write a `tokenizer.json` that could give other ids.
        kwargs: For transformers, such as `pad_token` or `model_max_length`.
    """
    if not isinstance(tok, Tokenizer):
        raise InputTypeError(f"wrap takes a tokenloom.Tokenizer, not {type(tok).__name__}")
    pipeline = Pipeline(core_of(tok).spec, shell_for(core_of(tok).spec), tok)
    wrapped = adapted_class(transformers.TokenizersBackend)(
        tokenizer_object=from_pipeline(pipeline, allow_inexact=allow_inexact),
        **_settings(tok) | kwargs,
    )
    # The constructor would make added tokens of these, and so could change the ids of some texts.
    named = {role: text for role, text in _named_tokens(tok).items() if role not in kwargs}
    wrapped._set_model_specific_special_tokens(
        {role: text for role, text in named.items() if role not in STANDARD_ROLES}
    )
    for role in named.keys() & STANDARD_ROLES:
        setattr(wrapped, role, named[role])
    return wrapped


def _settings(tok: Tokenizer) -> dict[str, Any]:
    settings = core_of(tok).spec.settings
    templates = dict(settings.chat_templates)
    return {
        "model_input_names": list(collator_of(tok).usual_fields),
        "model_max_length": settings.model_max_length,
        "padding_side": settings.padding_side,
        "truncation_side": settings.truncation_side,
        "chat_template": templates["default"] if [*templates] == ["default"] else templates or None,
    }


def _named_tokens(tok: Tokenizer) -> dict[str, str]:
    """Pipelines and collators need some roles that a file with no config only implies."""
    special = tok.special_tokens
    ids = {"bos": tok.bos_id, "eos": tok.eos_id, "pad": tok.pad_id, "unk": tok.unk_id}
    ids["mask"] = special.get("[MASK]", special.get("<mask>"))
    match core_of(tok).spec.template.ids_around_text():
        case [first], [last]:
            ids |= {"cls": first, "sep": last}
    implied = {f"{role}_token": tok.id_to_token(id) for role, id in ids.items() if id is not None}
    if tok.chat_template:  # It would write a BOS that only the model's config gives.
        implied.pop("bos_token", None)
    return {role: text for role, text in implied.items() if text} | dict(tok.named_tokens)
