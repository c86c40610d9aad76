"""`tokenloom diff`: how two tokenizers differ in their parts, and in the ids of some texts."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from msgspec.structs import fields

from tokenloom.documents.reader import Document
from tokenloom.spec import BPE, AddedToken, Pattern, Slot, Spec, Stage, Unigram
from tokenloom.tokenizer import Tokenizer, core_of
from tokenloom.tokens import Token

_TABLES = ("pieces", "merges", "ranks", "scores", "unk_id")
_FLAGS = ("special", "normalized", "single_word", "lstrip", "rstrip")
_TOKENS_BEFORE, _TOKENS_AFTER = 4, 12


class Difference(NamedTuple):
    """`None` is for a part that one of the two lacks."""

    part: str
    a: str | None
    b: str | None


class VocabularyDifference(NamedTuple):
    only_a: list[str]
    only_b: list[str]
    moved: list[tuple[str, int, int]]
    """The pieces that both have, under different ids."""


class TextDifference(NamedTuple):
    """The tokens of a document around the first that differs."""

    file: str
    number: int
    first: int
    """The place of that token among all of the document's."""
    start: int
    """The place of the first token that is given here."""
    a: list[Token]
    b: list[Token]


def in_pipeline(a: Tokenizer, b: Tokenizer) -> list[Difference]:
    return _differences(_pipeline(a), _pipeline(b))


def in_special_tokens(a: Tokenizer, b: Tokenizer) -> list[Difference]:
    """Their roles first, and then each added token with its id and flags."""
    return _differences(_roles(a), _roles(b)) + _differences(_added(a), _added(b))


def in_vocabulary(a: Tokenizer, b: Tokenizer) -> VocabularyDifference:
    first, second = dict(a.vocab.items()), dict(b.vocab.items())
    return VocabularyDifference(
        [piece for piece in first if piece not in second],
        [piece for piece in second if piece not in first],
        [(piece, id, second[piece]) for piece, id in first.items() if second.get(piece, id) != id],
    )


def in_texts(
    a: Tokenizer, b: Tokenizer, documents: Iterable[Document], limit: int
) -> tuple[list[TextDifference], int, int]:
    """The first documents that get other ids, how many do, and how many there are.

    What `encode` adds around each is left out. It would make all of them differ, and at the start.
    """
    found: list[TextDifference] = []
    differing = total = 0
    for document in documents:
        total += 1
        with document.located():
            one, other = (tok.encode(document.text, add_special=False) for tok in (a, b))
        if one == other:
            continue
        differing += 1
        if len(found) < limit:
            pairs = enumerate(zip(one, other, strict=False))
            first = next((at for at, (x, y) in pairs if x != y), min(len(one), len(other)))
            shown = slice(max(0, first - _TOKENS_BEFORE), first + _TOKENS_AFTER)
            tokens = (tok.tokenize(document.text, add_special=False)[shown] for tok in (a, b))
            found.append(
                TextDifference(document.file, document.number, first, shown.start, *tokens)
            )
    return found, differing, total


def _differences(a: Mapping[str, str], b: Mapping[str, str]) -> list[Difference]:
    parts = dict.fromkeys((*a, *b))
    return [Difference(p, a.get(p), b.get(p)) for p in parts if a.get(p) != b.get(p)]


def _pipeline(tok: Tokenizer) -> dict[str, str]:
    spec = core_of(tok).spec
    settings = spec.settings

    def slots(template: tuple[Slot, ...]) -> str:
        return " ".join(
            (f"${each.content}" if isinstance(each.content, str) else _named(tok, each.content))
            + (f":{each.type_id}" if each.type_id else "")
            for each in template
        )

    parts = {
        "normalizers": ", ".join(map(_described, spec.normalizers)),
        "pre-tokenizers": ", ".join(map(_described, spec.pre_tokenizers)),
        "model": _described(spec.model),
        **_tables(spec),
        "template": slots(spec.template.single),
        "for a pair": slots(spec.template.pair),
        "offsets": "trimmed" if spec.template.trims else "",
        "decoders": ", ".join(map(_described, spec.decoders or ())),
        "longest input": str(settings.model_max_length or ""),
        "padding side": settings.padding_side,
        "truncation side": settings.truncation_side,
        **{
            f"chat template {name}": _digest(text.encode())
            for name, text in settings.chat_templates
        },
    }
    return {part: text for part, text in parts.items() if text}


def _described(stage: Stage) -> str:
    """Its name, and the options that are not the default."""
    options = [
        f"{field.name}={_value(value)}"
        for field in fields(stage)
        if field.name not in _TABLES and (value := getattr(stage, field.name)) != field.default
    ]
    return type(stage).__name__ + (f"({', '.join(options)})" if options else "")


def _value(value: Any) -> str:
    if isinstance(value, Pattern):
        return f'"{value.text}"' + ("" if value.syntax == "oniguruma" else f" as {value.syntax}")
    return _digest(value) if isinstance(value, bytes) else repr(value)


def _tables(spec: Spec) -> dict[str, str]:
    """By the texts of the pieces, so that other ids alone make no difference here."""
    model, texts = spec.model, spec.model.pieces.texts()
    if isinstance(model, BPE):
        pairs = [(texts[left], texts[right]) for left, right, _ in model.merges.tolist()]
        ranks = None if model.ranks is None else model.ranks.tolist()
        return {"merges": f"{len(pairs):,}, hash {_hash(repr((pairs, ranks)).encode())}"}
    if isinstance(model, Unigram):
        scores = sorted(zip(map(str, texts), model.scores.tolist(), strict=True))
        return {"scores": f"{len(scores):,}, hash {_hash(repr(scores).encode())}"}
    return {}


def _roles(tok: Tokenizer) -> dict[str, str]:
    ids = {"bos_token": tok.bos_id, "pad_token": tok.pad_id, "unk_token": tok.unk_id}
    ids |= {role: tok.vocab[text] for role, text in tok.named_tokens.items()}
    roles = {role: _named(tok, id) for role, id in ids.items() if id is not None}
    stops = ", ".join(_named(tok, id) for id in sorted(tok.eos_ids))
    return roles | ({"stop ids": stops} if stops else {})


def _added(tok: Tokenizer) -> dict[str, str]:
    def described(token: AddedToken) -> str:
        return ", ".join([f"id {token.id}", *(flag for flag in _FLAGS if getattr(token, flag))])

    return {repr(token.content): described(token) for token in core_of(tok).spec.added_tokens}


def _named(tok: Tokenizer, id: int) -> str:
    return f"{tok.id_to_token(id)} ({id})"


def _digest(data: bytes) -> str:
    return f"<{len(data):,} bytes, hash {_hash(data)}>"


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]
