"""What tokenizer classes do to a bare vocabulary, as steps that `class_recipes.py` lists."""

import re
import string
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from tokenloom._util.file_checks import MOST_IMPLIED_TOKENS, check_count
from tokenloom.errors import FormatError, UnsupportedError
from tokenloom.formats.evidence import evident_normalizer
from tokenloom.formats.sentencepiece import space_marks
from tokenloom.formats.vocab_files import with_word_delimiter
from tokenloom.formats.word_cuts import character_class
from tokenloom.loading.special_tokens import with_named_tokens
from tokenloom.loading.stated_settings import with_bert_settings, with_prefix_space
from tokenloom.loading.tokenizer_config import Token, TokenizerConfig
from tokenloom.spec import (
    BPE,
    BertPreTokenizer,
    BPEDecoder,
    ByteLevel,
    Fuse,
    Lowercase,
    Metaspace,
    NormalForm,
    Normalizer,
    Pattern,
    PreTokenizer,
    Replace,
    Slot,
    Spec,
    Split,
    Strip,
    StripAccents,
    StripDecoder,
    Template,
    Trim,
)
from tokenloom.spec.editing import with_ends, with_tokens
from tokenloom.spec.vocabulary import Vocabulary, checked_id, named_tokens

Step = Callable[[Spec, TokenizerConfig], Spec]

# Some classes are written in Python, whose white space and lower case are not quite tokenizers'.
PYTHON_SPACE = r"\s\x1c-\x1f"
_WITHIN_WORD = r"[\p{Mn}\p{Me}\p{Cf}\p{Lm}\p{Sk}'.:\x{b7}\x{2018}\x{2019}]*"
FINAL_SIGMA = Replace(
    Pattern(rf"Σ(?<=\p{{Cased}}{_WITHIN_WORD}Σ)(?!{_WITHIN_WORD}\p{{Cased}})"), "ς"
)

_CLIP_PATTERN = (
    r"<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+"
)


def _id_of(spec: Spec, name: str) -> int:
    """`name` is a role, such as "eos", or else a token's text."""
    is_role = name in ("bos", "eos", "unk", "sep", "pad", "cls")
    text = named_tokens(spec).get(f"{name}_token") if is_role else name
    if (id := Vocabulary(spec).get(text or "")) is None:
        wanted = f"a {name}_token" if is_role else f"the token {name!r}"
        raise FormatError(f"its class needs {wanted}, and the folder has none")
    return id


# Templates.


def template(single: str, pair: str) -> Step:
    """Each is a row of "A", "B", roles and tokens. A type id follows a colon: "B:1"."""

    def step(spec: Spec, config: TokenizerConfig) -> Spec:
        def slot(item: str) -> Slot:
            name, _, type_id = item.partition(":")
            if name in ("A", "B"):
                return Slot("A" if name == "A" else "B", int(type_id or 0))
            return Slot(_id_of(spec, name), int(type_id or 0))

        slots = (tuple(map(slot, row.split())) for row in (single, pair))
        return replace(spec, template=Template(next(slots), next(slots), spec.template.trims))

    return step


def language(key: str, default: str | None, mark: str = "{}", *, last: bool = False) -> Step:
    """Adds the token of the language that the config gives under `key`, and an EOS."""

    def step(spec: Spec, config: TokenizerConfig) -> Spec:
        code = config.stated(key, str) or default
        token = code if code is None or code.startswith("__") else mark.format(code)
        before: list[Slot] = [] if token is None else [Slot(_id_of(spec, token))]
        after: list[Slot] = []
        if last or config.stated("legacy_behaviour", bool):
            before, after = after, before
        ending = (Slot(_id_of(spec, "eos")), *after)
        single, pair = (*before, Slot("A"), *ending), (*before, Slot("A"), Slot("B"), *ending)
        return replace(spec, template=Template(single, pair))

    return step


def stated_ends(spec: Spec, config: TokenizerConfig) -> Spec:
    return with_ends(spec, config.options.add_bos_token, config.options.add_eos_token)


def bos_unless_stated(spec: Spec, config: TokenizerConfig) -> Spec:
    return stated_ends(with_ends(spec, True, None), config)


def trimmed_offsets(spec: Spec, config: TokenizerConfig) -> Spec:
    prefix = any(isinstance(s, ByteLevel) and s.add_prefix_space for s in spec.pre_tokenizers)
    return replace(spec, template=replace(spec.template, trims=(Trim(prefix),)))


def padding_left(spec: Spec, config: TokenizerConfig) -> Spec:
    return replace(spec, settings=replace(spec.settings, padding_side="left"))


# Tokens.


def special_tokens(*texts: str) -> Step:
    return lambda spec, config: with_tokens(spec, texts, special=True)


def unnamed_special_tokens(spec: Spec, config: TokenizerConfig) -> Spec:
    texts = [token.content for token in config.unnamed_special_tokens()]
    return with_tokens(spec, texts, special=True)


def sentinels(order: Callable[[range], Iterable[int]]) -> Step:
    def step(spec: Spec, config: TokenizerConfig) -> Spec:
        count = checked_id(config.options.extra_ids, "the last extra token")
        check_count(count, "extra_ids", MOST_IMPLIED_TOKENS)
        return with_tokens(spec, [f"<extra_id_{n}>" for n in order(range(count))], special=True)

    return step


def mask_takes_spaces(spec: Spec, config: TokenizerConfig) -> Spec:
    """Unless the config gives its flags, the mask token swallows the spaces before it."""
    mask = named_tokens(spec).get("mask_token")
    if any(token.content == mask for token in config.listed_tokens()):
        return spec
    added = (replace(t, lstrip=True) if t.content == mask else t for t in spec.added_tokens)
    return replace(spec, added_tokens=tuple(added))


def target_languages(spec: Spec, config: TokenizerConfig) -> Spec:
    """Marian's tokens such as ">>fra<<", which start a text."""
    codes = filter(re.compile(">>.+<<").fullmatch, filter(None, spec.model.pieces.texts()))
    return with_tokens(spec, codes)


# Normalizers and splits.


def normalizing(*stages: Normalizer) -> Step:
    """Puts stages before those that the vocabulary's file or an earlier step gave."""
    return lambda spec, config: replace(spec, normalizers=(*stages, *spec.normalizers))


def lowercasing(default: bool, *stages: Normalizer) -> Step:
    def step(spec: Spec, config: TokenizerConfig) -> Spec:
        wanted = default if config.options.do_lower_case is None else config.options.do_lower_case
        return normalizing(*stages, Lowercase())(spec, config) if wanted else spec

    return step


def stripping_accents(default: bool) -> Step:
    def step(spec: Spec, config: TokenizerConfig) -> Spec:
        keep = not default if config.options.keep_accents is None else config.options.keep_accents
        return spec if keep else normalizing(NormalForm("NFKD"), StripAccents())(spec, config)

    return step


def keeping(words: str) -> Step:
    """The matches of this pattern are the words, and the rest is dropped."""
    split = Split(Pattern(words), "Removed", invert=True)
    return lambda spec, config: replace(spec, pre_tokenizers=(split,))


def byte_level(*before: PreTokenizer, prefix: bool = False, use_regex: bool = True) -> Step:
    def step(spec: Spec, config: TokenizerConfig) -> Spec:
        stated = config.options.add_prefix_space
        last = ByteLevel(prefix if stated is None else stated, use_regex)
        return replace(spec, pre_tokenizers=(*before, last))

    return step


def stated_prefix_space(spec: Spec, config: TokenizerConfig) -> Spec:
    return with_prefix_space(spec, "never") if config.options.add_prefix_space is False else spec


def bert_settings(spec: Spec, config: TokenizerConfig) -> Spec:
    return with_bert_settings(spec, config.options)


def refusing(key: str, why: str, *, default: bool = False) -> Step:
    def step(spec: Spec, config: TokenizerConfig) -> Spec:
        stated = config.stated(key, bool)
        if default if stated is None else stated:
            raise UnsupportedError(f"its setting {key} {why}, which is not supported")
        return spec

    return step


def plain_characters(spec: Spec, config: TokenizerConfig) -> Spec:
    """Even if the vocabulary looks like that of a speech model."""
    return replace(spec, normalizers=(), decoders=(Fuse(),))


def word_ends(spec: Spec, config: TokenizerConfig) -> Spec:
    """BPE on characters, in which "</w>" marks the end of a word."""
    assert isinstance(spec.model, BPE)
    unknown = Vocabulary(spec).text_of(_id_of(spec, "unk"))
    return replace(
        spec,
        model=replace(spec.model, end_of_word_suffix="</w>", unk_token=unknown),
        pre_tokenizers=(BertPreTokenizer(),),
        decoders=(BPEDecoder(),),
    )


# What only one class does.


def evident_bert(spec: Spec, config: TokenizerConfig) -> Spec:
    normalizer = evident_normalizer(spec.model.pieces, config.options.tokenize_chinese_chars)
    return replace(spec, normalizers=(normalizer,))


def python_bert(spec: Spec, config: TokenizerConfig) -> Spec:
    """How BERT's steps differ in the classes that have them in Python."""
    lowercase = config.options.do_lower_case is not False
    unassigned = Replace(Pattern(r"\p{Cn}"), "")
    spec = normalizing(unassigned, NormalForm("NFC"), *[FINAL_SIGMA] * lowercase)(spec, config)
    never_split = config.stated("never_split", list[str])
    if never_split or config.stated("do_basic_tokenize", bool) is False:
        raise UnsupportedError("do_basic_tokenize and never_split are not supported")
    return bert_settings(spec, config)


def clip(spec: Spec, config: TokenizerConfig) -> Spec:
    words = Split(Pattern(_CLIP_PATTERN), "Removed", invert=True)
    return replace(
        word_ends(spec, config),
        normalizers=(NormalForm("NFC"), Replace(Pattern(r"\s+"), " "), Lowercase()),
        pre_tokenizers=(words, ByteLevel(use_regex=True)),
        decoders=(Replace(Pattern("</w>", "literal"), "Ġ"), ByteLevel(), StripDecoder(stop=1)),
    )


def esm(spec: Spec, config: TokenizerConfig) -> Spec:
    """Every token is found wherever it is. What lies between is unknown, word by word."""
    texts = sorted(filter(None, spec.model.pieces.texts()), key=len, reverse=True)
    tokens = "|".join("".join(map(character_class, text)) for text in texts)
    spaces = Split(Pattern(f"[{PYTHON_SPACE}]+"), "Removed")
    return replace(spec, pre_tokenizers=(Split(Pattern(tokens)), spaces))


def llama(spec: Spec, config: TokenizerConfig) -> Spec:
    options = config.options
    if options.add_prefix_space is not None:
        spec = with_prefix_space(spec, "always" if options.add_prefix_space else "never")
    return first_space_only(spec, config) if options.legacy is False else spec


def first_space_only(spec: Spec, config: TokenizerConfig) -> Spec:
    """The text after a special token gets no space mark."""
    if spec.normalizers != space_marks(prefix=True):
        return spec
    first_only = Metaspace(prepend_scheme="first", split=False)
    return replace(spec, normalizers=space_marks(prefix=False), pre_tokenizers=(first_only,))


def siglip(spec: Spec, config: TokenizerConfig) -> Spec:
    punctuation = Replace(Pattern(character_class(string.punctuation)), "")
    spaces = Replace(Pattern(f"[{PYTHON_SPACE}▁]+"), " ")
    return normalizing(punctuation, spaces)(spec, config)


def vits(spec: Spec, config: TokenizerConfig) -> Spec:
    """Keeps only the characters of the vocabulary, and puts the one with id 0 around them."""
    pieces = spec.model.pieces
    letters = "".join(text for text in pieces.texts() if text and len(text) == 1)
    blank, pad = pieces.text(0) or "", named_tokens(spec).get("pad_token", "")
    if config.stated("normalize", bool) is False or letters != letters.lower() or len(blank) != 1:
        raise UnsupportedError("only a VITS vocabulary of lower-case characters is supported")
    stages: list[Normalizer] = [Lowercase()]
    if config.stated("language", str) == "ron":
        stages.append(Replace(Pattern("ț", "literal"), "ţ"))
    stages += [Replace(Pattern(f"[^{character_class(letters)}]+"), ""), Strip()]
    if config.stated("add_blank", bool) is not False:
        # The padding token is a character too. It splits the text, and gets no blanks of its own.
        other = f"[^{character_class(pad)}]" if len(pad) == 1 else r"[\s\S]"
        stages.append(Replace(Pattern(f"(?<={other})|(?={other})"), blank))
    named = named_tokens(spec)
    spec = replace(spec, normalizers=tuple(stages), added_tokens=(), decoders=(Fuse(),))
    return with_named_tokens(spec, named)


def wav2vec2(spec: Spec, config: TokenizerConfig) -> Spec:
    options = config.options
    if options.do_lower_case:
        raise UnsupportedError("do_lower_case is not supported for a speech model")
    given = options.word_delimiter_token
    delimiter = given.content if isinstance(given, Token) else given or " "
    # Unless the config lists them with flags, this class lets its special tokens swallow spaces.
    if not options.added_tokens_decoder:
        added = (replace(token, lstrip=True, rstrip=True) for token in spec.added_tokens)
        spec = replace(spec, added_tokens=tuple(added))
    return with_word_delimiter(spec, delimiter, Vocabulary(spec).text_of(_id_of(spec, "pad")) or "")


def whisper(spec: Spec, config: TokenizerConfig) -> Spec:
    vocabulary = Vocabulary(spec)
    opening = " ".join(
        filter(vocabulary.__contains__, ("<|startoftranscript|>", "<|notimestamps|>"))
    )
    return template(f"{opening} A eos", f"{opening} A B:1 eos:1")(spec, config)
