"""Gives a folder's vocabulary the added tokens, named tokens and special ids of its configs."""

from msgspec.structs import replace

from tokenloom._kernel import ID_LIMIT
from tokenloom._util.file_checks import check_count
from tokenloom.loading.model_config import ModelConfig
from tokenloom.loading.tokenizer_config import STANDARD_ROLES, SavedByUs, Token, TokenizerConfig
from tokenloom.loading.transformers_classes import TransformersClass
from tokenloom.spec import Spec
from tokenloom.spec.editing import with_roles
from tokenloom.spec.token_ids import numbered, unknown_id
from tokenloom.spec.vocabulary import Vocabulary, named_tokens


def with_config_tokens(spec: Spec, config: TokenizerConfig, class_: TransformersClass) -> Spec:
    """For a `tokenizer.json`. Like transformers, this passes over the ids that a config states."""
    tokens = {token.content: token for token in spec.added_tokens}
    listed = config.listed_tokens()
    if config.options.added_tokens_decoder is None:
        listed = [token for token in listed if token.content not in tokens]
    tokens |= {token.content: token for token in listed}

    stated, has = config.named_tokens(), Vocabulary(spec).get
    named: dict[str, Token | None] = {
        role: Token(text, special=True)
        for role, text in class_.named_tokens.items()
        if text in tokens or has(text) is not None
    }
    named |= stated
    for token in filter(None, named.values()):
        tokens[token.content] = replace(tokens.get(token.content) or token.with_id(0), special=True)
    for token in config.unnamed_special_tokens():
        tokens.setdefault(token.content, token.with_id(0))

    added = tuple(tokens.values())
    if added != spec.added_tokens:
        added = numbered((*spec.added_tokens, *added), spec.model)
        check_count(max(token.id for token in added) + 1, "tokens", ID_LIMIT)
    spec = replace(spec, added_tokens=added)
    if not (config.exists or class_.name):
        return spec
    texts = dict(config.saved.ordinary_named_tokens) if config.saved else {}
    return with_named_tokens(spec, texts | {role: t.content for role, t in named.items() if t})


def with_stated_tokens(spec: Spec, usual: dict[str, str], config: TokenizerConfig) -> Spec:
    """Makes special tokens of those that the config names, and of the `usual` ones besides."""
    stated = config.named_tokens()
    if not (usual or stated):
        return spec
    texts = {role: token and token.content for role, token in stated.items()}
    named = {role: text for role, text in (usual | texts).items() if text}
    # Tokens that the vocabulary lacks get their ids in the order in which transformers adds them.
    named = {role: named[role] for role in STANDARD_ROLES if role in named} | named
    in_file = {role: text for role, text in named_tokens(spec).items() if role not in stated}
    with_unknown = with_roles(spec, named.values(), unk=named.get("unk_token"))
    unk_id = with_unknown.settings.unk_id
    if unknown_id(with_unknown.model) is None and unknown_id(spec.model) is not None:
        with_unknown, unk_id = replace(with_unknown, model=spec.model), spec.settings.unk_id
    spec = replace(with_unknown, settings=replace(spec.settings, unk_id=unk_id))
    # A token that the config lists has the flags that it has there.
    flags = {token.content: token for token in stated.values() if token}
    for token in config.listed_tokens():
        flags.pop(token.content, None)
    added = (
        replace(token, lstrip=token.lstrip or given.lstrip, rstrip=token.rstrip or given.rstrip)
        if (given := flags.get(token.content))
        else token
        for token in spec.added_tokens
    )
    spec = replace(spec, added_tokens=tuple(added))
    return with_named_tokens(spec, in_file | named)


def with_named_tokens(spec: Spec, named: dict[str, str]) -> Spec:
    """Records those of the named tokens that the vocabulary has."""
    vocabulary = Vocabulary(spec)
    pairs = tuple((role, text) for role, text in named.items() if text in vocabulary)
    return replace(spec, settings=replace(spec.settings, named_tokens=pairs))


def with_special_ids(spec: Spec, config: TokenizerConfig, model: ModelConfig) -> Spec:
    """The tokenizer's own files decide each role. The model's configs fill gaps and add stop ids.

    Those configs often keep a default such as `eos_token_id: 2`, which is some ordinary token.
    """
    vocabulary, own, named = Vocabulary(spec), spec.settings, named_tokens(spec)
    added = {token.id for token in spec.added_tokens}
    saved = config.saved or SavedByUs(version=0)

    def ids(role: str, *in_vocabulary_file: int | None) -> list[int]:
        known = [id for id in in_vocabulary_file if id is not None]
        if role in named and (id := vocabulary[named[role]]) not in known:
            known = [id]
        elif role in named:
            known.insert(0, vocabulary[named[role]])
        known += saved.unnamed_ids.get(role, ())
        offered = [id for id in model.ids(role) if id not in saved.stale_ids.get(role, ())]
        known += [id for id in offered if id in added] if known else offered
        return [id for id in dict.fromkeys(known) if vocabulary.text_of(id) is not None]

    settings = replace(
        own,
        bos_id=next(iter(ids("bos_token", own.bos_id)), None),
        eos_ids=tuple(ids("eos_token", *own.eos_ids)),
        pad_id=next(iter(ids("pad_token", own.pad_id)), None),
        # Only the model decides which id stands for text that it cannot encode.
        unk_id=next(iter(ids("unk_token")), None) if own.unk_id is None else own.unk_id,
    )
    return replace(spec, settings=settings)
