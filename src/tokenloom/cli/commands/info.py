from collections.abc import Iterable
from itertools import islice
from typing import Any

from tokenloom import Tokenizer, spec
from tokenloom.cli import options
from tokenloom.cli.results import report, write_json
from tokenloom.tokenizer import core_of

_MOST_LISTED = 8


def info(tokenizer: options.TokenizerChoice, as_json: options.AsJson = False) -> None:
    """Show a tokenizer's stages, size and special tokens.

    \b
    For example:
      tokenloom info google-bert/bert-base-uncased
    """
    tok = tokenizer.load()
    facts = _facts(tok)
    if as_json:
        write_json(facts)
    else:
        report(_in_words(tok, facts))


def _facts(tok: Tokenizer) -> dict[str, Any]:
    parts = core_of(tok).spec
    splits = (stage for stage in parts.pre_tokenizers if isinstance(stage, spec.Split))
    return {
        "model": _name(parts.model),
        "vocab_size": tok.vocab_size,
        "byte_fallback": getattr(parts.model, "byte_fallback", False),
        "normalizers": list(map(_name, parts.normalizers)),
        "pre_tokenizers": list(map(_name, parts.pre_tokenizers)),
        "patterns": [split.pattern.text for split in splits],
        "decoders": list(map(_name, parts.decoders or ())),
        "template": [slot.content for slot in parts.template.single],
        "pair_template": [slot.content for slot in parts.template.pair],
        "bos_id": tok.bos_id,
        "eos_ids": tok.eos_ids,
        "pad_id": tok.pad_id,
        "unk_id": tok.unk_id,
        "named_tokens": dict(tok.named_tokens),
        "add_bos": tok.add_bos,
        "add_eos": tok.add_eos,
        "special_tokens": dict(tok.special_tokens),
        "added_tokens": {
            token.content: token.id for token in parts.added_tokens if not token.special
        },
        "model_max_length": parts.settings.model_max_length,
        "chat_templates": [name for name, _ in parts.settings.chat_templates],
    }


def _name(stage: spec.Stage) -> str:
    return stage.form if isinstance(stage, spec.NormalForm) else type(stage).__name__


def _in_words(tok: Tokenizer, facts: dict[str, Any]) -> dict[str, str]:
    def named(*ids: int | None) -> str:
        return ", ".join(f"{tok.id_to_token(id)} ({id})" for id in ids if id is not None)

    def template(slots: list[str | int]) -> str:
        return " ".join(
            f"${slot}" if isinstance(slot, str) else tok.id_to_token(slot) or str(slot)
            for slot in slots
        )

    lines = {
        "model": facts["model"] + ", with byte fallback" * facts["byte_fallback"],
        "size": f"{facts['vocab_size']:,} ids",
        "normalizers": ", ".join(facts["normalizers"]),
        "pre-tokenizers": ", ".join(facts["pre_tokenizers"]),
        **{f"pattern {number}": text for number, text in enumerate(facts["patterns"], 1)},
        "decoders": ", ".join(facts["decoders"]),
        "template": template(facts["template"]),
        "for a pair": template(facts["pair_template"]),
        "bos": named(facts["bos_id"]),
        "eos": named(*facts["eos_ids"]),
        "pad": named(facts["pad_id"]),
        "unk": named(facts["unk_id"]),
        "named tokens": ", ".join(f"{role} {text}" for role, text in facts["named_tokens"].items()),
        "special tokens": _first_of(facts["special_tokens"]),
        "other added tokens": _first_of(map(repr, facts["added_tokens"])),
        "longest input": f"{length:,} tokens" if (length := facts["model_max_length"]) else "",
        "chat templates": ", ".join(facts["chat_templates"]),
    }
    return {name: value or "none" for name, value in lines.items()}


def _first_of(tokens: Iterable[str]) -> str:
    rest = iter(tokens)
    listed = " ".join(islice(rest, _MOST_LISTED))
    more = sum(1 for _ in rest)
    return f"{listed} and {more:,} more" if more else listed
