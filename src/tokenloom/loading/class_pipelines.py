"""Folders with no `tokenizer.json`, where a class of transformers implies the pipeline."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from msgspec.structs import replace

from tokenloom._util.file_checks import MOST_IMPLIED_TOKENS, check_count, located
from tokenloom.errors import FormatError, UnsupportedError
from tokenloom.formats.evidence import check_gpt2_split, evident_normalizer, is_mpnet
from tokenloom.formats.sentencepiece import space_marks
from tokenloom.formats.tiktoken.registry import QWEN2_PATTERN
from tokenloom.formats.vocab_files import bert_template, with_word_delimiter
from tokenloom.loading.model_folder import ModelFolder
from tokenloom.loading.special_tokens import with_named_tokens
from tokenloom.loading.stated_settings import with_bert_settings, with_prefix_space
from tokenloom.loading.tokenizer_config import STANDARD_ROLES, Options, Token, TokenizerConfig
from tokenloom.loading.transformers_classes import class_named
from tokenloom.spec import (
    BPE,
    ByteLevel,
    Lowercase,
    Metaspace,
    NormalForm,
    Pattern,
    Replace,
    Slot,
    Spec,
    Split,
    StripDecoder,
    Template,
    Trim,
)
from tokenloom.spec.editing import with_ends, with_roles, with_tokens
from tokenloom.spec.vocabulary import Vocabulary, checked_id, named_tokens

Layout = Literal["merges", "wordpiece", "characters", "sentencepiece"]

_CLIP_PATTERN = (
    r"<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+"
)


class _Parts(NamedTuple):
    """What a class builds on: the folder's options, and the id of the token in each role."""

    options: Options
    ids: dict[str, int]

    def id(self, role: str) -> int:
        if f"{role}_token" not in self.ids:
            raise FormatError(f"its class needs a {role}_token, and the folder has none")
        return self.ids[f"{role}_token"]


class TokenizerClass(NamedTuple):
    name: str
    """That of the class in transformers, which has the usual named tokens."""
    layout: Layout
    finish: Callable[[Spec, _Parts], Spec]
    fairseq_ids: bool = False
    is_guess: bool = False
    """Whether the folder names no class. Then only tokens that the vocabulary has get a role."""


def _stated_ends(spec: Spec, parts: _Parts) -> Spec:
    return with_ends(spec, parts.options.add_bos_token, parts.options.add_eos_token)


def _gpt2(spec: Spec, parts: _Parts) -> Spec:
    splitter = ByteLevel(bool(parts.options.add_prefix_space), use_regex=True)
    return _stated_ends(replace(spec, pre_tokenizers=(splitter,)), parts)


def _qwen2(spec: Spec, parts: _Parts) -> Spec:
    splitters = (Split(Pattern(QWEN2_PATTERN)), ByteLevel(bool(parts.options.add_prefix_space)))
    return replace(spec, normalizers=(NormalForm("NFC"),), pre_tokenizers=splitters)


def _doubly_separated(spec: Spec, parts: _Parts) -> Spec:
    cls, sep = Slot(parts.id("cls")), Slot(parts.id("sep"))
    single = (cls, Slot("A"), sep)
    return replace(spec, template=Template(single, (*single, sep, Slot("B"), sep)))


def _roberta(spec: Spec, parts: _Parts) -> Spec:
    spec = _doubly_separated(_gpt2(spec, parts), parts)
    trim = Trim(bool(parts.options.add_prefix_space))
    return replace(spec, template=replace(spec.template, trims=(trim,)))


def _whisper(spec: Spec, parts: _Parts) -> Spec:
    found = map(Vocabulary(spec).get, ("<|startoftranscript|>", "<|notimestamps|>"))
    opening = [Slot(id) for id in found if id is not None]
    eos = parts.id("eos")
    single = (*opening, Slot("A"), Slot(eos))
    template = Template(single, (*single[:-1], Slot("B", 1), Slot(eos, 1)))
    return replace(_gpt2(spec, parts), template=template)


def _clip(spec: Spec, parts: _Parts) -> Spec:
    assert isinstance(spec.model, BPE)
    unknown = Vocabulary(spec).text_of(parts.id("unk"))
    words = Split(Pattern(_CLIP_PATTERN), "Removed", invert=True)
    ends = {"cls_token": parts.id("bos"), "sep_token": parts.id("eos")}
    return replace(
        _doubly_separated(spec, parts._replace(ids=ends)),
        model=replace(spec.model, end_of_word_suffix="</w>", unk_token=unknown),
        normalizers=(NormalForm("NFC"), Replace(Pattern(r"\s+"), " "), Lowercase()),
        pre_tokenizers=(words, ByteLevel(use_regex=True)),
        decoders=(Replace(Pattern("</w>", "literal"), "Ġ"), ByteLevel(), StripDecoder(stop=1)),
    )


def _bert(spec: Spec, parts: _Parts) -> Spec:
    template = bert_template(parts.id("cls"), parts.id("sep"))
    return with_bert_settings(replace(spec, template=template), parts.options)


def _evident_bert(spec: Spec, parts: _Parts) -> Spec:
    normalizer = evident_normalizer(spec.model.pieces, parts.options.tokenize_chinese_chars)
    return _bert(replace(spec, normalizers=(normalizer,)), parts)


def _wav2vec2(spec: Spec, parts: _Parts) -> Spec:
    if parts.options.do_lower_case:
        raise UnsupportedError("do_lower_case is not supported for a speech model")
    given = parts.options.word_delimiter_token
    delimiter = given.content if isinstance(given, Token) else given or " "
    # Unless the config lists them with flags, this class lets its special tokens swallow spaces.
    if not parts.options.added_tokens_decoder:
        added = (replace(token, lstrip=True, rstrip=True) for token in spec.added_tokens)
        spec = replace(spec, added_tokens=tuple(added))
    return with_word_delimiter(spec, delimiter, Vocabulary(spec).text_of(parts.id("pad")) or "")


def _t5(spec: Spec, parts: _Parts) -> Spec:
    count = checked_id(parts.options.extra_ids, "the last extra token")
    check_count(count, "extra_ids", MOST_IMPLIED_TOKENS)
    spec = with_tokens(spec, [f"<extra_id_{n}>" for n in reversed(range(count))], special=True)
    return with_ends(replace(spec, template=Template(pair=(Slot("A"), Slot("B")))), None, True)


def _llama(spec: Spec, parts: _Parts) -> Spec:
    options = parts.options
    if options.add_prefix_space is not None:
        spec = with_prefix_space(spec, "always" if options.add_prefix_space else "never")
    if options.legacy is False and spec.normalizers == space_marks(prefix=True):
        # The text after a special token then gets no space mark.
        first_only = Metaspace(prepend_scheme="first", split=False)
        spec = replace(spec, normalizers=space_marks(prefix=False), pre_tokenizers=(first_only,))
    return _gemma(spec, parts)


def _gemma(spec: Spec, parts: _Parts) -> Spec:
    return _stated_ends(with_ends(spec, True, None), parts)


def _xlm_roberta(spec: Spec, parts: _Parts) -> Spec:
    if parts.options.add_prefix_space is False:
        spec = with_prefix_space(spec, "never")
    return _doubly_separated(spec, parts)


# By the name of the class or of the model type, in lower case and without punctuation.
_NAMES = {
    "gpt2 gptneo gptj gptbigcode codegen opt phi": TokenizerClass("GPT2", "merges", _gpt2),
    "roberta bart longformer led": TokenizerClass("Roberta", "merges", _roberta),
    "whisper": TokenizerClass("Whisper", "merges", _whisper),
    "qwen2 qwen3": TokenizerClass("Qwen2", "merges", _qwen2),
    "clip cliptextmodel": TokenizerClass("CLIP", "merges", _clip),
    "bert distilbert electra mobilebert convbert squeezebert layoutlm ernie": TokenizerClass(
        "Bert", "wordpiece", _bert
    ),
    "mpnet": TokenizerClass(
        "MPNet", "wordpiece", lambda spec, parts: _doubly_separated(_bert(spec, parts), parts)
    ),
    "wav2vec2 wav2vec2ctc hubert wavlm": TokenizerClass("Wav2Vec2CTC", "characters", _wav2vec2),
    "t5 mt5": TokenizerClass("T5", "sentencepiece", _t5),
    "xlmroberta": TokenizerClass("XLMRoberta", "sentencepiece", _xlm_roberta, fairseq_ids=True),
    "llama mistral mixtral": TokenizerClass("Llama", "sentencepiece", _llama),
    "gemma gemma2 gemma3 gemma3text": TokenizerClass("Gemma", "sentencepiece", _gemma),
}
_CLASSES = {name: class_ for names, class_ in _NAMES.items() for name in names.split()}


def find_class(name: str, layout: Layout, folder: ModelFolder) -> TokenizerClass | None:
    if not name:
        return None
    key = "".join(filter(str.isalnum, name.removesuffix("Fast").removesuffix("Tokenizer").lower()))
    if key not in _CLASSES or _CLASSES[key].layout != layout:
        raise UnsupportedError(
            f"{folder.path}: with no tokenizer.json, the ids depend on the code for {name!r} "
            "in transformers, which is not supported; save a tokenizer.json from there"
        )
    return _CLASSES[key]


def evident_class(spec: Spec, layout: Layout) -> TokenizerClass:
    """For a folder that names no class: the one that its vocabulary points to."""
    has = spec.model.pieces.find
    if layout == "wordpiece":
        if is_mpnet(spec.model.pieces):
            return _CLASSES["mpnet"]._replace(is_guess=True)
        return TokenizerClass("Bert", layout, _evident_bert, is_guess=True)
    if layout != "merges":
        return TokenizerClass("", layout, _stated_ends, is_guess=True)
    if has("<|startoftext|>") is not None and has("!</w>") is not None:
        return _CLASSES["clip"]._replace(is_guess=True)
    check_gpt2_split(spec.model.pieces)
    return _CLASSES["gpt2"]._replace(is_guess=True)


def build(spec: Spec, class_: TokenizerClass, config: TokenizerConfig, folder: ModelFolder) -> Spec:
    """Adds to a bare vocabulary what the class and the config say."""
    usual = class_named(class_.name).named_tokens
    if class_.is_guess or class_.name == "Gemma":
        usual = {role: text for role, text in usual.items() if text in Vocabulary(spec)}
    spec = with_stated_tokens(spec, usual, config)
    vocabulary = Vocabulary(spec)
    ids = {role: vocabulary[text] for role, text in named_tokens(spec).items()}
    with located(folder.path):
        spec = class_.finish(spec, _Parts(config.options, ids))
    unnamed = [token.content for token in config.unnamed_special_tokens()]
    return with_tokens(spec, unnamed, special=True)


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
    spec = replace(with_unknown, settings=replace(spec.settings, unk_id=unk_id))
    return with_named_tokens(spec, in_file | named)
