"""For a folder with no `tokenizer.json`: what each tokenizer class would make of its files.

A class is a row of data. Its usual named tokens are in `transformers_classes.json`, and no code of
a model is ever run. `python -m tools.count_models` holds each row against transformers.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from tokenloom.errors import FormatError, UnsupportedError
from tokenloom.formats.evidence import check_gpt2_split, is_mpnet
from tokenloom.formats.tiktoken import registry
from tokenloom.loading import class_steps as steps
from tokenloom.loading.class_steps import Step
from tokenloom.loading.tokenizer_config import TokenizerConfig
from tokenloom.loading.transformers_classes import chosen_class, class_named
from tokenloom.loading.vocabulary_layouts import Layout
from tokenloom.spec import (
    BertNormalizer,
    Digits,
    Lowercase,
    NormalForm,
    Pattern,
    Replace,
    Spec,
    Split,
    Strip,
    StripAccents,
)

_Tokens = Callable[[TokenizerConfig], Sequence[str]]


class Recipe(NamedTuple):
    name: str
    """That of the class, without "Tokenizer"."""
    layout: Layout
    steps: tuple[Step, ...] = ()
    aliases: str = ""
    """Other classes and model types, in lower case and without punctuation."""
    file: str | None = None
    """The vocabulary's file, if it is not the layout's usual one."""
    first_pieces: tuple[str, ...] = ()
    """These come before the pieces of a SentencePiece model, or are moved there."""
    last_tokens: _Tokens = lambda config: ()
    """Special tokens whose ids follow those of the vocabulary."""
    pattern: str = ""
    """For a rank file."""
    named_tokens: Mapping[str, str] = {}
    """For the roles that `transformers_classes.json` does not give."""
    adds_named_tokens: bool = True
    """Whether a usual named token is added if the vocabulary lacks it."""


def _languages(name: str, default: str = "", then: Sequence[str] = (), mark: str = "{}") -> _Tokens:
    def tokens(config: TokenizerConfig) -> list[str]:
        key = (default and config.stated("language_codes", str)) or default
        if (codes := class_named(name).languages.get(key)) is None:
            raise FormatError(f"its class has no language_codes {key!r}")
        return [*map(mark.format, codes), *then]

    return tokens


def _nllb_languages(config: TokenizerConfig) -> Sequence[str]:
    stated = dict.fromkeys(token.content for token in config.unnamed_special_tokens())
    return [*(stated or class_named("Nllb").languages[""]), "<mask>"]


def _plbart_language(spec: Spec, config: TokenizerConfig) -> Spec:
    default = "en_XX" if config.stated("language_codes", str) == "multi" else None
    return steps.language("src_lang", default, "__{}__", last=True)(spec, config)


def _speech_language(spec: Spec, config: TokenizerConfig) -> Spec:
    if config.stated("lang_codes", str):
        return steps.language("tgt_lang", "pt", "<lang:{}>")(spec, config)
    return _EOS(spec, config)


def _kimi_tokens(config: TokenizerConfig) -> Sequence[str]:
    """Each is named after its id, until the config lists another text for it."""
    return ["<|reserved_token_{id}|>"] * 256


_BERT = steps.template("cls A sep", "cls A sep B:1 sep:1")
_UNTYPED_BERT = steps.template("cls A sep", "cls A sep B sep")
_ROBERTA = steps.template("cls A sep", "cls A sep sep B sep")
_T5 = steps.template("A eos", "A eos B eos")
_EOS = steps.template("A eos", "A B eos")

_NFC = steps.normalizing(NormalForm("NFC"))
_QUOTES = steps.normalizing(Replace(Pattern("``|''"), '"'))
_GPT2 = (steps.byte_level(), steps.stated_ends)
_LIKE_BERT = (steps.bert_settings, _BERT)
_LIKE_ALBERT = (steps.lowercasing(True), steps.stripping_accents(True), _QUOTES, _BERT)
_LIKE_CASED_ALBERT = (steps.lowercasing(False), steps.stripping_accents(False), _QUOTES, _BERT)
_LIKE_ROBERTA = (steps.byte_level(), _ROBERTA, steps.trimmed_offsets)
_LIKE_LLAMA = (steps.bos_unless_stated,)
_LLAMA_TOKENS = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"}
_FAIRSEQ = ("<s>", "<pad>", "</s>", "<unk>")

_WORDS_WITH_LINE_END = steps.keeping(rf"[^{steps.PYTHON_SPACE}]+\n?")
_QWEN35_PATTERN = registry.QWEN2_PATTERN.replace(r"?\p{L}+", r"?[\p{L}\p{M}]+").replace(
    r"[^\s\p{L}", r"[^\s\p{L}\p{M}"
)
_QWEN_TOKENS = ("<|endoftext|>", "<|im_start|>", "<|im_end|>")
_GPT_SW3_DELETED = r"[\x00-\x08\x0b-\x1f\x7f\x{80}-\x{a0}\x{ad}\x{200b}]"
_GPT_SW3_SPACES = "[\u2002\u2003\u2005\u2008-\u200a\u202f\u3000\ufffc]"

RECIPES = (
    # BPE in vocab.json and merges.txt.
    Recipe("GPT2", "merges", _GPT2, "gptneo gptj gptbigcode opt phi"),
    Recipe("CodeGen", "merges", _GPT2),
    Recipe("GPTNeoX", "merges", (_NFC, *_GPT2)),
    Recipe("Cohere", "merges", (_NFC, steps.byte_level(Digits(True)), steps.stated_ends)),
    Recipe("Whisper", "merges", (steps.byte_level(), steps.whisper)),
    Recipe("Roberta", "merges", _LIKE_ROBERTA, "bart longformer led mvp"),
    Recipe("MarkupLM", "merges", (steps.byte_level(), _UNTYPED_BERT, steps.mask_takes_spaces)),
    Recipe("Luke", "merges", (*_LIKE_ROBERTA, steps.special_tokens("<ent>", "<ent2>"))),
    Recipe("Deberta", "merges", (steps.byte_level(), _ROBERTA)),
    Recipe(
        "LayoutLMv3", "merges", (steps.byte_level(prefix=True), _ROBERTA, steps.trimmed_offsets)
    ),
    Recipe(
        "Blenderbot",
        "merges",
        (steps.byte_level(prefix=True), steps.stated_ends, steps.mask_takes_spaces),
    ),
    *(
        Recipe(name, "merges", (_NFC, steps.byte_level(Split(Pattern(pattern)), use_regex=False)))
        for name, pattern in (("Qwen2", registry.QWEN2_PATTERN), ("Qwen3_5", _QWEN35_PATTERN))
    ),
    Recipe(
        "Nougat",
        "merges",
        (
            steps.normalizing(NormalForm("NFKC")),
            steps.byte_level(
                Split(Pattern("SPL1T-TH1S-Pl3A5E"), "Removed"), Digits(True), Split(Pattern(r"\n"))
            ),
            steps.template("bos A eos", "A B:1"),
        ),
    ),
    Recipe(
        "CLIP",
        "merges",
        (steps.clip, steps.template("bos A eos", "bos A eos eos B eos")),
        "cliptextmodel",
    ),
    Recipe("OpenAIGPT", "merges", (steps.word_ends, steps.normalizing(BertNormalizer()))),
    Recipe(
        "Herbert",
        "merges",
        (steps.word_ends, steps.normalizing(BertNormalizer(lowercase=False)), _BERT),
    ),
    # BPE as subword-nmt and fastBPE write it.
    Recipe("CTRL", "subword-nmt", (steps.keeping(r"\S+\n?"),)),
    Recipe(
        "BlenderbotSmall",
        "subword-nmt",
        (
            steps.normalizing(Replace(Pattern(r"(?<=[^\s'])\n"), " __newln__ ")),
            steps.normalizing(steps.FINAL_SIGMA, Lowercase()),
            steps.keeping(r"'|[^\s'][^\s'.,!?()]*"),
        ),
    ),
    Recipe("Phobert", "fastBPE", (_WORDS_WITH_LINE_END, _ROBERTA)),
    Recipe(
        "Bertweet",
        "fastBPE",
        (steps.refusing("normalization", "rewrites tweets"), _WORDS_WITH_LINE_END, _ROBERTA),
    ),
    # WordPiece.
    Recipe(
        "Bert",
        "wordpiece",
        _LIKE_BERT,
        "distilbert electra mobilebert convbert squeezebert layoutlm layoutlmv2 ernie lxmert "
        "dprcontextencoder dprquestionencoder dprreader",
    ),
    Recipe("MPNet", "wordpiece", (steps.bert_settings, _ROBERTA)),
    Recipe(
        "Funnel",
        "wordpiece",
        (steps.bert_settings, steps.template("cls:2 A sep", "cls:2 A sep B:1 sep:1")),
    ),
    Recipe(
        "Splinter",
        "wordpiece",
        (
            steps.bert_settings,
            steps.special_tokens("[QUESTION]"),
            steps.template("cls A sep", "cls A [QUESTION] . sep B:1 sep:1"),
        ),
    ),
    Recipe("RoCBert", "wordpiece", (steps.python_bert, _BERT)),
    Recipe(
        "ProphetNet",
        "wordpiece",
        (
            steps.python_bert,
            steps.special_tokens("[X_SEP]"),
            steps.template("A sep", "A sep B:1 sep:1"),
        ),
        file="prophetnet.tokenizer",
    ),
    # Characters, bytes and whole words.
    Recipe("Wav2Vec2CTC", "characters", (steps.wav2vec2,), "wav2vec2 hubert wavlm"),
    Recipe("Mgpstr", "characters", (steps.plain_characters,)),
    Recipe(
        "Vits",
        "characters",
        (
            steps.refusing("phonemize", "needs espeak", default=True),
            steps.refusing("is_uroman", "needs uroman"),
            steps.vits,
        ),
    ),
    Recipe("Esm", "words", (steps.esm, steps.template("cls A eos", "cls A eos B eos"))),
    Recipe(
        "Esmc", "amino acids", (steps.special_tokens("|"), steps.template("cls A eos", "A B:1"))
    ),
    Recipe("ByT5", "byt5"),
    Recipe("Perceiver", "perceiver", (_UNTYPED_BERT,)),
    Recipe("Dia", "dia"),
    Recipe("Canine", "code points", (_UNTYPED_BERT,)),
    # SentencePiece, with its own ids.
    Recipe("Llama", "sentencepiece", (steps.llama, *_LIKE_LLAMA), "mistral mixtral"),
    Recipe(
        "CodeLlama",
        "sentencepiece",
        (
            steps.stated_prefix_space,
            steps.first_space_only,
            steps.special_tokens("▁<PRE>", "▁<MID>", "▁<SUF>", "▁<EOT>"),
            *_LIKE_LLAMA,
        ),
    ),
    Recipe("Gemma", "sentencepiece", _LIKE_LLAMA, adds_named_tokens=False),
    Recipe("T5", "sentencepiece", (steps.sentinels(reversed), _T5)),
    Recipe("Lasr", "sentencepiece", (steps.sentinels(iter), _T5)),
    Recipe("VideoPrism", "sentencepiece", (steps.sentinels(iter),)),
    Recipe("Udop", "sentencepiece", (_T5,)),
    Recipe("Albert", "sentencepiece", (steps.stated_prefix_space, *_LIKE_ALBERT)),
    Recipe("FNet", "sentencepiece", _LIKE_CASED_ALBERT),
    Recipe("RemBert", "sentencepiece", _LIKE_CASED_ALBERT),
    Recipe(
        "XLNet",
        "sentencepiece",
        (
            steps.lowercasing(False),
            steps.normalizing(NormalForm("NFKD"), StripAccents()),
            _QUOTES,
            steps.special_tokens("<eop>", "<eod>"),
            steps.template("A sep cls:2", "A sep B:1 sep:1 cls:2"),
            steps.padding_left,
        ),
    ),
    Recipe(
        "DebertaV2",
        "sentencepiece",
        (steps.refusing("split_by_punct", "splits words"), steps.lowercasing(False), _BERT),
    ),
    Recipe("BigBird", "sentencepiece", (_BERT,)),
    Recipe("Barthez", "sentencepiece", (_ROBERTA,)),
    Recipe("Reformer", "sentencepiece"),
    Recipe("BertGeneration", "sentencepiece"),
    Recipe(
        "Tipsv2",
        "sentencepiece",
        (steps.normalizing(Replace(Pattern(r"\s+"), " "), Strip()), steps.lowercasing(True)),
    ),
    Recipe(
        "Siglip", "sentencepiece", (steps.siglip, steps.lowercasing(True, steps.FINAL_SIGMA), _T5)
    ),
    Recipe("SpeechT5", "sentencepiece", (steps.refusing("normalize", "spells out numbers"), _EOS)),
    Recipe(
        "GPTSw3",
        "sentencepiece",
        (
            _NFC,
            steps.normalizing(
                Replace(Pattern(_GPT_SW3_DELETED), ""), Replace(Pattern(_GPT_SW3_SPACES), " ")
            ),
        ),
        named_tokens=_LLAMA_TOKENS | {"eos_token": "<|endoftext|>", "pad_token": "<pad>"},
    ),
    # SentencePiece, with other first ids.
    Recipe(
        "XLMRoberta",
        "sentencepiece",
        (steps.stated_prefix_space, _ROBERTA),
        "layoutxlm",
        first_pieces=_FAIRSEQ,
    ),
    Recipe(
        "XGLM",
        "sentencepiece",
        (steps.template("eos A", "eos A eos eos B"),),
        first_pieces=_FAIRSEQ,
        last_tokens=lambda config: [f"<madeupword{number}>" for number in range(7)],
    ),
    Recipe(
        "Camembert",
        "sentencepiece",
        (steps.stated_prefix_space, _ROBERTA),
        first_pieces=("<s>NOTUSED", "<pad>", "</s>NOTUSED", "<unk>", "<unk>NOTUSED"),
    ),
    Recipe(
        "Pegasus",
        "sentencepiece",
        (_EOS,),
        first_pieces=(
            *("<pad>", "</s>", "<mask_1>", "<mask_2>"),
            *(f"<unk_{number}>" for number in range(2, 103)),
        ),
    ),
    Recipe(
        "MBart",
        "sentencepiece",
        (steps.language("src_lang", "en_XX", last=True),),
        first_pieces=_FAIRSEQ,
        last_tokens=_languages("MBart", then=["<mask>"]),
    ),
    Recipe(
        "MBart50",
        "sentencepiece",
        (steps.language("src_lang", "en_XX"),),
        first_pieces=_FAIRSEQ,
        last_tokens=_languages("MBart50", then=["<mask>"]),
    ),
    Recipe(
        "Nllb",
        "sentencepiece",
        (steps.language("src_lang", "eng_Latn"),),
        first_pieces=_FAIRSEQ,
        last_tokens=_nllb_languages,
    ),
    Recipe(
        "PLBart",
        "sentencepiece",
        (_plbart_language,),
        first_pieces=_FAIRSEQ,
        last_tokens=_languages("PLBart", "base", ["<mask>"]),
    ),
    Recipe(
        "SeamlessM4T",
        "sentencepiece",
        (steps.unnamed_special_tokens, steps.language("src_lang", "eng", "__{}__")),
        first_pieces=("<pad>",),
    ),
    # SentencePiece splits the text, and another file has the ids.
    Recipe(
        "Marian",
        "sentencepiece and vocab.json",
        (steps.refusing("separate_vocabs", "decodes other tokens"), steps.target_languages, _EOS),
        file="source.spm",
    ),
    Recipe(
        "M2M100",
        "sentencepiece and vocab.json",
        (steps.language("src_lang", "en", "__{}__"),),
        last_tokens=_languages("M2M100", "m2m100", mark="__{}__"),
    ),
    Recipe("Speech2Text", "sentencepiece and vocab.json", (_speech_language,)),
    Recipe("Bartpho", "sentencepiece and dict.txt", (_ROBERTA,)),
    # Classes that come with their models, and not with transformers.
    Recipe(
        "InternLM2",
        "sentencepiece",
        _LIKE_LLAMA,
        "internlm internlm3",
        named_tokens=_LLAMA_TOKENS | {"pad_token": "</s>"},
    ),
    Recipe("Baichuan", "sentencepiece", _LIKE_LLAMA, named_tokens=_LLAMA_TOKENS),
    Recipe("Yi", "sentencepiece", _LIKE_LLAMA),
    Recipe(
        "TikToken",
        "ranks",
        aliases="kimik2 kimik25 kimivl kimilinear",
        file="tiktoken.model",
        last_tokens=_kimi_tokens,
        pattern=registry.KIMI_PATTERN,
        named_tokens={"bos_token": "[BOS]", "eos_token": "[EOS]"},
        adds_named_tokens=False,
    ),
    Recipe(
        "QWen",
        "ranks",
        (_NFC,),
        file="qwen.tiktoken",
        last_tokens=lambda config: [*_QWEN_TOKENS, *(f"<|extra_{n}|>" for n in range(205))],
        pattern=registry.QWEN2_PATTERN,
        named_tokens={"eos_token": "<|endoftext|>"},
    ),
    Recipe(
        "ChatGLM4",
        "ranks",
        (steps.template("[gMASK] <sop> A", "[gMASK] <sop> A B"), steps.padding_left),
        file="tokenizer.model",
        pattern=registry.LLAMA3_PATTERN,
    ),
)

LEFT_OUT = {
    "BertJapanese": "needs MeCab, Sudachi or Juman++",
    **dict.fromkeys(("BioGpt", "Flaubert", "FSMT", "XLM"), "needs Moses"),
    **dict.fromkeys(("Cpm", "CpmAnt", "RoFormer"), "needs jieba"),
    "FastSpeech2Conformer": "needs g2p_en",
    "Wav2Vec2PhonemeCTC": "needs espeak",
    **dict.fromkeys(
        ("Ergo", "MLuke", "Parakeet", "Siglip2"), "is defined only by its tokenizer.json"
    ),
    "Clvp": "spells out numbers and abbreviations",
    "GPTNeoXJapanese": "rewrites text by rules of its own",
    "Tapas": "encodes only tables",
    "MyT5": "rewrites bytes by rules of its own",
}


def _key(name: str) -> str:
    return "".join(filter(str.isalnum, name.removesuffix("Fast").removesuffix("Tokenizer").lower()))


_BY_KEY = {key: one for one in RECIPES for key in (_key(one.name), *one.aliases.split())}


def find_recipe(name: str) -> Recipe | None:
    """`name` is that of a class, or a model type."""
    return _BY_KEY.get(_key(name)) or _BY_KEY.get(_key(chosen_class("", name).name))


def refusal(name: str) -> UnsupportedError:
    keys = (_key(name), _key(chosen_class("", name).name))
    for class_name, why in LEFT_OUT.items():
        if _key(class_name) in keys:
            return UnsupportedError(
                f"it has no tokenizer.json, and is not supported: '{class_name}Tokenizer' {why}"
            )
    return UnsupportedError(
        f"with no tokenizer.json, the ids depend on the code for {name!r} in transformers, "
        "which is not supported; save a tokenizer.json from there"
    )


def evident_recipe(spec: Spec, layout: Layout) -> Recipe:
    """For a folder that names no class: the one that its vocabulary points to."""
    pieces = spec.model.pieces
    if layout == "wordpiece":
        bert = Recipe("Bert", layout, (steps.evident_bert, *_LIKE_BERT))
        recipe = _BY_KEY["mpnet"] if is_mpnet(pieces) else bert
    elif layout != "merges":
        recipe = Recipe("", layout, (steps.stated_ends,))
    elif pieces.find("<|startoftext|>") is not None and pieces.find("!</w>") is not None:
        recipe = _BY_KEY["clip"]
    else:
        check_gpt2_split(pieces)
        recipe = _BY_KEY["gpt2"]
    return recipe._replace(adds_named_tokens=False)
