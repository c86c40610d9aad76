"""What each `tokenizer.ggml.pre` name stands for: a GGUF file does not hold its split patterns.

The patterns are llama.cpp's and not always the model's own, since its ids are the reference.
"""

from typing import NamedTuple

from tokenloom.errors import UnsupportedError
from tokenloom.spec import ByteLevel, Pattern, PreTokenizer, Split


class Family(NamedTuple):
    patterns: tuple[str, ...]
    """Each splits the pieces that those before it left."""
    ignore_merges: bool = False
    add_bos: bool = False

    @property
    def pre_tokenizers(self) -> tuple[PreTokenizer, ...]:
        ends_as_gpt2 = self.patterns[-1] == _GPT2
        patterns = self.patterns[:-1] if ends_as_gpt2 else self.patterns
        return (*(Split(Pattern(text)) for text in patterns), ByteLevel(use_regex=ends_as_gpt2))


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
    upper, lower = r"[^\P{L}a-z]", r"[^\P{L}A-Z]"
    words = f"{_LEAD}{upper}*{lower}+{ending}|{_LEAD}{upper}+{lower}*{ending}"
    return rf"{words}|{digits}|{_OTHERS}[\r\n/]*|{_SPACES}"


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
_DEEPSEEK_V3 = (
    _DIGITS,
    "[\u4e00-\u9fa5\u3040-\u30ff]+",
    # To llama.cpp the tilde is not a symbol.
    r"[!-/:-@\[-`{-~][A-Za-z]+|(?:[^\r\n\p{L}\p{P}\p{S}]|~)?[\p{L}\p{M}]+"
    r"| ?(?:\p{P}|[^\P{S}~])+[\r\n]*|" + _SPACES,
)
_BLOOM = r" ?[^(\s|.,!?" + "\u2026\u3002\uff0c\u3001\u0964\u06d4\u060c)]+"

_NAMES = {
    "default": Family((r"[\p{P}$+<=>^~|]+", _GPT2, r"\p{N}+", _THREE_DIGITS)),
    "gpt-2 phi-2 mpt olmo jais trillion granite-docling gigachat a.x-4.0 mellum modern-bert "
    "exaone4 roberta-bpe jina-es jina-de jina-v1-en": Family((_GPT2,)),
    "llama3 llama-v3 llama-bpe falcon3 falcon-h1 pixtral midm-2.0 lfm2": Family(
        (_words(_DIGITS),), ignore_merges=True, add_bos=True
    ),
    "dbrx smaug-bpe glm4 chatglm-bpe": Family((_words(_DIGITS),)),
    "qwen2 deepseek-r1-qwen kormo megrez stablelm2 hunyuan solar-open grok-2": Family(
        (_words(_DIGIT),)
    ),
    "qwen35": Family((_words(_DIGIT, r"[\p{L}\p{M}]", r" ?[^\s\p{L}\p{M}\p{N}]+"),)),
    "deepseek-llm": Family(_DEEPSEEK_LLM),
    "deepseek-coder": Family((r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", _DEEPSEEK_SCRIPTS, _DIGIT)),
    "deepseek-v3 hunyuan-dense joyai-llm": Family(_DEEPSEEK_V3),
    "falcon": Family((r"[\p{P}$+<=>^~|`]+", _GPT2, _THREE_DIGITS)),
    "starcoder refact command-r smollm codeshell exaone minerva-7b": Family((_DIGIT, _GPT2)),
    "tekken": Family((_cased_words(_DIGIT),), ignore_merges=True, add_bos=True),
    "gpt-4o llama4 kanana2 minimax-m2": Family((_cased_words(_DIGITS, f"{_CONTRACTION}?"),)),
    "bloom poro-chat gpt3-finnish": Family((_BLOOM,)),
    "viking": Family((_BLOOM, _DIGIT)),
}
FAMILIES = {name: family for names, family in _NAMES.items() for name in names.split()}


def family_named(name: str) -> Family:
    if name not in FAMILIES:
        raise UnsupportedError(
            f"the pre-tokenizer {name!r} (tokenizer.ggml.pre) is not supported; "
            "load the model's tokenizer.json instead"
        )
    return FAMILIES[name]
