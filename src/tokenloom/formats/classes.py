"""Folders with no `tokenizer.json`, where a class of transformers implies the pipeline."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from tokenloom.errors import FormatError, UnsupportedError
from tokenloom.formats.checks import MOST_IMPLIED_TOKENS, check_count, checked_id, located
from tokenloom.formats.companions import Companions, read_config
from tokenloom.formats.editing import with_ends, with_tokens
from tokenloom.formats.encodings import QWEN2_PATTERN
from tokenloom.formats.plain import BERT_ROLES, bert_template, with_roles, with_word_delimiter
from tokenloom.spec import (
    AddedToken,
    BertNormalizer,
    ByteLevel,
    NormalForm,
    Pattern,
    Slot,
    Spec,
    Split,
    Template,
    Trim,
)
from tokenloom.vocabulary import Vocabulary

Layout = Literal["merges", "wordpiece", "characters", "sentencepiece"]


class _Token(Struct):
    content: str
    special: bool = False
    normalized: bool = False
    single_word: bool = False
    lstrip: bool = False
    rstrip: bool = False


class _Options(Struct):
    added_tokens_decoder: dict[str, _Token] = {}
    add_bos_token: bool | None = None
    add_eos_token: bool | None = None
    add_prefix_space: bool | None = None
    do_lower_case: bool | None = None
    strip_accents: bool | None = None
    tokenize_chinese_chars: bool = True
    word_delimiter_token: str | _Token | None = "|"
    extra_ids: int = 100


class _Parts(NamedTuple):
    """What a class builds on: the folder's options, and the id of the token in each role."""

    options: _Options
    ids: dict[str, int]


class TokenizerClass(NamedTuple):
    layout: Layout
    roles: dict[str, str]
    finish: Callable[[Spec, _Parts], Spec]
    fairseq_ids: bool = False


def _stated_ends(spec: Spec, parts: _Parts) -> Spec:
    return with_ends(spec, parts.options.add_bos_token, parts.options.add_eos_token)


def _gpt2(spec: Spec, parts: _Parts) -> Spec:
    splitter = ByteLevel(bool(parts.options.add_prefix_space), use_regex=True)
    return _stated_ends(replace(spec, pre_tokenizers=(splitter,)), parts)


def _qwen2(spec: Spec, parts: _Parts) -> Spec:
    splitters = (Split(Pattern(QWEN2_PATTERN)), ByteLevel(bool(parts.options.add_prefix_space)))
    return replace(spec, normalizers=(NormalForm("NFC"),), pre_tokenizers=splitters)


def _doubly_separated(spec: Spec, parts: _Parts) -> Spec:
    cls, sep = Slot(parts.ids["cls"]), Slot(parts.ids["sep"])
    single = (cls, Slot("A"), sep)
    return replace(spec, template=Template(single, (*single, sep, Slot("B"), sep)))


def _roberta(spec: Spec, parts: _Parts) -> Spec:
    spec = _doubly_separated(_gpt2(spec, parts), parts)
    trim = Trim(bool(parts.options.add_prefix_space))
    return replace(spec, template=replace(spec.template, trims=(trim,)))


def _whisper(spec: Spec, parts: _Parts) -> Spec:
    found = map(Vocabulary(spec).get, ("<|startoftranscript|>", "<|notimestamps|>"))
    opening = [Slot(id) for id in found if id is not None]
    eos = parts.ids["eos"]
    single = (*opening, Slot("A"), Slot(eos))
    template = Template(single, (*single[:-1], Slot("B", 1), Slot(eos, 1)))
    return replace(_gpt2(spec, parts), template=template)


def _bert(spec: Spec, parts: _Parts) -> Spec:
    options = parts.options
    lowercase = options.do_lower_case is not False
    stage = BertNormalizer(True, options.tokenize_chinese_chars, options.strip_accents, lowercase)
    template = bert_template(parts.ids["cls"], parts.ids["sep"])
    return replace(spec, normalizers=(stage,), template=template)


def _wav2vec2(spec: Spec, parts: _Parts) -> Spec:
    if parts.options.do_lower_case:
        raise UnsupportedError("do_lower_case is not supported for a speech model")
    given = parts.options.word_delimiter_token
    delimiter = given.content if isinstance(given, _Token) else given or " "
    # Unless the config lists them with flags, this class lets its special tokens swallow spaces.
    if not parts.options.added_tokens_decoder:
        added = (replace(token, lstrip=True, rstrip=True) for token in spec.added_tokens)
        spec = replace(spec, added_tokens=tuple(added))
    return with_word_delimiter(spec, delimiter, Vocabulary(spec).text_of(parts.ids["pad"]) or "")


def _t5(spec: Spec, parts: _Parts) -> Spec:
    count = checked_id(parts.options.extra_ids, "the last extra token")
    check_count(count, "extra_ids", MOST_IMPLIED_TOKENS)
    spec = with_tokens(spec, [f"<extra_id_{n}>" for n in reversed(range(count))], special=True)
    return with_ends(replace(spec, template=Template(pair=(Slot("A"), Slot("B")))), None, True)


def _llama(spec: Spec, parts: _Parts) -> Spec:
    return _stated_ends(with_ends(spec, True, None), parts)


_GPT2 = dict.fromkeys(("bos", "eos", "unk"), "<|endoftext|>")
_LLAMA = {"bos": "<s>", "eos": "</s>", "unk": "<unk>"}
_ROBERTA = _LLAMA | {"cls": "<s>", "sep": "</s>", "pad": "<pad>", "mask": "<mask>"}
_GEMMA = {role: f"<{role}>" for role in ("bos", "eos", "unk", "pad")}

# By the name of the class or of the model type, in lower case and without punctuation.
_NAMES = {
    "gpt2 gptneo gptj gptbigcode codegen opt phi": TokenizerClass("merges", _GPT2, _gpt2),
    "roberta bart longformer led": TokenizerClass("merges", _ROBERTA, _roberta),
    "whisper": TokenizerClass("merges", _GPT2, _whisper),
    "qwen2 qwen3": TokenizerClass(
        "merges", dict.fromkeys(("eos", "pad", "unk"), "<|endoftext|>"), _qwen2
    ),
    "bert distilbert electra mobilebert convbert squeezebert layoutlm ernie": TokenizerClass(
        "wordpiece", BERT_ROLES, _bert
    ),
    "mpnet": TokenizerClass(
        "wordpiece",
        _ROBERTA | {"unk": "[UNK]"},
        lambda spec, parts: _doubly_separated(_bert(spec, parts), parts),
    ),
    "wav2vec2 wav2vec2ctc hubert wavlm": TokenizerClass(
        "characters", _LLAMA | {"pad": "<pad>"}, _wav2vec2
    ),
    "t5 mt5": TokenizerClass("sentencepiece", {"eos": "</s>", "unk": "<unk>", "pad": "<pad>"}, _t5),
    "xlmroberta": TokenizerClass("sentencepiece", _ROBERTA, _doubly_separated, fairseq_ids=True),
    "llama mistral mixtral": TokenizerClass("sentencepiece", _LLAMA, _llama),
    "gemma gemma2 gemma3 gemma3text": TokenizerClass("sentencepiece", _GEMMA, _llama),
}
_CLASSES = {name: class_ for names, class_ in _NAMES.items() for name in names.split()}


def class_name(companions: Companions) -> str:
    """Empty if the folder names neither a tokenizer class nor a model type."""
    config = companions.config
    name = companions.options.tokenizer_class or config.get("tokenizer_class")
    return str(name or config.get("model_type") or "")


def find_class(companions: Companions, layout: Layout) -> TokenizerClass | None:
    name = class_name(companions)
    if not name:
        return None
    key = "".join(filter(str.isalnum, name.removesuffix("Fast").removesuffix("Tokenizer").lower()))
    if key not in _CLASSES or _CLASSES[key].layout != layout:
        raise UnsupportedError(
            f"{companions.folder}: with no tokenizer.json, the ids depend on the code for {name!r} "
            "in transformers, which is not supported; save a tokenizer.json from there"
        )
    return _CLASSES[key]


def unnamed_class(spec: Spec, layout: Layout) -> TokenizerClass:
    """For a folder that names no class: only tokens that the vocabulary has get a role."""
    usual = {"merges": _CLASSES["gpt2"], "wordpiece": _CLASSES["bert"]}.get(layout)
    if usual is None:
        return TokenizerClass(layout, {}, _stated_ends)
    has = spec.model.pieces.find
    return usual._replace(roles={k: v for k, v in usual.roles.items() if has(v) is not None})


def build(spec: Spec, class_: TokenizerClass, companions: Companions) -> Spec:
    """Adds to a bare vocabulary what the class and the companion files say."""
    with located(companions.folder / "tokenizer_config.json"):
        options = msgspec.convert(companions.tokenizer_config, _Options)
    if options.do_lower_case is None and not class_name(companions):
        options.do_lower_case = BertNormalizer(lowercase=False) not in spec.normalizers

    def tokens(key: str) -> list[str]:
        return [text for text in companions.mentions(key) if isinstance(text, str) and text]

    roles = class_.roles | {
        role: named[0] for role in _ROBERTA if (named := tokens(f"{role}_token"))
    }
    listed = _listed_tokens(spec, options, companions)
    spec = _with_listed_tokens(spec, listed, class_.layout)
    if roles:
        spec = with_roles(spec, roles.values(), **roles)
    vocabulary = Vocabulary(spec)
    ids = {role: id for role, text in roles.items() if (id := vocabulary.get(text)) is not None}
    with located(companions.folder):
        if class_.layout == "wordpiece" and not {"cls", "sep"} <= ids.keys():
            raise FormatError("vocab.txt lacks [CLS] or [SEP]")
        spec = class_.finish(spec, _Parts(options, ids))
    return with_tokens(spec, tokens("additional_special_tokens"), special=True)


def _with_listed_tokens(spec: Spec, listed: list[AddedToken], layout: Layout) -> Spec:
    added = {token.content: token for token in spec.added_tokens}
    for token in listed:
        if (own := added.get(token.content)) and own.verbatim:
            token = replace(own, special=token.special)
        elif layout == "sentencepiece":
            # Normalizing would put a space mark before the token, and hide it inside a word.
            token = replace(token, normalized=False, special=token.special or bool(own))
        added[token.content] = token
    return replace(spec, added_tokens=tuple(added.values()))


def _listed_tokens(spec: Spec, options: _Options, companions: Companions) -> list[AddedToken]:
    """Unlike in `tokenizer.json`, the ids that these files state are the ids."""
    path = companions.folder / "added_tokens.json"
    listed = read_config(path)
    added = {}
    with located(path):
        for text, id in msgspec.convert(listed, dict[str, int]).items():
            added[text] = AddedToken(checked_id(id, repr(text)), text, normalized=True)
    with located(companions.folder / "tokenizer_config.json"):
        for key, flags in options.added_tokens_decoder.items():
            if not (key.isdecimal() and len(key) < 19):
                raise FormatError(f"added_tokens_decoder has {key!r} where an id should be")
            added[flags.content] = AddedToken(checked_id(int(key), "a token"), **asdict(flags))
    added.pop("", None)
    for token in added.values():
        if (piece := spec.model.pieces.text(token.id)) not in (None, token.content):
            raise FormatError(
                f"{companions.folder}: the added token {token.content!r} has the id of {piece!r}"
            )
    return list(added.values())
