"""Gives reserved tokens other texts. Every id stays, and so does the size of the embedding."""

import json
import re
from collections.abc import Mapping

from msgspec.structs import replace

from tokenloom._util.arguments import checked_tokens
from tokenloom.errors import InputError, InputTypeError
from tokenloom.spec import BPE, AddedToken, Model, SentencePieceNormalizer, Settings, Spec, Unigram
from tokenloom.spec.token_ids import unknown_id, with_pieces
from tokenloom.spec.vocabulary import Vocabulary
from tokenloom.training import new_tokens
from tokenloom.training.blueprint import BYTE_PIECES, falls_back_to_bytes
from tokenloom.training.reachability import reachable

_JINJA_SYNTAX = re.compile(r"""['"\\\r\n]|\{[{%#]|[}%#]\}|\{$""")
_TAG = re.compile(r"[<\[].*\w.*[>\]]")
"""What can be replaced in a template's source with no risk of hitting its code."""


def rename(spec: Spec, names: Mapping[str, str]) -> Spec:
    if not isinstance(names, Mapping):
        raise InputTypeError(
            f"names must map old texts to new ones, not be a {type(names).__name__}"
        )
    checked_tokens(names.keys(), "the old names")
    checked_tokens(names.values(), "the new names")
    vocabulary, added = Vocabulary(spec), {token.content for token in spec.added_tokens}
    _check(spec, names, added)
    names = {old: new for old, new in names.items() if old != new}
    if not names:
        return spec

    spec, spaced = new_tokens.forgetting(spec, names)
    renamed = replace(
        spec,
        model=_model(spec.model, {vocabulary[old]: new for old, new in names.items()}, names),
        normalizers=tuple(
            replace(stage, protected=tuple(names.get(text, text) for text in stage.protected))
            if isinstance(stage, SentencePieceNormalizer)
            else stage
            for stage in spec.normalizers
        ),
        added_tokens=tuple(
            replace(token, content=names.get(token.content, token.content))
            for token in spec.added_tokens
        ),
        settings=_settings(spec, names),
    )
    # A reserved piece such as BERT's "[unused0]" is found in text only once it is an added token.
    pieces = {new: vocabulary[old] for old, new in names.items() if old not in added}
    found = (AddedToken(id, text) for text, id in pieces.items())
    renamed = replace(renamed, added_tokens=(*renamed.added_tokens, *found))
    return new_tokens.keeping_spaces(renamed, {*pieces, *(names[old] for old in spaced)})


def _check(spec: Spec, names: Mapping[str, str], added: set[str]) -> None:
    model, vocabulary = spec.model, Vocabulary(spec)
    merged = set(model.merges.ravel().tolist()) if isinstance(model, BPE) else set()
    in_text = reachable(spec) if names.keys() - added else None
    taken: dict[str, str] = {}
    for old, new in names.items():
        if old not in vocabulary:
            raise InputError(f"there is no token {old!r} to rename")
        id = vocabulary[old]
        is_byte = falls_back_to_bytes(model) and old in BYTE_PIECES
        is_plain = old not in added and in_text is not None and in_text[id]
        if id in merged or is_byte or is_plain or (old not in added and id == unknown_id(model)):
            raise InputError(f"{old!r} is not a reserved token: the model gives it for other text")
        if new in vocabulary and new not in names:
            raise InputError(f"{old!r} cannot become {new!r}, which is token {vocabulary[new]}")
        if taken.setdefault(new, old) != old:
            raise InputError(f"{taken[new]!r} and {old!r} cannot both become {new!r}")


def _model(model: Model, texts: dict[int, str], names: Mapping[str, str]) -> Model:
    own = {id: text for id, text in texts.items() if model.pieces.text(id) is not None}
    model = replace(model, pieces=with_pieces(model.pieces, own))
    if isinstance(model, Unigram) or model.unk_token is None:
        return model
    return replace(model, unk_token=names.get(model.unk_token, model.unk_token))


def _settings(spec: Spec, names: Mapping[str, str]) -> Settings:
    settings, named = spec.settings, spec.settings.named_tokens
    return replace(
        settings,
        named_tokens=named and tuple((role, names.get(text, text)) for role, text in named),
        chat_templates=tuple(
            (name, _template(source, names)) for name, source in settings.chat_templates
        ),
        other_config=_json(settings.other_config, "additional_special_tokens", names),
        stored_padding=_json(settings.stored_padding, "pad_token", names),
    )


def _template(source: str, names: Mapping[str, str]) -> str:
    """Writes the new texts, so that a conversation keeps its ids."""
    written = sorted((old for old in names if old in source), key=len, reverse=True)
    for old in written:
        if not _TAG.fullmatch(old):
            raise InputError(f"the chat template has {old!r}, and not surely as a token")
        if _JINJA_SYNTAX.search(names[old]):
            raise InputError(
                f"the chat template writes {old!r}, and would take a quote, backslash, brace or "
                f"line end in {names[old]!r} for code"
            )
    pattern = "|".join(map(re.escape, written))
    return re.sub(pattern, lambda found: names[found[0]], source) if written else source


def _json(stored: str | None, key: str, names: Mapping[str, str]) -> str | None:
    """With the token or the list of tokens at that key renamed."""
    fields = json.loads(stored or "{}")
    match fields.get(key):
        case str(text):
            return json.dumps(fields | {key: names.get(text, text)})
        case list(texts):
            return json.dumps(fields | {key: [names.get(text, text) for text in texts]})
    return stored
