"""What each `tokenizer.ggml.pre` name stands for: a GGUF file does not hold its split patterns.

The patterns are llama.cpp's and not always the model's own, since its ids are the reference.
"""

from typing import Literal, NamedTuple

from tokenloom.errors import UnsupportedError
from tokenloom.spec import (
    ByteLevel,
    Lowercase,
    Metaspace,
    Normalizer,
    Pattern,
    PreTokenizer,
    Replace,
    Split,
)


class Family(NamedTuple):
    splits: tuple[str | PreTokenizer, ...]
    """Patterns or stages. Each splits the pre-tokens that those before it left."""
    ignore_merges: bool = False
    add_bos: bool | Literal["always"] = False
    """What holds if the file does not say. "always" overrules the file."""
    alphabet: Literal["bytes", "space marks", "characters"] = "bytes"
    """How tokens are written: as by ByteLevel, as by SentencePiece, or as they are."""
    normalizers: tuple[Normalizer, ...] = ()
    whole_line_ends: bool = False
    """Whether a run of line ends is looked up before it is merged."""

    @property
    def pre_tokenizers(self) -> tuple[PreTokenizer, ...]:
        stages = tuple(Split(Pattern(one)) if isinstance(one, str) else one for one in self.splits)
        if self.alphabet != "bytes":
            return stages
        if self.splits[-1] == _GPT2:
            return (*stages[:-1], ByteLevel(use_regex=True))
        return (*stages, ByteLevel())


_GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_CONTRACTION = r"(?:'[sS]|'[tT]|'[rR][eE]|'[vV][eE]|'[mM]|'[lL][lL]|'[dD])"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_DIGIT, _DIGITS, _THREE_DIGITS = r"\p{N}", r"\p{N}{1,3}", "[0-9][0-9][0-9]"
_OTHERS = r" ?[^\s\p{L}\p{N}]+"


def _words(digits: str, letters: str = r"\p{L}", others: str = _OTHERS) -> str:
    return rf"{_CONTRACTION}|{_LEAD}{letters}+|{digits}|{others}[\r\n]*|{_SPACES}"


def _cased_words(digits: str, ending: str = "") -> str:
    # llama.cpp knows the case of ASCII letters only.
    upper, lower = r"[\p{L}\p{M}&&[^a-z]]", r"[\p{L}\p{M}&&[^A-Z]]"
    words = f"{_LEAD}{upper}*{lower}+{ending}|{_LEAD}{upper}+{lower}*{ending}"
    return rf"{words}|{digits}|{_OTHERS}[\r\n/]*|{_SPACES}"


# Where a pattern names the categories of upper and lower case, llama.cpp takes each for any letter.
_UNCASED_WORDS = rf"{_LEAD}[\p{{L}}\p{{M}}]+{_CONTRACTION}?"
_THREES_FROM_THE_RIGHT = r"\p{N}{1,3}(?=(?:\p{N}{3})*(?!\p{N}))"
# llama.cpp cuts after each group, and so leaves the first with the text before it.
_AFTER_THREES = Split(Pattern(_THREES_FROM_THE_RIGHT), "MergedWithPrevious")
_LINE_ENDS = r"\n+"
_HAN_AND_KANA = "[\u4e00-\u9fa5\u3040-\u30ff]+"

# In llama.cpp a range never matches the white space inside it, so these leave that out.
_DEEPSEEK_SCRIPTS = (
    "[\u0800-\u167f\u1681-\u1fff\u200b-\u2027\u202a-\u202e\u2030-\u205e\u2060-\u2fff\u3001-\u9fa5"
    "\uac00-\ud7ff]+"
)
_DEEPSEEK_PUNCTUATION = "\\s?[!-/:-~\uff01-\uff0f\uff1a-\uff5e\u2018-\u201f\u3001\u3002]+"
_DEEPSEEK_LETTERS = (
    "A-Za-z\u00b5\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u01ba\u01bc-\u01bf\u01c4-\u0293\u0295-\u02af"
    "\u0370-\u0373\u0376\u0377\u037b-\u037d\u037f\u0386\u0388-\u038a\u038c\u038e-\u03a1"
    "\u03a3-\u03f5\u03f7-\u0481\u048a-\u052f\u0531-\u0556\u10a0-\u10c5\u13a0-\u13f5\u13f8-\u13fd"
    "\u1c90-\u1cba\u1cbd-\u1cbf\u1d00-\u1d2b\u1d6b-\u1d77\u1d79-\u1d9a\u1e00-\u1f15\u1f18-\u1f1d"
    "\u1f20-\u1f45\u1f48-\u1f4d\u1f50-\u1f57\u1f59\u1f5b\u1f5d\u1f5f-\u1f7d\u1f80-\u1fb4"
    "\u1fb6-\u1fbc\u1fbe\u1fc2-\u1fc4\u1fc6-\u1fcc\u1fd0-\u1fd3\u1fd6-\u1fdb\u1fe0-\u1fec"
    "\u1ff2-\u1ff4\u1ff6-\u1ffc\u2102\u2107\u210a-\u2113\u2115\u2119-\u211d\u2124\u2126\u2128"
    "\u212a-\u212d\u212f-\u2134\u2139\u213c-\u213f\u2145-\u2149\u214e\u2183\u2184\u2c00-\u2c7b"
    "\u2c7e-\u2ce4\u2ceb-\u2cee\u2cf2\u2cf3\ua640-\ua66d\ua680-\ua69b\ua722-\ua76f\ua771-\ua787"
    "\ua78b-\ua78e\uab70-\uabbf\ufb00-\ufb06\ufb13-\ufb17\uff21-\uff3a\uff41-\uff5a"
    "\U00010400-\U0001044f\U000104b0-\U000104d3\U000104d8-\U000104fb\U00010c80-\U00010cb2"
    "\U00010cc0-\U00010cf2\U000118a0-\U000118df\U0001e900-\U0001e943"
)
_DEEPSEEK_LLM = (
    r"[\r\n]",
    rf"\s?[{_DEEPSEEK_LETTERS}]+",
    _DEEPSEEK_PUNCTUATION,
    r"\s+\z",
    _DEEPSEEK_SCRIPTS,
    r"\p{N}+",
)
_DEEPSEEK_WORDS = r"[!-/:-@\[-`{-~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+"
_DEEPSEEK_V3 = rf"{_DEEPSEEK_WORDS}[\r\n]*|{_SPACES}"
_AFMOE_SCRIPTS = (
    "[\u0e40-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u2f00-\u2fdf\u3040-\u30ff\u3400-\u4dbf"
    "\u4e00-\ud7ff\ue000-\ufaff\uff65-\uff9f]+"
)
_YOUTU_SCRIPTS = (
    "[\uac00-\ud7a3\u3131-\u318e]+|[\uff01\u2026\u201c\u201d\u2018\u2019\u2014\uff1a\uff1b\uff0c"
    f"\u3001-\u303f\ufe30-\ufe4f]+|[\u3105-\u312f]+|{_HAN_AND_KANA}"
)
_KIMI_HAN = (
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002a6df\U0002a700-\U0002ebef"
    "\U0002f800-\U0002fa1f"
)
_KIMI = (
    rf"[{_KIMI_HAN}]+|{_LEAD}[^\P{{L}}{_KIMI_HAN}]+{_CONTRACTION}?|{_DIGITS}"
    rf"|{_OTHERS}[\r\n]*|{_SPACES}"
)
_JAIS_SPACES = "".join(rf"\s{{{2**power}}}(?!\S)|" for power in range(9, 1, -1))
_JAIS2 = _words(_DIGITS).replace(r"\s+(?!\S)|\s+", _JAIS_SPACES + r"\s{1,2}(?!\S)|\s")
_EXAONE_MOE = (
    rf"{_CONTRACTION}|{_LEAD}\p{{L}}(?:[\p{{L}}\p{{M}}]| \p{{L}})*|{_DIGIT}"
    rf"|{_OTHERS}[\r\n/]?|{_SPACES}"
)
_CHAMELEON = (
    *("<sentinel:[0-9]+>", "IMGIMG[A-I]{1,4}Z", r"[\t\n]|    |  ", _DIGIT),
    *(r"[\p{P}!-/:-@\[-`{-~]", _GPT2),
)
_GPT4O = _cased_words(_DIGITS, f"{_CONTRACTION}?")
_TEKKEN = Family((_cased_words(_DIGIT),), ignore_merges=True, add_bos=True)
_BLOOM = r" ?[^(\s|.,!?" + "\u2026\u3002\uff0c\u3001\u0964\u06d4\u060c)]+"

_NAMES = {
    "default": Family((r"[\p{P}$+<=>^~|]+", _GPT2, r"\p{N}+", _THREE_DIGITS)),
    # Like GPT-2.
    "gpt-2 phi-2 mpt olmo jais trillion granite-docling gigachat a.x-4.0 mellum modern-bert "
    "exaone4 roberta-bpe jina-es jina-de jina-v1-en jina-v2-es jina-v2-de jina-v2-code": Family(
        (_GPT2,)
    ),
    "falcon": Family((r"[\p{P}$+<=>^~|`]+", _GPT2, _THREE_DIGITS)),
    "starcoder refact command-r smollm codeshell exaone minerva-7b mellum2": Family(
        (_DIGIT, _GPT2)
    ),
    "chameleon": Family(_CHAMELEON, add_bos=True),
    # Like Llama 3.
    "llama3 llama-v3 llama-bpe falcon3 falcon-h1 midm-2.0 lfm2 jina-v5-nano": Family(
        (_words(_DIGITS),), ignore_merges=True, add_bos=True
    ),
    "dbrx smaug-bpe chatglm-bpe": Family((_words(_DIGITS),)),
    "glm4 glm5": Family((_words(_DIGITS),), ignore_merges=True),
    "qwen2 deepseek-r1-qwen kormo megrez stablelm2 hunyuan solar-open grok-2 f2llmv2 domyn-edge "
    "bailingmoe bailingmoe2 llada-moe": Family((_words(_DIGIT),)),
    "qwen35": Family((_words(_DIGIT, r"[\p{L}\p{M}]", r" ?[^\s\p{L}\p{M}\p{N}]+"),)),
    "laguna": Family((_LINE_ENDS, _words(_DIGIT))),
    "minicpm5": Family((_DIGITS, _words(r"\p{N}+")), ignore_merges=True),
    "k2-horizon": Family(("'\u017f|" + _words(_DIGITS, r"[\p{L}\p{M}\u200c\u200d]"),)),
    "seed-coder": Family((_words(_DIGIT).replace(r"+[\r\n]*", "+"),)),
    "ufakzeka": Family((_words(_DIGIT).removeprefix(f"{_CONTRACTION}|"),)),
    "jais-2": Family((_JAIS2,)),
    "exaone-moe": Family((_EXAONE_MOE,)),
    "kimi-k2": Family((_KIMI,)),
    # Like GPT-4o.
    "gpt-4o llama4 kanana2 minimax-m2 talkie": Family((_GPT4O,)),
    "inkling2 granite-embed-multi-97m": Family((_GPT4O,), ignore_merges=True),
    "tekken pixtral": _TEKKEN,
    "tekken-num3": _TEKKEN._replace(splits=(_cased_words(_THREES_FROM_THE_RIGHT),)),
    "nemotron-3.5-embed": _TEKKEN._replace(
        normalizers=(Replace(Pattern(r"(?<=[\[<])\u200c"), ""),)
    ),
    "tiny_aya cohere2moe": Family(
        (_AFTER_THREES, rf"{_UNCASED_WORDS}|{_DIGITS}|{_OTHERS}[\r\n/]*|{_SPACES}")
    ),
    "youtu": Family(
        (_YOUTU_SCRIPTS, rf"{_UNCASED_WORDS}|{_DIGIT}|{_OTHERS}[\r\n/]*|{_SPACES}"),
        ignore_merges=True,
    ),
    "flint": Family(
        (_DIGITS, _HAN_AND_KANA, rf"{_UNCASED_WORDS}| ?[\p{{P}}\p{{S}}]+[\r\n]*|{_SPACES}")
    ),
    # Like DeepSeek.
    "deepseek-llm": Family(_DEEPSEEK_LLM),
    "deepseek-coder": Family((r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", _DEEPSEEK_SCRIPTS, _DIGIT)),
    "deepseek-v3 hunyuan-dense joyai-llm hy_v4": Family((_DIGITS, _HAN_AND_KANA, _DEEPSEEK_V3)),
    "spark2_5": Family(
        (_DIGITS, _HAN_AND_KANA, rf"{_DEEPSEEK_WORDS}|[\r\n]|\s+(?!\S)|\s+", _DIGIT)
    ),
    "afmoe": Family((_AFTER_THREES, _AFMOE_SCRIPTS, _DEEPSEEK_V3)),
    # With tokens that span spaces or scripts.
    "bloom poro-chat gpt3-finnish": Family((_BLOOM,)),
    "viking": Family((_BLOOM, _DIGIT)),
    "superbpe": Family((r"\p{N}+", "(?=(?:[0-9]{3})+(?![0-9]))")),
    "zonos3": Family((r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]{2,}[\r\n/]*| +(?!\S)",)),
    # Not byte-level.
    "gemma4 granite-embed-multi-311m": Family(
        (_LINE_ENDS,), add_bos="always", alphabet="space marks", whole_line_ends=True
    ),
    "sarvam-moe domyn-small": Family((_LINE_ENDS,), alphabet="space marks"),
    "mmbert": Family(
        (_LINE_ENDS, Metaspace(prepend_scheme="never")),
        alphabet="space marks",
        normalizers=(Replace(Pattern(r"(?<![^\n])(?=[^\n▁])"), "▁"),),
        whole_line_ends=True,
    ),
    "whitespace": Family((r"\S+",), alphabet="characters"),
    "soprano": Family(
        (_DIGIT, r"\s+|[\p{L}\p{N}_]+|[^\p{L}\p{N}_\s]+"),
        alphabet="characters",
        normalizers=(Replace(Pattern(r"\s+"), " "), Lowercase()),
    ),
}
FAMILIES = {name: family for names, family in _NAMES.items() for name in names.split()}


def family_named(name: str) -> Family:
    if name not in FAMILIES:
        raise UnsupportedError(
            f"the pre-tokenizer {name!r} (tokenizer.ggml.pre) is not supported; "
            "load the model's tokenizer.json instead"
        )
    return FAMILIES[name]
